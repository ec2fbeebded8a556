#!/bin/sh
# Builds and runs the first example on a Tarn that FetchContent clones from a copy of this tree.
# CMake can find no C++ compiler, and no header, library or package.
# shellcheck source=test/packaging/common.sh
. "$(dirname "$0")/common.sh"

git init --quiet --bare --initial-branch=main tarn.git
git --git-dir=tarn.git --work-tree="$checkout" add --all
git --git-dir=tarn.git --work-tree="$checkout" -c user.name=test -c user.email=test@localhost \
    -c commit.gpgsign=false commit --quiet --message=snapshot

mkdir nothing
build_consumer -DTARN_GIT_URL="file://$scratch/tarn.git" -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
    -DCMAKE_CXX_COMPILER=/bin/false -DCMAKE_FIND_ROOT_PATH="$scratch/nothing" \
    -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY \
    -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY

extras=$(find build/_deps/tarn-build -type f \( -executable -o -name '*.a' \) ! -name 'libtarn.*')
[ -z "$extras" ] || fail "more than the library was built:" "$extras"
if grep -E '^(BUILD_TESTING|CPACK_[A-Z_]*|CMAKE_BUILD_TYPE):[A-Z]*=.' build/CMakeCache.txt; then
    fail "Tarn set a variable that is the parent project's"
fi
