#!/usr/bin/env bash
# Runs inside rattler-build, in a copy of the repository.
set -euo pipefail
llama_source=$SRC_DIR/.env/llama.cpp

# As ./run does it, so that both have the same llama.cpp. rattler-build sets pip to stay offline.
fetch_llama_source() {
  mkdir -p .env
  ln -sfn "$BUILD_PREFIX" .env/build
  env -u PIP_NO_INDEX -u PIP_NO_DEPENDENCIES -u PIP_NO_BUILD_ISOLATION -u PIP_IGNORE_INSTALLED \
    scripts/llama-source.sh
  rm .env/build
  cp "$llama_source/LICENSE" llama.cpp-LICENSE
}

# llama.cpp loads the best of these that the CPU can run: any x86-64, AVX2, or AVX-512 with VNNI.
# It offers fourteen, at a minute of compiling each.
build_llama_for_any_cpu() {
  sed -i -E '/^ +ggml_add_cpu_backend_variant\(/{/\((x64|haswell|icelake)\b/!d}' \
    "$llama_source/ggml/src/CMakeLists.txt"
  GIT_CEILING_DIRECTORIES=$SRC_DIR/.env cmake -S "$llama_source" -B "$llama_source/build" -G Ninja \
    -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=ON -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON \
    -DCMAKE_PROJECT_llama.cpp_INCLUDE="$SRC_DIR/cmake/TuneLlamaCpp.cmake" \
    -DGGML_NATIVE=OFF -DGGML_BACKEND_DL=ON -DGGML_CPU_ALL_VARIANTS=ON -DGGML_CCACHE=OFF \
    -DLLAMA_BUILD_COMMIT="$(<"$llama_source/.commit")" -DLLAMA_ALL_WARNINGS=OFF \
    -DLLAMA_BUILD_COMMON=OFF -DLLAMA_BUILD_TOOLS=OFF -DLLAMA_BUILD_TESTS=OFF \
    -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_APP=OFF -DLLAMA_BUILD_SERVER=OFF
  cmake --build "$llama_source/build" --target llama --parallel "$CPU_COUNT"
}

fetch_llama_source
llama_cpp=$PREFIX
if [[ $BACKEND == cpu ]]; then
  build_llama_for_any_cpu
  llama_cpp=$llama_source
fi

read -ra conda_options <<<"$CMAKE_ARGS"
cmake -S . -B build -G Ninja "${conda_options[@]}" -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=BOTH -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=BOTH \
  -DCMAKE_INSTALL_PREFIX="$PREFIX" -DECOCOMPUTE_TESTS=OFF \
  -DNVML_INCLUDE_DIR="$BUILD_PREFIX/targets/x86_64-linux/include" \
  -DECOCOMPUTE_LLAMA_CPP="$llama_cpp" -DECOCOMPUTE_LLAMA_SOURCE="$llama_source" \
  -DECOCOMPUTE_UV="$PREFIX/bin/uv" -DECOCOMPUTE_PYTHON="$PREFIX/bin/python" \
  -DECOCOMPUTE_CONVERTER_PYTHON="$PREFIX/bin/python"
cmake --build build --parallel "$CPU_COUNT"
cmake --install build
