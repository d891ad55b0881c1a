#!/usr/bin/env bash
# See what each codec would cost on your own audio, before you compress it.
# Stages: 1 prepare, 2 compress, 3 score, 4 report.
# e.g.: egs/custom/run_codec.sh --data data/train --systems "adaptive4 adaptive8 adaptive12"
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"
data= # Your Kaldi data directory, which is never changed
real_speech="--data DIR"
. "$SPARSEKIT_ROOT/utils/codec_stages.sh"
