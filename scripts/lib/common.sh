# shellcheck shell=bash
# What the scripts share. Sourcing this file moves to the root of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
# shellcheck source=scripts/lib/packages.sh
source scripts/lib/packages.sh

# Sets `preset` and `build_directory` from a script's arguments.
choose_preset() {
  preset=${1:-release}
  case $#:$preset in
    [01]:release) build_directory=build ;;
    1:debug | 1:sanitize | 1:races) build_directory=build-$preset ;;
    *)
      echo "usage: $0 [release|debug|sanitize|races]" >&2
      exit 2
      ;;
  esac
}

# Configures the chosen preset. Arguments go to CMake.
configure() {
  local unity=ON
  [[ $preset == debug ]] && unity=OFF
  cmake --preset "$preset" --log-level=WARNING -DCMAKE_UNITY_BUILD=$unity "$@" >/dev/null
}

build() {
  cmake --build "$build_directory" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
  provide_nvdisasm
}

# Where the toolkit lacks nvdisasm, links conda-forge's to where warpsim looks for it. Without it, PTX is timed.
provide_nvdisasm() {
  if ! have_nvcc || have_cuda_tool nvdisasm; then return; fi
  local prefix=$PWD/.tools/nvdisasm installer
  if [[ ! -x $prefix/bin/nvdisasm ]]; then
    if ! installer=$(command -v micromamba || command -v mamba || command -v conda) ||
      ! "$installer" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge cuda-nvdisasm >&2; then
      echo "There is no nvdisasm, so PTX will be timed in place of SASS; install conda-forge's cuda-nvdisasm." >&2
      return
    fi
  fi
  mkdir -p "$build_directory/libexec/warpsim"
  ln -sf "$prefix/bin/nvdisasm" "$build_directory/libexec/warpsim/"
}

# Whether warpsim will find the tool. This follows findCudaTool in frontend/toolchain/toolkit.h.
have_cuda_tool() {
  if [[ -n ${WARPSIM_CUDA:-} ]]; then
    [[ $WARPSIM_CUDA != none && -x $WARPSIM_CUDA/bin/$1 ]]
  else
    PATH=$PATH${CUDA_HOME:+:$CUDA_HOME/bin}${CUDA_PATH:+:$CUDA_PATH/bin}:/usr/local/cuda/bin command -v "$1" >/dev/null
  fi
}

have_nvcc() { have_cuda_tool nvcc; }
