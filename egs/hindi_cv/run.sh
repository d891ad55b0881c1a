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

. "$SPARSEKIT_ROOT/utils/parse_options.sh"
start_run units "$@"
plan_units hindi
. "$SPARSEKIT_ROOT/utils/unit_outputs.sh"
[ -n "$ctm$labels" ] || claim 1 "$exp/align"

if begin_stage 1 "Prepare the consonant-vowel units" "${data_terms[@]}"; then
  prepare_utterances hindi "$work/data/utterances" --sample-rate="$sample_rate"
  # An utterance whose text is one letter with its signs (nine bytes at most) is a unit already.
  text=$work/data/utterances/text
  if [ -e "$text" ] && awk 'NF > 2 || length($2) > 9 { found = 1 } END { exit !found }' "$text"; then
    find_unit_times cv
  fi
  prepare_units --classes=all
  end_stage "${unit_dirs[@]}"
fi

. "$SPARSEKIT_ROOT/utils/unit_stages.sh"
