#!/usr/bin/env bash
# Classify the spoken letters B C D E G P T V Z, on AN4, ISOLET or TI46.
# Stages: 1 prepare, 2 features, 3 dictionaries, 4 train, 5 classify, 6 score.
# e.g.: egs/eset/run.sh --corpus an4 --systems "mfcc pca fused"
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"
. "$SPARSEKIT_ROOT/utils/unit_options.sh"

read_options units "$@"
plan_units eset
utterances=$work/data/utterances

stage 1 "Prepare the nine letters"
"$steps/prepare_data.sh" --demo letters --sample-rate "$sample_rate" "$corpus" "$utterances"
if lacks_times "$utterances" && has_sentences "$utterances"; then
  "$steps/align.sh" --level word --lexicon "$lexicon" "$utterances" "$exp/align"
  times=$exp/align/units.ctm
fi
# Aligned words are widened, as their edges tend to cut into a letter's burst.
"$steps/prepare_units.sh" --ctm "${times:-$ctm}" --classes eset --widen 0.02 "${unit_options[@]}" \
  "$utterances" "$work/data"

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
