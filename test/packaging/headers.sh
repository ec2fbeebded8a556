#!/bin/sh
# Checks that each public header compiles alone, as C and as C++, and that tarn.h includes it.
# Usage: headers.sh C_COMPILER INCLUDE_FOLDER
set -eu
cd "$2"

for header in tarn/*.h; do
    if [ "$header" != tarn/tarn.h ] && ! grep -qxF "#include <$header>" tarn/tarn.h; then
        echo "tarn.h does not include $header"
        exit 1
    fi
done

set -- "$1" -fsyntax-only -Wall -Wextra -Wpedantic -Werror -I.
# A runtime includes them under its own compiler's standard, so the oldest that is promised counts too.
"$@" -x c -std=c11 tarn/*.h
"$@" -x c -std=c23 tarn/*.h
"$@" -x c++ -std=c++11 tarn/*.h
"$@" -x c++ -std=c++17 tarn/tarn.hpp
"$@" -x c++ -std=c++23 tarn/*.h tarn/tarn.hpp
