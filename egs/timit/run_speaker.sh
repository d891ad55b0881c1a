#!/usr/bin/env bash
# Paper 2's speaker recognition on TIMIT: 160 targets and 2048 Gaussians, or less on a part of the corpus.
# Stages: 1 prepare, 2 compress or degrade, 3 UBMs, 4 train and enrol, 5 score, 6 report.
# e.g.: egs/timit/run_speaker.sh --corpus /path/to/timit --systems "ubm atnorm svm" --conditions "original cpi_mid"
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"

real_speech="--corpus /path/to/timit"

. "$SPARSEKIT_ROOT/utils/speaker_stages.sh"
