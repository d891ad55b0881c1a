#!/usr/bin/env bash
# Recognise AN4's speakers, before and after compression: 42 are background and 42 are targets.
# Stages: 1 prepare, 2 compress or degrade, 3 UBMs, 4 train and enrol, 5 score, 6 report.
# e.g.: egs/an4/run_speaker.sh --corpus an4 --systems "ubm atnorm svm fused" --conditions "original adaptive4"
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"

. "$SPARSEKIT_ROOT/utils/speaker_stages.sh"
