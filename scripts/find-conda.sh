#!/usr/bin/env bash
# Prints the path of micromamba, mamba or conda, downloading a pinned micromamba if there is none.
source "$(dirname "$0")/common.sh"

version=2.9.0-0
releases=${ECOCOMPUTE_MICROMAMBA_MIRROR:-https://github.com/mamba-org/micromamba-releases/releases/download}
own=$env/bin/micromamba
remedy="Put micromamba, mamba or conda on PATH and run again."

for candidate in micromamba mamba conda "${MAMBA_EXE-}" "${CONDA_EXE-}" "$own"; do
  type -P "$candidate" && exit
done

case $(uname -sm) in
  'Linux x86_64')
    platform=linux-64
    checksum=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
    ;;
  'Linux aarch64')
    platform=linux-aarch64
    checksum=9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7
    ;;
  *) die "there is no pinned micromamba for $(uname -sm). $remedy" ;;
esac

download() {
  if has curl; then
    curl --fail --silent --show-error --location --retry 3 --output "$2" "$1"
  elif has wget; then
    wget --quiet --output-document "$2" "$1"
  else
    python3 -c 'import sys, urllib.request; urllib.request.urlretrieve(*sys.argv[1:])' "$1" "$2"
  fi
}

say "downloading micromamba $version"
mkdir -p "$env/bin"
partial=$(mktemp "$own.XXXXXX")
trap 'rm -f "$partial"' EXIT
download "$releases/$version/micromamba-$platform" "$partial" ||
  die "cannot download micromamba from $releases. $remedy"
sha256sum --check --status <<<"$checksum  $partial" ||
  die "the downloaded micromamba has the wrong checksum. $remedy"
chmod 755 "$partial"
mv "$partial" "$own"
echo "$own"
