#!/usr/bin/env bash
# Run a command beside a private one-node Slurm on loopback, which is stopped afterwards.
# It needs slurmctld, slurmd, sbatch and munged (Debian: slurmctld slurmd slurm-client munge).
# e.g.: utils/local_slurm.sh egs/eset/run.sh --cmd "sparsekit run-slurm"
set -euo pipefail

PATH=$PATH:/usr/sbin
folder=$(mktemp -d)
daemons=()
stop() {
  scancel --user="$(id -un)" 2>/dev/null || true
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    [ -n "$(squeue --noheader 2>/dev/null)" ] || break
    sleep 0.5
  done
  kill ${daemons[@]+"${daemons[@]}"} 2>/dev/null || true
  wait
  rm -rf "$folder"
}
export SLURM_CONF=$folder/slurm.conf SPARSEKIT_LOCAL_SLURM=1
trap stop EXIT

read -r control_port node_port < <(python3 -c '
import socket
print(*(each.getsockname()[1] for each in [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]))')
mkdir "$folder/state" "$folder/spool"
cat >"$SLURM_CONF" <<END
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$control_port
SlurmdPort=$node_port
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(getconf _NPROCESSORS_ONLN) RealMemory=8192
PartitionName=local Nodes=localhost Default=YES State=UP
END

(umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
munged --foreground --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
  --pid-file="$folder/munged.pid" --seed-file="$folder/munge.seed" >"$folder/munged.log" 2>&1 &
daemons+=($!)
sleep 0.5
slurmctld -D >"$folder/slurmctld.log" 2>&1 &
daemons+=($!)
slurmd -D -N localhost >"$folder/slurmd.log" 2>&1 &
daemons+=($!)

until [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; do
  if [ "$SECONDS" -gt 60 ]; then
    tail -n 5 "$folder"/*.log >&2
    echo "local_slurm.sh: Slurm did not start; its logs end as above" >&2
    exit 1
  fi
  sleep 0.5
done
"$@"
