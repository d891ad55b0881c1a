#!/usr/bin/env bash
# Train each system on each fold: <exp>/SYSTEM/foldN/model.npz, and other trials and trainings beside it.
# e.g.: steps/train_units.sh exp/stages/units.plan data exp/unit_feats exp/unit_parts exp
set -euo pipefail
. "$(dirname -- "$0")/../utils/unit_step.sh"

read_arguments "plan data feats parts exp" "$@"
read_unit_plan

for training in $trainings; do
  for system in $systems; do
    feature_terms "$system" "$training"
    for part in $(planned parts_of "$system"); do terms+=("@$parts/$training/*/$part/dictionary.*"); done
    [ "$training" != clean ] || terms+=(">$exp/$system/fold*/model.npz")
    add_row "$system/$training" "${terms[@]}" ">$exp/$system/fold*/${training}_trial*.npz"
  done
done
begin_step train_units "${settings[@]}" "@$data/all" ">$parts/*/*/*/"{final,"part.*"}.npz || exit 0

[ "$shares" -eq 1 ] || add_part_jobs train-unit-parts
run_jobs train_unit_parts

for row in $due; do
  system=${row%/*} training=${row#*/}
  for run in $runs; do
    use_run "$training" "$run"
    # Accuracy is a forced choice, which needs neither calibration nor <unknown>.
    add_job sparsekit train-unit-model --system="$system" --calibrate=false --unknown=false "${training_options[@]}" \
      --parts-dir="$parts/$training/trial${trial}_fold$fold" "$data/fold$fold/train" \
      "$exp/$system/fold$fold/$(model_file "$training" "$trial")"
  done
done
run_jobs train_unit_model
# The models hold these now, and summed statistics are large.
find "$parts" -mindepth 4 -maxdepth 4 \( -name final.npz -o -name 'part.*.npz' \) -delete
end_step
