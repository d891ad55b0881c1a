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

data= # A Kaldi data directory with wav.scp and utt2spk; it is never changed
real_speech="--data /path/to/data"

. "$SPARSEKIT_ROOT/utils/speaker_stages.sh"
