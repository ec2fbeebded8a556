#!/bin/sh
# Installs a build, moves the result, and builds and runs the first example on it in each way.
# Usage: install.sh BUILD_FOLDER, in the environment that tests.cmake sets
# shellcheck source=test/packaging/common.sh
. "$(dirname "$0")/common.sh"

"$CMAKE" --install "$1" --prefix "$scratch/first-home" >/dev/null
mv first-home moved
prefix=$scratch/moved
lib=$prefix/$LIBDIR

check_fixed_names "$prefix"
build_consumer -DCMAKE_PREFIX_PATH="$prefix"
if [ -e "$prefix/bin/tarn-bench" ]; then
    "$prefix/bin/tarn-bench" --quiet --peers none --rounds 1 --trace cupy-solver replay
fi

# compile_with LINKER_FLAG PKG_CONFIG_ARGUMENT...
compile_with() {
    linker_flag=$1
    shift
    flags=$(PKG_CONFIG_LIBDIR="$lib/pkgconfig" pkg-config --cflags --libs "$@")
    # shellcheck disable=SC2086 # the flags are several words
    "$CC" "$linker_flag" "$example" $flags -Wl,-Bdynamic -o with_pkg_config
}

compile_with -Wl,-rpath,"$lib" tarn
./with_pkg_config
compile_with -Wl,-Bstatic --static tarn
./with_pkg_config

# The jemalloc pool, where it was built. The program refers to none of its symbols.
[ -e "$lib/libtarn_jemalloc.so" ] || exit 0
spec=host,pool=jemalloc
build/with_tarn $spec 2>&1 | grep -q 'preload libtarn_jemalloc.so'
LD_PRELOAD="$lib/libtarn_jemalloc.so" build/with_tarn $spec
build/with_jemalloc $spec
[ -z "$(nm -D --defined-only "$lib/libtarn_jemalloc.so")" ]
compile_with -Wl,--as-needed,-rpath,"$lib" tarn-jemalloc
./with_pkg_config $spec
