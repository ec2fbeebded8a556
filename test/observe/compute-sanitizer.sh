#!/bin/sh
# Checks that pool=exact shows misuse of device memory to compute-sanitizer. Exits with 77 if that
# tool or a GPU is missing. Usage: compute-sanitizer.sh PROGRAM
set -u
program=$1
command -v compute-sanitizer >/dev/null || exit 77
"$program" last_byte >/dev/null || exit

# expect CASE TEXT
expect() {
    output=$(TARN_CONF=pool=exact compute-sanitizer --report-api-errors no "$program" "$1" 2>&1)
    case $output in
    *"$2"*) echo "$1: $2" ;;
    *)
        printf '%s: expected "%s" in:\n%s\n' "$1" "$2" "$output"
        status=1
        ;;
    esac
}

status=0
expect last_byte 'ERROR SUMMARY: 0 errors'
expect overrun 'Invalid __global__ write of size 1'
expect use_after_free 'Invalid __global__ write of size 1'
exit $status
