# shellcheck shell=bash
# How jobs run. On a cluster: "sparsekit run-slurm --mem 4G", or your own queue.pl or slurm.pl.
export train_cmd="sparsekit run-local"
