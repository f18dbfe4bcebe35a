#!/usr/bin/env bash
# Adds llama-server to the llama.cpp that llama-native.sh built. It takes as long again as that did,
# so ecocompute runs this when it first measures under load.
source "$(dirname "$0")/common.sh"

lock llama-build
compile llama-server "$env/llama.cpp/build" llama-server || die "cannot compile llama-server"
