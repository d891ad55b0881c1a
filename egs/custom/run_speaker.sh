#!/usr/bin/env bash
# Recognise the speakers of your own Kaldi data directory: every second one is a target.
# With --corpus /path/to/LibriSpeech/dev-clean, it tests across recording sessions.
# Stages: 1 prepare, 2 compress or degrade, 3 UBMs, 4 train and enrol, 5 score, 6 report.
# e.g.: egs/custom/run_speaker.sh --data /path/to/data --num-enrol 4
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"
. "$SPARSEKIT_ROOT/utils/speaker_options.sh"

data= # A Kaldi data directory with wav.scp and utt2spk; it is never changed
real_speech="--data /path/to/data"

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
