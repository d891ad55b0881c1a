#!/usr/bin/env bash
# Train each system on the background speakers and enrol the targets: <exp>/SYSTEM/CONDITION/{model,speakers}.npz.
# e.g.: steps/enrol_speakers.sh exp/stages/speaker.plan data/speaker exp/background exp
set -euo pipefail
. "$(dirname -- "$0")/../utils/step.sh"

read_arguments "plan sets ubms exp" "$@"
read_plan systems trained seed trials enrolment_batch

for condition in $trained; do
  for system in $systems; do
    terms=("@$sets/$condition/enrol" ">$exp/$system/$condition/"{{model,speakers}{,".[0-9]*"}.npz,".speakers.[0-9]*"})
    for front_end in $(planned ubms_of "$system"); do terms+=("@$ubms/$condition/$front_end"); done
    add_row "$system/$condition" "${terms[@]}"
  done
done
begin_step enrol_speakers "seed=$seed" "trials=$trials" || exit 0

for row in $due; do
  system=${row%/*} condition=${row#*/} dir=$exp/$row split=$sets/$condition/enrol_split parts=()
  jobs=$(sparsekit split-data-dir --together="$enrolment_batch" --into="$split" "$sets/$condition/enrol" "$nj")
  for ((job = 1; job <= jobs; job++)); do parts+=("$dir/.speakers.$job"); done
  for ((trial = 1; trial <= trials; trial++)); do
    name=${system}_$(of_trial "$condition") model=default
    if [ "$system" != default ]; then
      model=$dir/$(of_trial model).npz
      launch "train_$name" 1 sparsekit train-speaker-model --system="$system" --seed=$((seed + trial - 1)) \
        --ubm-dir="$ubms/$(of_trial "$condition")" "$sets/$condition/background" "$model"
    fi
    launch "enrol_$name" "$jobs" sparsekit enrol-speakers "$model" "$dir/.speakers.JOB" "$split/JOB"
    sparsekit combine-speakers "$model" "$dir/$(of_trial speakers).npz" "${parts[@]}"
    rm "${parts[@]}"
  done
done
end_step
