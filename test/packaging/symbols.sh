#!/bin/sh
# Checks what the libraries export, and how much thread-local storage they take.
# Usage: symbols.sh SHARED_LIBRARY STATIC_LIBRARY INCLUDE_FOLDER
set -eu
export LC_ALL=C

fail() {
    printf '%s\n' "$@"
    exit 1
}

# Each name must come exactly twice: from a header and from the library.
check_names() {
    odd=$(printf '%s\n%s\n' "$declared" "$2" | sort | uniq -u)
    [ -z "$odd" ] || fail "$1 and the headers disagree on:" "$odd"
}

declared=$(cat "$3"/tarn/*.h | sed -n 's/^TARN_API[^(]*[ *]\(tarn_[a-z0-9_]*\)(.*/\1/p' | sort -u)
[ -n "$declared" ] || fail "found no declarations under $3"

exported=$(nm -D --defined-only --with-symbol-versions "$1" | awk '$2 != "A" { print $3 }')
unversioned=$(echo "$exported" | grep -v '@@TARN_[0-9]' || true)
[ -z "$unversioned" ] || fail "exported without a version:" "$unversioned"
check_names "$1" "$(echo "$exported" | cut -d@ -f1)"
check_names "$2" "$(nm -g --defined-only "$2" | awk 'NF == 3 { print $3 }')"

tls_bytes=$(($(readelf -lW "$1" | awk '$1 == "TLS" { size = $6 } END { print size ? size : 0 }')))
[ "$tls_bytes" -le 64 ] || fail "thread-local storage takes $tls_bytes bytes, over 64"

echo "$(echo "$declared" | wc -l) names, all versioned; $tls_bytes bytes of thread-local storage"
