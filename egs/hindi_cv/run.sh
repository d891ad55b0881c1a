#!/usr/bin/env bash
# Classify Hindi consonant-vowel units, on Common Voice or on a data directory with Devanagari text or timed labels.
# Stages: 1 prepare, 2 features, 3 dictionaries, 4 train, 5 classify, 6 score.
# e.g.: egs/hindi_cv/run.sh --corpus /path/to/cv-corpus/hi --min-count 15
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"
. "$SPARSEKIT_ROOT/utils/unit_options.sh"

data= # A Kaldi data directory, in place of --corpus
min_count=50
real_speech="--corpus /path/to/cv-corpus/hi"

read_options units "$@"
plan_units hindi
utterances=$work/data/utterances

stage 1 "Prepare the consonant-vowel units"
"$steps/prepare_data.sh" --demo hindi --sample-rate "$sample_rate" "$corpus" "$utterances"
# An utterance whose text is one letter with its signs (nine bytes at most) is a unit already.
if lacks_times "$utterances" && grep -Eqs '^[^ ]+ (.* .*|.{10})' "$utterances/text"; then
  "$steps/align.sh" --level cv --lexicon "$lexicon" "$utterances" "$exp/align"
  times=$exp/align/units.ctm
fi
"$steps/prepare_units.sh" --ctm "${times:-$ctm}" "${unit_options[@]}" "$utterances" "$work/data"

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
