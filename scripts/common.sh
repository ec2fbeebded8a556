# shellcheck shell=bash
# Set-up and building, shared by the scripts. Sourcing it moves to the top of the checkout.
# Each step installs only what is missing, and names it first.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

top=$PWD
deps=$top/.deps
jobs=$(nproc)

say() { printf '==> %s\n' "$*" >&2; }
die() { say "$*"; exit 1; }
have() { command -v "$1" >/dev/null; }

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { printf '%s\n' "$output" >&2; return 1; }
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif have sudo; then
        sudo "$@"
    else
        say "this needs root or sudo: $*"
        return 1
    fi
}

# Is a package whose name matches this glob installed?
is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$1" 2>/dev/null) == *ii* ]]
}

apt_update() {
    [[ -z ${apt_updated:-} ]] || return 0
    as_root apt-get -qq update || return
    apt_updated=1
}

apt_install() {
    say "installing $*"
    apt_update && quietly as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends "$@"
}

# need [COMMAND:]PACKAGE...: a package is not needed if its command is on PATH.
need() {
    local item missing=()
    for item; do
        if [[ $item == *:* ]]; then
            have "${item%%:*}" || missing+=("${item#*:}")
        else
            is_installed "$item" || missing+=("$item")
        fi
    done
    ((${#missing[@]})) || return 0
    if have apt-get; then
        apt_install "${missing[@]}" || die "could not install ${missing[*]}"
    else
        say "not Debian or Ubuntu; assuming that you have the equivalents of ${missing[*]}"
    fi
}

# want GLOB: installs a package that the work can go on without. Its name may vary by release.
want() {
    is_installed "$1" && return
    local name
    if have apt-get && apt_update; then
        for name in $(apt-cache pkgnames "${1%%[*[]*}" | sort -r); do
            # shellcheck disable=SC2053
            [[ $name == $1 && $name != *-dbg* ]] && apt_install "$name" && return
        done
    fi
    say "going on without $1"
}

# from_conda FOLDER PACKAGE...: fills .deps/FOLDER from conda-forge. Fails without micromamba.
from_conda() {
    local prefix=$deps/$1
    shift
    [[ $(cat "$prefix/.packages" 2>/dev/null) == "$*" ]] && return
    have micromamba || return
    say "installing $* from conda-forge into $prefix"
    rm -rf "$prefix"
    quietly micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge \
        "$@" && echo "$*" >"$prefix/.packages"
}

has_gpu() { [[ $(nvidia-smi --list-gpus 2>/dev/null) == GPU* ]]; }

# Looks where providers/cuda/vendor.cmake does. Without cuda.h, the build leaves the CUDA provider out.
want_cuda_headers() {
    local root
    for root in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /usr; do
        [[ -n $root && -f $root/include/cuda.h ]] && return
    done
    from_conda cuda cuda-cudart-dev_linux-64 && return
    if has_gpu; then
        want nvidia-cuda-dev
    fi
    [[ -f /usr/include/cuda.h ]] ||
        say "no cuda.h, so no CUDA provider: set CUDA_HOME, or put micromamba on PATH"
}

need_to_benchmark() {
    # Debian's own are too old. An old CMake cannot read the presets; a new one checks the compilers.
    cmake --list-presets &>/dev/null || die "Tarn needs GCC 16 and CMake 4.4, or later, on PATH"
    need ninja:ninja-build libc6-dev binutils zlib1g-dev libjson-c-dev libjemalloc-dev libze-dev "$@"
    want_cuda_headers
}

need_to_test() {
    need_to_benchmark pkg-config:pkg-config libcunit1-dev libhwloc-dev python3:python3 git:git "$@"
}

# Adds what is large or serves one test. Without it, those tests are left out or skipped.
need_to_test_everything() {
    need_to_test valgrind libopenmpi-dev openmpi-bin dpkg-dev file:file "$@"
    want libamdhip64-dev
    # Only the parts of Intel's runtime that its Level Zero adapters load, and its header.
    from_conda intel --no-deps intel-{sycl-rt,cmplr-lib-ur,cmplr-lib-rt}=2025.3.2 umf=1.0.3 \
        level-zero=1.33.1 libstdcxx libgcc ||
        say "going on without Intel's runtime, which micromamba gets from conda-forge"
}

# The compiler of the asan and tsan presets, with its run-time libraries and its symbolizer.
need_to_sanitize() {
    need clang-22:clang-22 libclang-rt-22-dev llvm-symbolizer-22:llvm-22
}

# configure PRESET [CMAKE_ARGUMENT...]: TARN_CMAKE_ARGS adds to the arguments.
configure() {
    local extra
    read -ra extra <<<"${TARN_CMAKE_ARGS:-}"
    quietly cmake --preset "$@" "${extra[@]}"
}

# build PRESET
build() {
    say "building build/$1"
    configure "$1"
    cmake --build --preset "$1" --parallel "$jobs"
}

# build_and_test PRESET [CTEST_ARGUMENT...]
build_and_test() {
    build "$1"
    ctest --preset "$@" --parallel "$jobs"
}
