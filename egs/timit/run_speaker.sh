#!/usr/bin/env bash
# Paper 2's speaker recognition on TIMIT: 160 targets and 2048 Gaussians, or less on a part of the corpus.
# Stages: 1 prepare, 2 compress or degrade, 3 UBMs, 4 train and enrol, 5 score, 6 report.
# e.g.: egs/timit/run_speaker.sh --corpus /path/to/timit --systems "ubm atnorm svm" --conditions "original cpi_mid"
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"
. "$SPARSEKIT_ROOT/utils/speaker_options.sh"

real_speech="--corpus /path/to/timit"

read_options speaker "$@"
plan_speakers
sets=$work/data/speaker

stage 1 "Choose the background, enrolment and test utterances"
"$steps/prepare_data.sh" --demo sentences "$corpus" "$work/data/all"
"$steps/make_trials.sh" --num-enrol "$num_enrol" "$work/data/all" "$sets/original" "$work/data/trials"

stage 2 "Compress all audio for each codec, and degrade the tests for each mismatch"
"$steps/make_conditions.sh" "$plan" "$work/data/all" "$sets"

stage 3 "Train the universal background models"
"$steps/train_ubms.sh" "$plan" "$sets" "$exp/background"

stage 4 "Train on the background speakers, and enrol the targets"
"$steps/enrol_speakers.sh" "$plan" "$sets" "$exp/background" "$exp"

stage 5 "Score every test against every target"
"$steps/verify_speakers.sh" "$plan" "$sets" "$exp"

stage 6 "Report error rates and DET curves"
"$steps/report_speakers.sh" "$plan" "$sets/original" "$work/data/trials" "$exp"
