#!/usr/bin/env bash
# Everything that the tests take from Debian, in one call, since each call of apt costs time.
packages=(
  # The browser that the page is tested in, and a font with the widths that its charts assume.
  chromium fonts-liberation fonts-dejavu-core
  # Slurm, for the tests of `sweep --slurm`. They start it themselves, with ../loopback-slurm.sh.
  slurmctld slurmd slurm-client munge
  # pdflatex and bibtex, which compile the tables that `report` writes for a paper.
  texlive-latex-base
)
exec "$(dirname "$0")/../debian-packages.sh" "${packages[@]}"
