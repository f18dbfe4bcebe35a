#!/usr/bin/env bash
# clone-environment.sh NAME FOLDER: installs the very packages of .env/NAME into FOLDER, unless it
# has them. A plain copy would not do, since packages have their own path written into them.
source "$(dirname "$0")/common.sh"

name=$1
clone=$2

list=$(mktemp --suffix .txt)
trap 'rm -f "$list"' EXIT
"$tools/python" - "$env/$name"/conda-meta/*.json >"$list" <<'PYTHON'
import json, sys
print("@EXPLICIT")
for path in sys.argv[1:]:
    with open(path, encoding="utf-8") as file:
        package = json.load(file)
    print(package["url"] + ("#" + package["md5"] if package.get("md5") else ""))
PYTHON
key=$(sha256sum <"$list")
is_current "$clone/.stamp" "$key" && exit

say "installing the $name environment into $clone"
rm -rf "$clone"
create_environment "$name-clone" "$clone" --file "$list" ||
  die "cannot install into $clone. Check its permissions, the free disk space and the network."
echo "$key" >"$clone/.stamp"
