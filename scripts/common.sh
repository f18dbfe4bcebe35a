# Sourced by every script: where things are, how to report, and how a step remembers its work.
set -euo pipefail
trap 'exit 130' INT

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
scripts=$root/scripts
env=$root/.env
tools=$env/build/bin

# WSL2 keeps nvidia-smi here, and leaves the folder off PATH under ssh, sudo and cron.
wsl_driver=/usr/lib/wsl/lib
[[ ! -d $wsl_driver || :$PATH: == *:$wsl_driver:* ]] || PATH=$PATH:$wsl_driver

say() { printf 'run: %s\n' "$*" >&2; }

# 69 is none of ecocompute's own exit codes, so a failed set-up never reads as its answer.
die() {
  say "$@"
  exit 69
}

has() { command -v "$1" >/dev/null; }

# logged NAME COMMAND...: keeps the output in .env/logs/NAME.log, and shows its end on failure.
logged() {
  local log=$env/logs/$1.log
  mkdir -p "$env/logs"
  "${@:2}" >"$log" 2>&1 </dev/null && return
  tail -n 20 "$log" | sed 's/^/  | /' >&2
  say "the whole output is in $log"
  return 1
}

# A step digests its inputs into a key, and writes the key to a stamp file once it has succeeded.
# An interrupted step leaves no stamp, so it is done again.
digest() { { cat && echo "$root"; } | sha256sum | cut -c 1-32; }
is_current() { [[ -f $1 && $(<"$1") == "$2" ]]; }

# lock NAME: waits for other holders, then holds the lock until this script ends.
lock() {
  mkdir -p "$env/locks"
  exec {lock_descriptor}>"$env/locks/$1"
  flock --nonblock "$lock_descriptor" && return
  say "waiting for another ./run to finish its $1 step"
  flock "$lock_descriptor"
}

# One compiler for each core, but no more than memory holds at 1.8 GB each.
job_count() {
  awk -v cores="$(nproc)" '/^MemAvailable/ { fit = int($2 / 1800000) }
    END { print (fit < 1 ? 1 : fit < cores ? fit : cores) }' /proc/meminfo
}

cpu_features() { grep -m 1 -E '^(flags|Features)' /proc/cpuinfo || true; }

# Prints ninja's errors in full, its progress briefly, and nothing if there is nothing to do.
show_progress() {
  local line percent shown=-1 erase=''
  [[ -t 2 ]] && erase=$'\r\e[K'
  while IFS= read -r line; do
    if [[ $line == *'Re-checking globbed'* || $line =~ ^ninja:\ (Entering|no\ work) ]]; then
      continue
    elif [[ $line =~ ^\[([0-9]+)/([0-9]+)\] ]]; then
      percent=$((100 * BASH_REMATCH[1] / BASH_REMATCH[2]))
      if [[ $erase ]]; then
        printf '%srun: compiling %s, %d%%' "$erase" "$1" "$percent"
      elif ((percent / 25 != shown)); then
        say "compiling $1, $percent%"
      fi
      shown=$((percent / 25))
    else
      printf '%s%s\n' "$erase" "$line"
    fi
  done >&2
  printf '%s' "$erase" >&2
}

# compile WHAT FOLDER [TARGET...]
compile() {
  NINJA_STATUS='[%f/%t] ' "$tools/ninja" -C "$2" -j "$(job_count)" "${@:3}" 2>&1 | show_progress "$1"
}

# configure SOURCE FOLDER [OPTION...]: a new Release configuration, with the environment's own
# compiler if it has one.
configure() {
  local compilers=()
  if [[ -x $tools/g++ ]]; then
    compilers=(-DCMAKE_C_COMPILER="$tools/gcc" -DCMAKE_CXX_COMPILER="$tools/g++")
  fi
  "$tools/cmake" --fresh -Wno-dev -S "$1" -B "$2" -G Ninja -DCMAKE_MAKE_PROGRAM="$tools/ninja" \
    -DCMAKE_BUILD_TYPE=Release "${compilers[@]}" "${@:3}"
}

# packages_of NAME: those of environments/NAME.yml, one a line.
packages_of() { sed -nE 's/^ +- +([^ #]+).*/\1/p' "$root/environments/$1.yml"; }

# create_environment LOG FOLDER ARGUMENT...: a conda environment, by whichever installer there is.
create_environment() {
  local conda
  conda=$("$scripts/find-conda.sh") || exit
  [[ $conda == "$env"/* ]] && export MAMBA_ROOT_PREFIX=$env/mamba
  # Compiling every Python file ahead of use would take longer than the installation itself.
  MAMBA_COMPILE_PYC=false logged "$1" "$conda" create --yes --prefix "$2" "${@:3}"
}

# pip and uv ignore each other's settings, and people have usually set up only one of them.
share_package_index() {
  local index=${UV_DEFAULT_INDEX:-${UV_INDEX_URL:-${PIP_INDEX_URL:-}}}
  [[ $index ]] || index=$("$tools/python" -m pip config get global.index-url 2>/dev/null) || return 0
  export PIP_INDEX_URL=${PIP_INDEX_URL:-$index} UV_DEFAULT_INDEX=$index
}
