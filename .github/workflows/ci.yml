name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # The runner has no toolkit, so this shows that a new clone needs none.
  cargo-test:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked

  part:
    strategy:
      fail-fast: false
      matrix:
        part: [lints, tests, examples, packages]
    runs-on: ubuntu-latest
    # A fixed release, since each new clippy brings new warnings.
    container: rust:1.95-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Add what the image lacks
        run: |
          apt-get update -q
          apt-get install -qy --no-install-recommends python3-pip
          rustup component add clippy rustfmt
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: scripts/test.sh ${{ matrix.part }}

  # This image has Visual Studio 2022, with the older toolset that one test asks for.
  windows:
    runs-on: windows-2022
    timeout-minutes: 30
    env:
      CUDA_ARCHS: "80"
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked --package nvcc-build --features cmake
      - name: Install CUDA
        run: |
          python -m pip install --quiet --target "$env:RUNNER_TEMP\cuda" "cuda-toolkit[nvcc,cudart,cccl,crt,nvvm,curand]==13.0.2"
          Add-Content $env:GITHUB_ENV "CUDA_HOME=$env:RUNNER_TEMP\cuda"
      - run: cargo test --locked --package nvcc-build --features cmake --test windows -- --ignored
      - run: cargo run --locked --package cuda-sys-demo
      - run: cargo run --locked --manifest-path examples/rdc/Cargo.toml
