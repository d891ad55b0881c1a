#!/usr/bin/env bash
# Make <data>/all, with one entry a unit, and <data>/foldN/{train,test}. `sparsekit prepare-units --help` says more.
# e.g.: steps/prepare_units.sh --ctm words.ctm --classes eset data/utterances data
set -euo pipefail
. "$(dirname -- "$0")/../utils/step.sh"

ctm=        # Unit times
labels=     # Unit times as a folder of TextGrids or Audacity label files
tier=       # The TextGrid tier
classes=all # The labels to keep
widen=0     # Seconds added to each side of a timed unit
min_count=1 # Leave out rarer classes
split=auto  # auto, speakers or stratified
seed=0      # Seed of a stratified split
encoder=    # The encoder that trims whole clips
read_arguments "utterances data" "$@"

settings=("tier=$tier" "classes=$classes" "widen=$widen" "min-count=$min_count" "split=$split")
terms=("${settings[@]}" "@$utterances" "@$ctm" "@$labels" "@${encoder#default}")
[ "$split" != stratified ] || terms+=("seed=$seed")
begin_step prepare_units "${terms[@]}" ">$data/all" ">$data/fold[0-9]"{,"[0-9]","[0-9][0-9]"} || exit 0
sparsekit prepare-units "${settings[@]/#/--}" --ctm="$ctm" --labels="$labels" --seed="$seed" \
  ${encoder:+"--encoder=$encoder"} "$utterances" "$data/all"
sparsekit make-unit-folds "$data/all" "$data" >/dev/null
end_step
