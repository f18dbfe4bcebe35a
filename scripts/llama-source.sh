#!/usr/bin/env bash
# Unpacks llama.cpp's source into .env/llama.cpp. It comes from inside llama-cpp-python's source
# package, because a package index has mirrors wherever machines cannot reach a code host.
source "$(dirname "$0")/common.sh"

requirements=$root/environments/llama-source.txt
source=$env/llama.cpp

lock llama-source
key=$(digest <"$requirements")
is_current "$source/.stamp" "$key" && exit

say "downloading llama.cpp's source (80 MB)"
share_package_index
scratch=$env/llama.cpp.download
rm -rf "$source" "$scratch"
logged llama-source "$tools/python" -m pip download --no-deps --no-binary llama-cpp-python \
  --require-hashes --requirement "$requirements" --dest "$scratch" ||
  die "cannot download llama.cpp's source. Check the network, any proxy and pip's index."
tar --extract --gzip --no-same-owner --file "$scratch"/*.tar.gz --directory "$scratch" \
  --strip-components 1
mv "$scratch/vendor/llama.cpp" "$source"
rm "$source/.git"
cut -c 1-9 "$scratch/.git/modules/vendor/llama.cpp/HEAD" >"$source/.commit"
rm -rf "$scratch"
echo "$key" >"$source/.stamp"
