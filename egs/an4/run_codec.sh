#!/usr/bin/env bash
# Compress AN4 with the DRT codecs, their comparisons and Opus, and measure the cost in quality.
# Stages: 1 prepare, 2 compress, 3 score, 4 report.
# e.g.: egs/an4/run_codec.sh --corpus an4 --systems "cpi_mid adaptive8 opus8"
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"
. "$SPARSEKIT_ROOT/utils/codec_stages.sh"
