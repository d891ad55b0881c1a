#!/usr/bin/env bash
# Train the universal background models that the plan's systems need: <ubms>/CONDITION/FRONT_END/final.dubm, and for
# each further trial N the same in CONDITION.N.
# e.g.: steps/train_ubms.sh exp/stages/speaker.plan data/speaker exp/background
set -euo pipefail
. "$(dirname -- "$0")/../utils/step.sh"

read_arguments "plan sets ubms" "$@"
read_plan trained seed trials ubm_passes

# train_ubm FRONT_END SEED DATA DIR
train_ubm() {
  local dir=$4 name jobs job pass
  local update=(--relative-min-variance=0.01 --min-variance=0 --remove-low-count-gaussians=false)
  name=$1_$(basename -- "${dir%/*}")
  jobs=$(sparsekit split-data-dir --into="$dir/split" "$3" "$nj")
  launch "speaker_feats_$name" "$jobs" sparsekit compute-speaker-feats --front-end="$1" --allow-silent \
    --index="$dir/feats.JOB.scp" "$dir/split/JOB" "ark:$dir/feats.JOB.ark"
  for ((job = 1; job <= jobs; job++)); do cat "$dir/feats.$job.scp"; done >"$dir/feats.scp"
  # A share whose audio is all silent has no features, and needs no job.
  for ((job = jobs; job >= 1; job--)); do
    if ! [ -s "$dir/feats.$job.scp" ]; then
      [ "$job" -eq "$jobs" ] || mv "$dir/feats.$jobs.scp" "$dir/feats.$job.scp"
      jobs=$((jobs - 1))
    fi
  done
  # shellcheck disable=SC2046 # the options that size it
  launch "init_ubm_$name" 1 sparsekit gmm-global-init-from-feats $(planned ubm "$1") "${update[@]}" --num-iters=10 \
    --srand="$2" "scp:$dir/feats.scp" "$dir/0.dubm"
  for ((pass = 0; pass < ubm_passes; pass++)); do
    launch "acc_${name}_$pass" "$jobs" \
      sparsekit gmm-global-acc-stats "$dir/$pass.dubm" "scp:$dir/feats.JOB.scp" "$dir/JOB.acc"
    sparsekit gmm-global-sum-accs "$dir/sum" "$dir"/*.acc
    launch "update_${name}_$pass" 1 \
      sparsekit gmm-global-est "${update[@]}" "$dir/$pass.dubm" "$dir/sum" "$dir/$((pass + 1)).dubm"
  done
  rm "$dir"/*.acc "$dir/sum"
  mv "$dir/$ubm_passes.dubm" "$dir/final.dubm"
}

for condition in $trained; do
  for front_end in $(planned ubm | cut -d ' ' -f 1); do
    begin_step "train_ubm_${front_end}_$condition" "seed=$seed" "trials=$trials" "ubm_passes=$ubm_passes" \
      "size=$(planned ubm "$front_end")" "@$sets/$condition/background" \
      ">$ubms/$condition"{,".[0-9]*"}"/$front_end" || continue
    for ((trial = 1; trial <= trials; trial++)); do
      train_ubm "$front_end" $((seed + trial - 1)) "$sets/$condition/background" \
        "$ubms/$(of_trial "$condition")/$front_end"
    done
    end_step
  done
done
