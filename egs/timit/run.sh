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

read_options units "$@"
plan_units timit

stage 1 "Prepare the phones of the SI and SX sentences"
"$steps/prepare_data.sh" --demo phones --sample-rate "$sample_rate" "$corpus" "$work/data/utterances"
"$steps/prepare_units.sh" --ctm "$ctm" --classes "timit$phones" "${unit_options[@]}" \
  "$work/data/utterances" "$work/data"

stage 2 "Compute features over whole recordings"
"$steps/make_unit_feats.sh" "$plan" "$work/data" "$exp/unit_feats"

stage 3 "Learn dictionaries"
"$steps/train_dictionaries.sh" "$plan" "$work/data" "$exp/unit_feats" "$exp/unit_parts"

stage 4 "Train classifiers"
"$steps/train_units.sh" "$plan" "$work/data" "$exp/unit_feats" "$exp/unit_parts" "$exp"

stage 5 "Classify the test units"
"$steps/classify_units.sh" "$plan" "$work/data" "$exp/unit_feats" "$exp"

stage 6 "Score and report"
"$steps/score_units.sh" "$plan" "$work/data" "$exp"
