#!/bin/sh
# Records a shell and its children under the malloc replacement, and replays each process's trace.
# Usage: recorded-program.sh MALLOC_LIBRARY TARN_BENCH
set -eu
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

last=$(LD_PRELOAD=$1 TARN_CONF="record=$folder" sh -c 'seq 1000 | sort -n | tail -n 1')
[ "$last" = 1000 ]
ls "$folder"/sort.*.trace "$folder"/tail.*.trace
for trace in "$folder"/*.trace; do
    "$2" --peers none --rounds 1 --time 1 --trace "$trace" >/dev/null
done
