#!/usr/bin/env bash
# Label each fold's test units, in <exp>/SYSTEM/CONDITION/labels, with their probabilities in class_scores beside it.
# e.g.: steps/classify_units.sh exp/stages/units.plan data exp/unit_feats exp
set -euo pipefail
. "$(dirname -- "$0")/../utils/unit_step.sh"

read_arguments "plan data feats exp" "$@"
read_unit_plan

training_for() { if [ "$1" = babble_multi ]; then echo multi; else echo clean; fi; }

for row in $(planned rows); do
  terms=("@$exp/${row%/*}/fold*/$(training_for "${row#*/}")_trial*.npz")
  [ "${row#*/}" = clean ] || terms+=("noise=$noise" "snr=$snr" "@$noise")
  # No setting tells two sets of a user's features of one name apart, so an earlier row must depend on them directly.
  for stream in $(planned streams_of "${row%/*}"); do
    [ -z "$(planned script "$stream")" ] || terms+=("@$feats/clean/$stream.*")
  done
  add_row "$row" "${terms[@]}" ">$exp/$row/"{labels,class_scores}
done
begin_step classify_units "${settings[@]}" "@$data/all" || exit 0

for row in $due; do
  system=${row%/*} condition=${row#*/}
  for run in $runs; do
    trial=${run%,*} fold=${run#*,} heard=noisy_fold$fold
    [ "$condition" != clean ] || heard=clean
    model=$exp/$system/fold$fold/$(model_file "$(training_for "$condition")" "$trial")
    for ((job = 1; job <= shares; job++)); do
      name=trial${trial}_fold$fold.$job
      add_job sparsekit classify-units --feats-dir="$feats/$heard" --job="$job" --num-jobs="$shares" \
        --write-probabilities="ark:$exp/$row/class_scores/$name.ark" \
        "$model" "$data/fold$fold/test" "$exp/$row/labels/$name"
    done
  done
done
run_jobs classify_units
end_step
