#!/bin/sh
# Checks the drop-in as a library: its soname, exports, needs and thread-local storage. Given the
# packaged library too, it compares their names and versions.
# Usage: exports.sh DROP_IN [PACKAGED]
set -eu
export LC_ALL=C

fail() {
    printf '%s\n' "$@"
    exit 1
}

exports() { nm -D --defined-only --with-symbol-versions "$1" | awk '$2 == "T" { print $3 }'; }

if [ $# -eq 2 ]; then
    [ -f "$2" ] || { echo "UMF is not installed at $2" && exit 77; }
    odd=$({ exports "$1" | grep '@@UMF_1.0$'; exports "$2" | grep '@@UMF_1.0$'; } | sort | uniq -u)
    [ -z "$odd" ] || fail "only one of the two libraries has:" "$odd"
    exit 0
fi

counts=$(exports "$1" | sed 's/.*@@//' | sort | uniq -c | xargs)
[ "$counts" = "132 UMF_1.0 13 UMF_1.1 1 UMF_1.2" ] || fail "the exports are: $counts"
readelf -d "$1" | grep -q 'SONAME.*\[libumf.so.1\]' || fail "the soname is not libumf.so.1"
if readelf -d "$1" | grep -E 'NEEDED.*jemalloc|STATIC_TLS'; then
    fail "dlopen may refuse it"
fi
