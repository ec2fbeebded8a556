#!/bin/sh
# Builds the wheel, installs it in a new environment, and runs the package's tests on that copy.
# Usage: wheel.sh PYTHON FAKE_CUDA_FOLDER, both absolute; PYTHON has pip and scikit-build-core
# shellcheck source=test/packaging/common.sh
. "$(dirname "$0")/common.sh"

"$1" -m pip --quiet wheel --no-index --no-build-isolation "$checkout/adapters/python"
"$1" -m venv --without-pip environment
"$1" -m pip --quiet --python environment install --no-index tarn-*.whl
ls tarn-*.whl

# The tests take this as the copy of libtarn that a process loaded before it imported the package.
cp environment/lib/python3.*/site-packages/tarn/libtarn.so.0 .
LD_LIBRARY_PATH=$2 TARN_LIBRARY=$scratch/libtarn.so.0 \
    environment/bin/python -I "$checkout/adapters/python/tests/test_package.py"
