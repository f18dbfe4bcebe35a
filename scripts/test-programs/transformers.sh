#!/usr/bin/env bash
# The transformers worker's libraries, on top of the converter's CPU-only torch: PyPI's is 5 GB.
source "$(dirname "$0")/../common.sh"

prefix=$env/transformers
requirements=$root/environments/transformers-test.txt

"$scripts/conda-environment.sh" converter
lock transformers-environment
key=$(cat "$requirements" "$env/converter/.stamp" | digest)
is_current "$prefix/.stamp" "$key" && exit

install() {
  "$tools/uv" venv --clear --system-site-packages --python "$env/converter/bin/python" "$prefix" &&
    "$tools/uv" pip install --python "$prefix/bin/python" --no-deps --requirement "$requirements"
}

say "installing ${requirements#"$root"/} into .env/transformers"
share_package_index
logged transformers-environment install ||
  die "cannot install $requirements. Check the network and any proxy."
echo "$key" >"$prefix/.stamp"
