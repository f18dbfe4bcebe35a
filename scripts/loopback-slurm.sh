#!/usr/bin/env bash
# loopback-slurm.sh FOLDER: a real Slurm cluster of one node with two GPUs, for trying and testing
# `sweep --slurm`. It runs until it is stopped or its parent ends, and prints "ready" once it takes
# jobs. Clients reach it with SLURM_CONF=FOLDER/slurm.conf.
#
# It listens on loopback alone, has a munge key and socket of its own, and touches nothing outside
# FOLDER. Its GPUs are only names for Slurm to hand out; a stand-in NVML gives them readings.
# Exit 69 means that this machine cannot run it.
set -euo pipefail
PATH=$PATH:/usr/sbin

unavailable() {
  echo "$*" >&2
  exit 69
}

(($# == 1)) || { echo "usage: $0 FOLDER" >&2 && exit 64; }
((EUID == 0)) || unavailable "slurmd runs jobs only as root"
for program in slurmctld slurmd sbatch munged python3; do
  command -v "$program" >/dev/null ||
    unavailable "$program is missing (Debian: slurmctld slurmd slurm-client munge python3)"
done

# The daemons bind to whatever the host's name resolves to. Where that is not loopback, they get a
# name of their own.
if [[ $(getent ahostsv4 "$(uname -n)") != "127.0.0.1 "* ]]; then
  [[ $(uname -n) != localhost ]] && unshare --uts true ||
    unavailable "$(uname -n) does not resolve to 127.0.0.1, and cannot be renamed for Slurm alone"
  exec unshare --uts sh -c 'hostname localhost && exec "$@"' sh "$0" "$@"
fi

mkdir -p "$1"/{state,spool}
folder=$(readlink -f "$1")
cd "$folder"
export SLURM_CONF=$folder/slurm.conf
read -r controller_port node_port < <(python3 -c '
import socket
sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(s.getsockname()[1] for s in sockets))')

cat >slurm.conf <<END
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$folder/munge.socket,cred_expire=5
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=5
MaxArraySize=${MAX_ARRAY_SIZE:-1001}
GresTypes=gpu
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=200000 Gres=gpu:2
PartitionName=gpu Nodes=node Default=YES State=UP
END
# Slurm wants a character device for each GPU, and never opens it.
printf 'Name=gpu File=%s\n' /dev/null /dev/zero >gres.conf
[[ -f munge.key ]] || (umask 077 && head -c 64 /dev/urandom >munge.key)

daemons=()
stop() {
  trap - EXIT
  # Jobs would outlive the daemons.
  if ((${#daemons[@]} == 3)) && timeout 10 scancel --partition=gpu; then
    for _ in {1..40}; do [[ -n $(timeout 5 squeue --noheader) ]] && sleep 0.25 || break; done
  fi
  kill "${daemons[@]}" 2>/dev/null || true
  wait
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

await() {
  for _ in {1..600}; do
    "$@" && return
    kill -0 "${daemons[@]}" 2>/dev/null || break
    sleep 0.1
  done
  tail -n 5 ./*.out >&2
  exit 1
}
node_is_idle() { [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; }

munged --foreground --force --socket="$folder/munge.socket" --key-file="$folder/munge.key" \
  --pid-file="$folder/munged.pid" --seed-file="$folder/munged.seed" &>munged.out &
daemons+=($!)
await test -S munge.socket
slurmctld -D -c &>slurmctld.out &
daemons+=($!)
slurmd -D -N node &>slurmd.out &
daemons+=($!)
await node_is_idle

echo ready
while kill -0 "$PPID" 2>/dev/null; do sleep 0.5; done
