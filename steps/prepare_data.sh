#!/usr/bin/env bash
# Read a corpus into a data directory with one entry an utterance. An empty name makes the synthetic demo, and an4
# downloads AN4.
# e.g.: steps/prepare_data.sh /path/to/timit data/utterances
set -euo pipefail
. "$(dirname -- "$0")/../utils/step.sh"

demo=letters  # What the demo says, as `sparsekit make-demo-corpus --help` lists
sample_rate=0 # Rate to work at; 0 takes the commonest one, and at most 16000
test=         # More data, to test on
read_arguments "corpus data" "$@"

case $corpus in
  "") source=$work/data/demo_$demo terms=(corpus=demo ">$source") ;;
  an4) source=$work/downloads/an4 terms=(corpus=an4) ;;
  *) source=$corpus terms=("corpus=$corpus" "@$corpus") ;;
esac
begin_step prepare_data "${terms[@]}" "demo=$demo" "sample-rate=$sample_rate" "test=$test" "@$test" ">$data" || exit 0
if [ -z "$corpus" ]; then
  log "No corpus was given, so this is the demo on SYNTHETIC speech"
  sparsekit make-demo-corpus --kind="$demo" "$source"
elif [ "$corpus" = an4 ]; then
  sparsekit download-an4 "$source"
fi
sparsekit prepare-data --sample-rate="$sample_rate" --test="$test" "$source" "$data"
end_step
