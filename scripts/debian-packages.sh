#!/usr/bin/env bash
# debian-packages.sh PACKAGE...: installs test-only programs with apt. It changes the system, so it
# acts only as root with CI set, and otherwise says what to install.
source "$(dirname "$0")/common.sh"

missing=()
for package in "$@"; do
  [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0
if [[ -z ${CI-} ]] || ((EUID != 0)) || ! has apt-get; then
  die "some tests need these Debian packages: ${missing[*]}"
fi

install() { apt-get update && apt-get install --yes --no-install-recommends "$@"; }

say "installing ${missing[*]}"
DEBIAN_FRONTEND=noninteractive logged debian-packages install "${missing[@]}" ||
  die "cannot install ${missing[*]}"
