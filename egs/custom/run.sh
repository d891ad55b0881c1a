#!/usr/bin/env bash
# Classify your own units: a folder of class folders, a CSV of paths and labels, or a Kaldi data directory whose text
# holds one label an utterance. Longer recordings need timed labels.
# Stages: 1 prepare, 2 features, 3 dictionaries, 4 train, 5 classify, 6 score.
# e.g.: egs/custom/run.sh --data /path/to/train --test /path/to/test
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"
. "$SPARSEKIT_ROOT/utils/unit_options.sh"

data=   # Class folders, a CSV or TSV, or a Kaldi data directory; it is never changed
test=   # More data of any such kind to test on, in place of folds
align=  # To classify the words or phones of longer transcripts: word or phone
widen=0 # Seconds added to each side of a timed unit
real_speech="--data /path/to/data"
path_options="$path_options test"

read_options units "$@"
[[ -z $test || (-n $corpus && $split == auto) ]] || die "--test needs --data, and takes the place of --split"
plan_units none
utterances=$work/data/utterances

stage 1 "Prepare the units"
"$steps/prepare_data.sh" --demo letters --sample-rate "$sample_rate" --test "$test" "$corpus" "$utterances"
if [ -n "$align" ] && lacks_times "$utterances" && { [ "$align" != word ] || has_sentences "$utterances"; }; then
  "$steps/align.sh" --level "$align" --lexicon "$lexicon" "$utterances" "$exp/align"
  times=$exp/align/units.ctm
fi
"$steps/prepare_units.sh" --ctm "${times:-$ctm}" --widen "$widen" "${unit_options[@]}" "$utterances" "$work/data"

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
