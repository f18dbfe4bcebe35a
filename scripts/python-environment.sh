#!/usr/bin/env bash
# python-environment.sh NAME REQUIREMENTS: makes the virtual environment .env/NAME, unless it is up
# to date.
source "$(dirname "$0")/common.sh"

name=$1
requirements=$2
prefix=$env/$name

lock "$name-environment"
key=$(cat "$requirements" "$env/build/.stamp" | digest)
is_current "$prefix/.stamp" "$key" && exit

install() {
  "$tools/uv" venv --clear --python "$tools/python" "$prefix" &&
    "$tools/uv" pip install --python "$prefix/bin/python" --requirement "$requirements"
}

say "installing ${requirements#"$root"/} into .env/$name"
share_package_index
logged "$name-environment" install ||
  die "cannot install $requirements. Check the network and any proxy."
echo "$key" >"$prefix/.stamp"
