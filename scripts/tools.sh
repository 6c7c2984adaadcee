# Sourced by the other scripts. Each `need_` function installs what is missing and no more.
# Everything but Debian packages goes in .tools, inside the checkout.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
TOOLS=$PWD/.tools
TARGET=${CARGO_TARGET_DIR:-$PWD/target}
export TARGET PATH=$TOOLS/bin:$PATH

need_debian() {
    local package missing=() sudo=()
    if ! command -v dpkg-query > /dev/null; then
        echo "Not Debian: assuming that the equivalents of these are installed: $*" >&2
        return
    fi
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2> /dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# A program from PyPI, in .tools/python/bin.
need_python() {
    [[ -x $TOOLS/python/bin/$1 ]] && return
    need_debian python3-venv ca-certificates
    python3 -m venv "$TOOLS/python"
    "$TOOLS/python/bin/pip" install -q "$1"
}

# An environment of conda-forge's packages, in .tools/NAME.
need_conda() {
    local prefix=$TOOLS/$1
    [[ $(cat "$prefix.list" 2> /dev/null) == "${*:2}" ]] && return
    if ! command -v micromamba > /dev/null; then
        need_debian curl bzip2
        mkdir -p "$TOOLS"
        curl -fsSL "https://micro.mamba.pm/api/micromamba/linux-$(uname -m | sed s/x86_//)/latest" |
            tar -xj -C "$TOOLS" bin/micromamba
    fi
    rm -rf "$prefix"
    micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "${@:2}"
    echo "${*:2}" > "$prefix.list"
}

# Sets CC and CXX to compilers whose programs run on that version of glibc.
need_compiler_for_glibc() {
    local platform
    platform=linux-$(uname -m | sed s/x86_//)
    need_conda portable "gcc_impl_$platform=14" "gxx_impl_$platform=14" "sysroot_$platform=$1"
    # Left alone, it would have every program look for libraries in this checkout.
    sed -i 's/%{!static:-rpath [^}]*}//' "$TOOLS"/portable/lib/gcc/*/*/specs
    CC=$TOOLS/portable/bin/$(uname -m)-conda-linux-gnu-gcc
    export CC CXX=${CC%gcc}g++
}

# netCDF and HDF5 are built from source and linked in, which takes CMake 3.26 or newer.
need_build_tools() {
    need_debian build-essential pkg-config m4 ca-certificates
    local version
    version=$(cmake --version 2> /dev/null | grep -om1 '[0-9][0-9.]*' || echo 0)
    if ! printf '3.26\n%s\n' "$version" | sort -CV; then
        need_python cmake
        mkdir -p "$TOOLS/bin"
        ln -sf "$TOOLS/python/bin/cmake" "$TOOLS/bin/cmake"
        hash -r
    fi
}

need_mpi() {
    need_debian openmpi-bin
}

# The programs that the tests and benchmarks compare with, and the Python linters, from conda-forge.
need_peers() {
    export NCOPS_PEERS=${NCOPS_PEERS:-$TOOLS/peers}
    local packages=(nco=5.3.6 cdo python=3.12 numpy scipy netcdf4 cftime xarray dask flox matplotlib-base ruff mypy
        pynco h5py zarr hdf5plugin h5netcdf kerchunk aiohttp s3fs nginx moto flask flask-cors pydap trustme)
    [[ $NCOPS_PEERS != "$TOOLS/peers" ]] || need_conda peers "${packages[@]}"
}
