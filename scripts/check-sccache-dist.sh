#!/usr/bin/env bash
# Builds through sccache's distributed mode, with a scheduler and a build server on the loopback
# address. It fails unless the server does the work and the library is that of a local compile.
# CI does not run it: the build server needs root and bubblewrap. contributing/checks.md says what it needs.
#
# Usage: scripts/check-sccache-dist.sh PATH/TO/sccache-dist [TOOLKIT]
set -euo pipefail
dist=$(realpath "${1:?name the program sccache-dist}")
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
. scripts/tools.sh
# shellcheck source=scripts/isolate.sh
. scripts/isolate.sh
CUDA_HOME=${2:-$CUDA_HOME}
sccache=$tools/build-tools/bin/sccache
cargo build --quiet -p nvcc-build-tests --bin script
script=$PWD/target/debug/script

work=$(mktemp -d)
servers=()
finish() {
    kill "${servers[@]}" 2>/dev/null || true
    wait
    rm -rf "$work"
}
trap finish EXIT
cd "$work"

# The user's own store and server stay out of it.
unset "${!SCCACHE_@}"
free_address() {
    python3 -c 'import socket; print("%s:%d" % socket.create_server(("127.0.0.1", 0)).getsockname())'
}
scheduler=$(free_address) builder=$(free_address)
secret=$("$dist" auth generate-jwt-hs256-key)
token=$("$dist" auth generate-shared-token)
cat >scheduler.conf <<END
public_addr = "$scheduler"
client_auth = { type = "token", token = "$token" }
server_auth = { type = "jwt_hs256", secret_key = "$secret" }
END
builders_token=$("$dist" auth generate-jwt-hs256-server-token --config scheduler.conf --server "$builder")
cat >server.conf <<END
cache_dir = "$work/toolchains"
public_addr = "$builder"
scheduler_url = "http://$scheduler"
builder = { type = "overlay", build_dir = "$work/builds", bwrap_path = "$(command -v bwrap)" }
scheduler_auth = { type = "jwt_token", token = "$builders_token" }
END
cat >client.conf <<END
[dist]
scheduler_url = "http://$scheduler"
cache_dir = "$work/client"
auth = { type = "token", token = "$token" }
END

export SCCACHE_CONF=$work/client.conf SCCACHE_SERVER_UDS=$work/socket SCCACHE_DIR=$work/store
export SCCACHE_DIRECT=false no_proxy=127.0.0.1
start() {
    SCCACHE_NO_DAEMON=1 SCCACHE_LOG=${LOG:-warn} "$@" &
    servers+=($!)
    sleep 2
}
start "$dist" scheduler --config scheduler.conf
start "$dist" server --config server.conf
start env SCCACHE_START_SERVER=1 "$sccache"
for _ in {1..60}; do
    if "$sccache" --dist-status | grep -q '"num_servers":1'; then break; fi
    sleep 1
done
"$sccache" --dist-status

mkdir package
cd package
cat >k.cu <<'END'
__global__ void wave(float *out) { out[threadIdx.x] = sinf(out[threadIdx.x]); }
extern "C" void launch(float *out) { wave<<<1, 32>>>(out); }
END
build() {
    rm -rf out
    mkdir out
    OUT_DIR=$PWD/out TARGET=x86_64-unknown-linux-gnu HOST=x86_64-unknown-linux-gnu OPT_LEVEL=3 \
        CUDA_ARCHS=80,90 NVCC_BUILD_CACHE=off NVCC_BUILD_WRAPPER=$sccache \
        "$script" file=k.cu compile=k >/dev/null
}
build
mv out/libk.a distributed.a
"$sccache" --show-stats
"$sccache" --show-stats --stats-format=json | python3 -c '
import json, sys
stats = json.load(sys.stdin)["stats"]
if stats["dist_errors"] or not stats["dist_compiles"]:
    sys.exit("the build server did not do the work")'

"$sccache" --stop-server >/dev/null
export SCCACHE_CONF=$work/absent.conf SCCACHE_DIR=$work/another-store
start env SCCACHE_START_SERVER=1 "$sccache"
build
cmp distributed.a out/libk.a
echo "The build server made the same library as a local compile."
