#!/usr/bin/env bash
# Compress TIMIT with the DRT codecs, their comparisons and Opus: Tables 1 and 2 and Figures 1 to 3 of Singh et al.
# Stages: 1 prepare, 2 compress, 3 score, 4 report.
# e.g.: egs/timit/run_codec.sh --corpus /path/to/timit --max-utts 100
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"
. "$SPARSEKIT_ROOT/utils/codec_options.sh"

real_speech="--corpus /path/to/timit"

read_options codec "$@"
plan_run --max-utts="$max_utts"

stage 1 "Prepare the audio"
"$steps/prepare_data.sh" --demo phones "$corpus" "$work/data/all"

stage 2 "Compress it"
"$steps/compress.sh" "$plan" "$work/data/all" "$exp/codec" "$exp"

stage 3 "Decode it and score it against the clean audio"
"$steps/score_codecs.sh" "$plan" "$work/data/all" "$exp/codec/split" "$exp"

stage 4 "Report"
"$steps/report_codecs.sh" "$plan" "$exp/codec/split" "$exp"
