#!/usr/bin/env bash
# Slurm, for the tests of `sweep --slurm`. They start it themselves, with ../loopback-slurm.sh.
exec "$(dirname "$0")/../debian-packages.sh" slurmctld slurmd slurm-client munge
