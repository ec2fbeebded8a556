# shellcheck shell=sh
# What the packaging tests share. Sourcing it moves to a scratch folder outside the checkout.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
checkout=$(cd "$here/../.." && pwd)
example=$checkout/examples/first.c
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset LD_LIBRARY_PATH

fail() {
    printf '%s\n' "$@"
    exit 1
}

# build_consumer [CMAKE_ARGUMENT...]: builds the example in ./build, and runs it on each libtarn.
build_consumer() {
    "${CMAKE:-cmake}" -S "$here/consumer" -B build -G Ninja -DPROGRAM_SOURCE="$example" "$@"
    "${CMAKE:-cmake}" --build build
    build/with_tarn
    build/with_tarn_static
}

# check_fixed_names PREFIX: each of FIXED_NAMES is there, and finds the libtarn that is beside it.
check_fixed_names() {
    for name in $FIXED_NAMES; do
        [ -f "$1/$name" ] || fail "$name is not installed"
        case $name in
        */libtarn.* | *.pc | *.cmake) continue ;;
        esac
        found=$(ldd "$1/$name" | awk '$1 ~ /^libtarn\.so/ { print $3 }')
        [ "$(realpath -q "$found")" = "$(realpath "$1/$LIBDIR/libtarn.so")" ] ||
            fail "$name does not find the installed libtarn:" "$(ldd "$1/$name")"
        if readelf -d "$1/$name" | grep -E 'R(UN)?PATH.*(\[|:)/'; then
            fail "$name has an absolute run path"
        fi
    done
}
