#!/usr/bin/env bash
# Builds dist/ecocompute-*.whl for manylinux_2_28, in build-wheel/. Prints its path.
source "$(dirname "$0")/common.sh"

(($# == 0)) || die "usage: ./run wheel"
[[ $(uname -m) == x86_64 ]] || die "the wheel is only for x86-64. Here, use ./run install."

build=$root/build-wheel
llama_cpp=$build/llama.cpp

"$scripts/build-environment.sh"
"$scripts/llama-source.sh"
mapfile -t libraries < <(packages_of build | grep -v ^yaml-cpp)
CONDA_OVERRIDE_CUDA=13.2 "$scripts/conda-environment.sh" wheel "${libraries[@]}"

tools=$env/wheel/bin
export PATH=$tools:$PATH CC=$tools/gcc CXX=$tools/g++
# manylinux has GCC 8's C++ runtime and lets no wheel bring another, so each file has a private copy.
# fmt goes inside too, since it would hand our locales to the machine's runtime.
export CFLAGS='' CXXFLAGS=-DFMT_HEADER_ONLY
export LDFLAGS='-static-libstdc++ -Wl,--exclude-libs,ALL,--gc-sections,--as-needed,--strip-all'

set_up() {
  say "building llama.cpp for any x86-64 CPU; this takes minutes, once"
  rm -rf "$build"
  mkdir -p "$llama_cpp"
  tar --create --directory "$env/llama.cpp" --exclude ./build . | tar --extract --directory "$llama_cpp"
  logged wheel-llama "$root/packaging/portable-llama.sh" "$llama_cpp" "$(job_count)" ||
    die "cannot compile llama.cpp"
  logged wheel-configure configure "$root" "$build" -DCMAKE_PREFIX_PATH="$env/wheel" \
    -DECOCOMPUTE_LLAMA_CPP="$llama_cpp" -DECOCOMPUTE_TESTS=OFF || die "cannot configure the build"
  echo "$key" >"$build/.stamp"
}

lock wheel
key=$({
  cat "$env"/{wheel,llama.cpp}/.stamp "$root"/{packaging/portable-llama.sh,cmake/TuneLlamaCpp.cmake}
  echo "$CXXFLAGS $LDFLAGS"
} | digest)
is_current "$build/.stamp" "$key" || set_up
compile ecocompute "$build" || die "the build failed"

say "packing the wheel"
rm -f "$root"/dist/ecocompute-*.whl
logged wheel python "$root/packaging/wheel/assemble.py" "$build" "$root/dist" manylinux_2_28_x86_64 ||
  die "cannot pack the wheel"
echo "$root"/dist/ecocompute-*.whl
