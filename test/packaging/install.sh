#!/bin/sh
# Installs a build, moves the result, and builds and runs a program on it in each supported way.
# Usage: install.sh CMAKE BUILD_FOLDER LIBDIR PROGRAM_SOURCE, with the compiler in CC.
# The program takes a spec as its argument.
set -eu
cmake=$1
source=$4
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$cmake" --install "$2" --prefix "$scratch/first-home" >/dev/null
prefix=$scratch/moved
mv "$scratch/first-home" "$prefix"

"$cmake" -S "$(dirname "$0")/consumer" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$prefix" \
    -DPROGRAM_SOURCE="$source" >/dev/null
"$cmake" --build "$scratch/build"
"$scratch/build/with_tarn"
"$scratch/build/with_tarn_static"

flags=$(PKG_CONFIG_LIBDIR="$prefix/$3/pkgconfig" pkg-config --cflags --libs tarn)
# shellcheck disable=SC2086 # the flags are several words
"$CC" "$source" $flags -o "$scratch/with_pkg_config"
LD_LIBRARY_PATH="$prefix/$3" "$scratch/with_pkg_config"

# The jemalloc pool, where it was built. The program refers to none of its symbols.
[ -e "$prefix/$3/libtarn_jemalloc.so" ] || exit 0
spec=host,pool=jemalloc
"$scratch/build/with_tarn" $spec 2>&1 | grep -q 'preload libtarn_jemalloc.so'
LD_PRELOAD="$prefix/$3/libtarn_jemalloc.so" "$scratch/build/with_tarn" $spec
"$scratch/build/with_jemalloc" $spec
[ -z "$(nm -D --defined-only "$prefix/$3/libtarn_jemalloc.so")" ]

flags=$(PKG_CONFIG_LIBDIR="$prefix/$3/pkgconfig" pkg-config --cflags --libs tarn-jemalloc)
# shellcheck disable=SC2086 # the flags are several words
"$CC" -Wl,--as-needed "$source" $flags -o "$scratch/with_pkg_config"
LD_LIBRARY_PATH="$prefix/$3" "$scratch/with_pkg_config" $spec
