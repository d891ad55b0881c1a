#!/usr/bin/env bash
# Compute the features that the plan's systems need, over whole recordings: <feats>/clean, and for the noisy
# conditions <feats>/noisy_foldN of each fold's test side and <feats>/noisy_train_foldN of its training side.
# e.g.: steps/make_unit_feats.sh exp/stages/units.plan data exp/unit_feats
set -euo pipefail
. "$(dirname -- "$0")/../utils/unit_step.sh"

read_arguments "plan data feats" "$@"
read_unit_plan

for stream in $(planned streams); do
  add_row "$stream/clean" "@$(planned script "$stream")" "shift=$(planned shift "$stream")" ">$feats/clean/$stream.*"
  noisy=("seed=$seed" "snr=$snr" "@$noise")
  [ "$conditions" = clean ] || add_row "$stream/test" "${noisy[@]}" ">$feats/noisy_fold*/$stream.*"
  [ "$trainings" = clean ] || add_row "$stream/train" "${noisy[@]}" ">$feats/noisy_train_fold*/$stream.*"
done
begin_step make_unit_feats "@$data/all" "$(planned setting | grep ^mfcc=)" || exit 0

# compute STREAMS UNITS DIR [OPTION]...
compute() {
  local job jobs
  [ -n "$1" ] || return 0
  jobs=$(wc -l <"$2/wav.scp")
  jobs=$((jobs < nj ? jobs : nj))
  for ((job = 1; job <= jobs; job++)); do
    add_job sparsekit compute-unit-feats --systems="$systems" --streams="$1" ${options[@]+"${options[@]}"} \
      --job="$job" --num-jobs="$jobs" "${@:4}" "$2" "$3"
  done
}

compute "$(due_in clean)" "$data/all" "$feats/clean"
for fold in $folds; do
  talkers=$data/fold$fold/talkers
  [ "$conditions" = clean ] || [ -n "$noise" ] || [ -d "$talkers" ] ||
    die "every recording has test units of fold $fold, so none can make babble; pass --noise FILE"
  noisy=(--noise="${noise:-$talkers}" --snr="$snr" --seed="$seed,$fold")
  compute "$(due_in test)" "$data/fold$fold/test" "$feats/noisy_fold$fold" "${noisy[@]}"
  compute "$(due_in train)" "$data/fold$fold/train" "$feats/noisy_train_fold$fold" "${noisy[@]}"
done
run_jobs compute_unit_feats
end_step
