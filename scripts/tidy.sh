#!/usr/bin/env bash
# tidy.sh BUILD [PATTERN]: runs clang-tidy on all that BUILD can compile, or on the paths that match.
# In a unity build that is one pass for each module, which parses the libraries' headers once.
source "$(dirname "$0")/common.sh"

database=$1/tidy
mkdir -p "$database"
# clang cannot read GCC's precompiled headers.
sed -E 's/ -Winvalid-pch//; s/ -include (\\"[^"]*|[^ ]*)cmake_pch\.hxx(\\")?//' \
  "$1/compile_commands.json" >"$database/compile_commands.json"

sed -nE 's/^ *"file": "(.*)",?$/\1/p' "$database/compile_commands.json" |
  grep -vE 'cmake_pch|/generated/' | grep -E "${2-.}" | sort -u |
  xargs --delimiter '\n' --max-args 1 --max-procs "$(job_count)" \
    clang-tidy --quiet --config-file "$root/.clang-tidy" -p "$database" 2>&1 |
  sed -E '/^[0-9]+ warnings? generated\.$/d'
