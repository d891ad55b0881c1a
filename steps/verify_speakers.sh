#!/usr/bin/env bash
# Score every test against every target: <exp>/SYSTEM/CONDITION/scores. Only a codec has models of its own.
# e.g.: steps/verify_speakers.sh exp/stages/speaker.plan data/speaker exp
set -euo pipefail
. "$(dirname -- "$0")/../utils/step.sh"

read_arguments "plan sets exp" "$@"
read_plan trained seed trials num_enrol num_gauss ubm_passes

# use_row SYSTEM/CONDITION: set the folder of its $models, and its $tests.
use_row() {
  system=${1%/*} condition=${1#*/}
  models=$exp/$system/original tests=$sets/$condition/test
  [[ " $trained " != *" $condition "* ]] || models=$exp/$1
  case $condition in
    same) tests=$sets/original/test_same ;;
    cross) tests=$sets/original/test ;;
  esac
}

for row in $(planned rows); do
  use_row "$row"
  add_row "$row" "@$models/speakers.npz" "@$tests" ">$exp/$row/"{scores{,".[0-9]*"},".part.[0-9]*"}
done
begin_step verify_speakers "seed=$seed" "trials=$trials" "num_enrol=$num_enrol" "num_gauss=$num_gauss" \
  "ubm_passes=$ubm_passes" "@$sets/original/test" || exit 0

for row in $due; do
  use_row "$row"
  dir=$exp/$row
  jobs=$(sparsekit split-data-dir --into="${tests}_split" "$tests" "$nj")
  for ((trial = 1; trial <= trials; trial++)); do
    model=$models/$(of_trial model).npz
    [ "$system" != default ] || model=default
    launch "verify_${system}_$(of_trial "$condition")" "$jobs" sparsekit verify-speakers --output="$dir/.part.JOB" \
      "$model" "$models/$(of_trial speakers).npz" "${tests}_split/JOB"
    for ((job = 1; job <= jobs; job++)); do cat "$dir/.part.$job" && rm "$dir/.part.$job"; done >"$dir/.part.0"
    mv "$dir/.part.0" "$dir/$(of_trial scores)"
  done
done
end_step
