#!/usr/bin/env bash
# The browser that the page is tested in, and a font with the widths that its charts assume.
exec "$(dirname "$0")/../debian-packages.sh" chromium fonts-liberation fonts-dejavu-core
