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
. "$SPARSEKIT_ROOT/utils/parse_options.sh"
start_run units "$@"
plan_units eset
. "$SPARSEKIT_ROOT/utils/unit_outputs.sh"
[ -n "$ctm$labels" ] || claim 1 "$exp/align"

if begin_stage 1 "Prepare the nine letters" "${data_terms[@]}"; then
  prepare_utterances letters "$work/data/utterances" --sample-rate="$sample_rate"
  find_unit_times word
  # Aligned words are widened, as their edges tend to cut into a letter's burst.
  prepare_units --classes=eset --widen=0.02
  end_stage "${unit_dirs[@]}"
fi

. "$SPARSEKIT_ROOT/utils/unit_stages.sh"
