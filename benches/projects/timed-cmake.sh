#!/usr/bin/env bash
# Runs CMake, and adds the start and the end of each configuring run to a file.
if [[ $1 == --build || $1 == --version || $1 == -E ]]; then
    exec cmake "$@"
fi
start=$EPOCHREALTIME
cmake "$@" || exit
echo "$start $EPOCHREALTIME" >>"$BENCH_CONFIGURE_LOG"
