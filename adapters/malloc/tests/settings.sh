#!/bin/sh
# Checks what settings do to the heap, bad ones included.
# Usage: settings.sh LIBRARY PROGRAM
set -eu
library=$1
program=$2

# All that the program writes, on both streams, must match the pattern and fill that many lines.
expect() {
    output=$(TARN_CONF=$1 LD_PRELOAD=$library "$program" 2>&1)
    # shellcheck disable=SC2254
    case $output in
    $3) [ "$(echo "$output" | wc -l)" = "$2" ] && return ;;
    esac
    printf 'TARN_CONF=%s gave:\n%s\n' "$1" "$output"
    exit 1
}

expect '' 1 'pool pool pool'
expect malloc.threshold=4K 1 'glibc pool pool'
expect malloc.limit=16M 1 'pool pool none'
expect other.limit=16M 2 'tarn: warning: *applied to no pool*pool pool pool'
expect malloc.limit=16M,malloc.limt=1 2 "tarn: *'limt'*pool pool pool"
expect malloc.threshold=lots 2 'tarn: *threshold*pool pool pool'
expect malloc.limit=0 2 'tarn: *out of memory*pool pool pool'
expect malloc.pool=jemalloc 3 'tarn: *libtarn_jemalloc*applied to no pool*pool pool pool'
