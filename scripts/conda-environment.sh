#!/usr/bin/env bash
# conda-environment.sh NAME [PACKAGE...]: makes .env/NAME from environments/NAME.yml, with any
# further packages, unless it is up to date.
source "$(dirname "$0")/common.sh"

name=$1
prefix=$env/$name
# Given as arguments, since the three installers read environment files with different commands.
mapfile -t packages < <(packages_of "$name")
packages+=("${@:2}")

lock "$name-environment"
key=$(digest <<<"${packages[*]}")
is_current "$prefix/.stamp" "$key" && exit

say "installing the $name environment into .env/$name"
rm -rf "$prefix"
create_environment "$name-environment" "$prefix" \
  --override-channels --channel conda-forge "${packages[@]}" ||
  die "cannot install environments/$name.yml. Check the network, any proxy and the free disk space."
echo "$key" >"$prefix/.stamp"
