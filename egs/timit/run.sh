#!/usr/bin/env bash
# Classify the phones of TIMIT: the full corpus, its Kaggle copy or its sample.
# Stages: 1 prepare, 2 features, 3 dictionaries, 4 train, 5 classify, 6 score.
# e.g.: egs/timit/run.sh --corpus /path/to/timit --systems "mfcc pca fused"
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"
. "$SPARSEKIT_ROOT/utils/unit_options.sh"

phones=39 # The phone set that the 61 are folded into: 39 or 48
real_speech="--corpus /path/to/timit"

. "$SPARSEKIT_ROOT/utils/parse_options.sh"
start_run units "$@"
plan_units timit
. "$SPARSEKIT_ROOT/utils/unit_outputs.sh"

if begin_stage 1 "Prepare the phones of the SI and SX sentences" phones="$phones" "${data_terms[@]}"; then
  prepare_utterances phones "$work/data/utterances" --sample-rate="$sample_rate"
  prepare_units --classes="timit$phones"
  end_stage "${unit_dirs[@]}"
fi

. "$SPARSEKIT_ROOT/utils/unit_stages.sh"
