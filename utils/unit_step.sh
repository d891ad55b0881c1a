# shellcheck shell=bash disable=SC2154,SC2034 # variables are shared with the steps
# What the steps of the unit recipes share. Each system is trained and tested once for each fold and trial.
# Every command is written to its job's log, from where it can be copied, changed and run by hand.

# shellcheck source=utils/step.sh
. "$(dirname -- "${BASH_SOURCE[0]}")/step.sh"

# read_unit_plan: set $options for the binaries, $settings for the stamps, $folds, and $runs, each TRIAL,FOLD.
read_unit_plan() {
  local line trial fold
  read_plan systems conditions trainings seed trials shots noise snr
  options=() settings=("seed=$seed" "trials=$trials" "shots=$shots") runs=
  while read -r line; do options+=("$line"); done < <(planned option)
  while read -r line; do settings+=("$line"); done < <(planned setting)
  folds=$(awk '$2 > 0 { print $2 }' "$data/all/utt2fold" | sort -nu)
  for ((trial = 1; trial <= trials; trial++)); do for fold in $folds; do runs="$runs $trial,$fold"; done; done
  # With more jobs than models, several jobs share each model.
  shares=$((nj / $(wc -w <<<"$runs") / $(wc -w <<<"$trainings")))
  shares=$((shares > 1 ? shares : 1))
}

# due_in TRAINING: the systems whose row SYSTEM/TRAINING is due.
due_in() { tr ' ' '\n' <<<"$due" | sed -n "s|/$1\$||p" | paste -s -d ' ' -; }

# feature_terms SYSTEM TRAINING: set $terms to the features that it trains on.
feature_terms() {
  local stream
  terms=()
  for stream in $(planned streams_of "$1"); do
    terms+=("@$feats/clean/$stream.*")
    [ "$2" = clean ] || terms+=("@$feats/noisy_train_fold*/$stream.*")
  done
}

# add_part_jobs BINARY: queue the binary for the due systems of each training and run, shared among $shares jobs.
add_part_jobs() {
  local training chosen run job
  for training in $trainings; do
    chosen=$(due_in "$training")
    for run in ${chosen:+$runs}; do
      use_run "$training" "$run"
      for ((job = 1; job <= shares; job++)); do
        add_job sparsekit "$1" --systems="$chosen" "${training_options[@]}" \
          --job="$job" --num-jobs="$shares" "$data/fold$fold/train" "$parts/$training/trial${trial}_fold$fold"
      done
    done
  done
}

# model_file TRAINING TRIAL: the first clean model is the one that is meant for new audio.
model_file() { if [ "$1,$2" = clean,1 ]; then echo model.npz; else echo "$1_trial$2.npz"; fi; }

# use_run TRAINING TRIAL,FOLD: set $trial, $fold, and the $training_options.
use_run() {
  trial=${2%,*} fold=${2#*,}
  training_options=(--seed="$seed,$trial,$fold" ${options[@]+"${options[@]}"} --feats-dir="$feats/clean")
  [ "$shots" -eq 0 ] || training_options+=(--shots="$shots")
  [ "$1" = clean ] || training_options+=(--noisy-feats-dir="$feats/noisy_train_fold$fold")
  # Only a model for new audio has to hold the encoder that trims it.
  [ "$1,$trial" = clean,1 ] || training_options+=(--trim=false)
}
