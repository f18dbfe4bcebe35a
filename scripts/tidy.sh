#!/usr/bin/env bash
# tidy.sh BUILD [PATTERN]: runs clang-tidy on all that BUILD can compile, or on the paths that match.
# In a unity build that is one pass for each joined file, which parses the libraries' headers once.
source "$(dirname "$0")/common.sh"

sed -nE 's/^ *"file": "(.*)",?$/\1/p' "$1/compile_commands.json" |
  grep -v /generated/ | grep -E "${2-.}" | sort -u |
  xargs --delimiter '\n' --max-args 1 --max-procs "$(job_count)" \
    clang-tidy --quiet --config-file "$root/.clang-tidy" -p "$1" 2>&1 |
  sed -E '/^[0-9]+ warnings? generated\.$/d'
