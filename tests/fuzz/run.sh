#!/usr/bin/env bash
# run.sh [SECONDS [TARGET...]]: fuzzes our parsers side by side, under the address and
# undefined-behaviour sanitizers. Needs clang with libFuzzer, and the libraries that ./run installs.
# Logs, corpora and failing inputs stay in build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1-600}
targets=("${@:2}")
((${#targets[@]} > 0)) || mapfile -t targets < <(basename -s .cpp tests/fuzz/*_fuzz.cpp)
prefix=${CMAKE_PREFIX_PATH-$PWD/.env/build}
PATH=$prefix/bin:$PATH

flags='-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined'
cmake -S . -B build-fuzz -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Fuzz \
  -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_COMPILER=clang++ -DECOCOMPUTE_UNITY=ON \
  -DECOCOMPUTE_FUZZ=ON -DCMAKE_CXX_FLAGS="$flags -fno-sanitize-recover=all"
cmake --build build-fuzz --parallel "$(nproc)" --target "${targets[@]}"
((seconds > 0)) || exit 0

declare -A jobs
for target in "${targets[@]}"; do
  python3 tests/fuzz/seeds.py "build-fuzz/corpus/$target"
  "build-fuzz/tests/fuzz/$target" "build-fuzz/corpus/$target" -max_total_time="$seconds" \
    -max_len=6000 -timeout=30 -artifact_prefix="build-fuzz/$target-" &>"build-fuzz/$target.log" &
  jobs[$target]=$!
done

status=0
for target in "${targets[@]}"; do
  wait "${jobs[$target]}" || status=1
  echo "$target: $(grep -E '^(Done|SUMMARY)' "build-fuzz/$target.log")"
done
exit "$status"
