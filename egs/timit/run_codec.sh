#!/usr/bin/env bash
# Compress TIMIT with the DRT codecs, their comparisons and Opus: Tables 1 and 2 and Figures 1 to 3 of Singh et al.
# Stages: 1 prepare, 2 compress, 3 score, 4 report.
# e.g.: egs/timit/run_codec.sh --corpus /path/to/timit --max-utts 100
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"
real_speech="--corpus /path/to/timit"
. "$SPARSEKIT_ROOT/utils/codec_stages.sh"
