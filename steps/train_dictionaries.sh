#!/usr/bin/env bash
# Learn the dictionaries of those systems that have any, in <parts>/TRAINING/trialN_foldN/SYSTEM.
# e.g.: steps/train_dictionaries.sh exp/stages/units.plan data exp/unit_feats exp/unit_parts
set -euo pipefail
. "$(dirname -- "$0")/../utils/unit_step.sh"

read_arguments "plan data feats parts" "$@"
read_unit_plan

[ -n "$(planned with_dictionaries)" ] || exit 0
for training in $trainings; do
  for system in $(planned with_dictionaries); do
    feature_terms "$system" "$training"
    add_row "$system/$training" "${terms[@]}" ">$parts/$training/*/$system/dictionary.*"
  done
done
begin_step train_dictionaries "${settings[@]}" "@$data/all" || exit 0

add_part_jobs train-unit-dictionaries
run_jobs train_unit_dictionaries
end_step
