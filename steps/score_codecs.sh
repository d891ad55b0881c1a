#!/usr/bin/env bash
# Decode each compressed copy and score it against the clean parts in <split>. Noisy audio is scored against the clean
# audio too: that tests the paper's claim that its codec enhances speech.
# e.g.: steps/score_codecs.sh exp/stages/codec.plan data/all exp/codec/split exp
set -euo pipefail
. "$(dirname -- "$0")/../utils/step.sh"

read_arguments "plan data split exp" "$@"
read_plan seed max_utts

for row in $(planned rows); do
  add_row "$row" "@$exp/$row/data.[0-9]*" ">$exp/$row/"{ratio,mse,snr,pesq,stoi}".[0-9]*"
done
begin_step score_codecs "seed=$seed" "max_utts=$max_utts" "@$data" || exit 0

parts=("$split"/*) dirs=()
for row in $due; do dirs+=("$exp/$row"); done
launch score_codecs ${#parts[@]} sparsekit score-codecs --job=JOB "$split/JOB" "${dirs[@]}"
end_step
