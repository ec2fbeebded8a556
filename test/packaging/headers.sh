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
"$@" -x c -std=c11 tarn/*.h
"$@" -x c++ -std=c++11 tarn/*.h
