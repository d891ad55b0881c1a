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

. "$SPARSEKIT_ROOT/utils/parse_options.sh"
start_run units "$@"
plan_units none
if [ -n "$test" ]; then
  [ -e "$test" ] || die "there is no $test; check the path"
  [ -n "$corpus" ] && [ "$split" = auto ] || die "--test needs --data, and takes the place of --split"
  test=$(absolute "$test")
fi
data_terms+=(test="$test" "@$test")
. "$SPARSEKIT_ROOT/utils/unit_outputs.sh"
[ -z "$align" ] || [ -n "$ctm$labels" ] || claim 1 "$exp/align"

if begin_stage 1 "Prepare the units" align="$align" widen="$widen" "${data_terms[@]}"; then
  prepare_utterances letters "$work/data/utterances" --sample-rate="$sample_rate" --test="$test"
  [ -z "$align" ] || find_unit_times "$align"
  prepare_units --widen="$widen"
  end_stage "${unit_dirs[@]}"
fi

. "$SPARSEKIT_ROOT/utils/unit_stages.sh"
