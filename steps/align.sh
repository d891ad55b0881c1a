#!/usr/bin/env bash
# Find the times of the words, phones or Hindi consonant-vowel units of the transcripts, in <dir>/units.ctm.
# e.g.: steps/align.sh --level word data/utterances exp/align
set -euo pipefail
. "$(dirname -- "$0")/../utils/step.sh"

level=word # word, phone or cv
lexicon=   # Pronunciations; left out: the data's own, or espeak-ng's
read_arguments "data dir" "$@"

begin_step align "level=$level" "@$lexicon" "@$data" ">$dir" || exit 0
log "No unit times were given, so the built-in aligner finds them"
[ -n "$lexicon" ] || ! [ -e "$data/lexicon.txt" ] || lexicon=$data/lexicon.txt
[ -z "$lexicon" ] || nj=1 # for a lexicon in unknown phones, one model is trained on all the speech
jobs=$(sparsekit split-data-dir --per-utt --into="$dir/split" "$data" "$nj")
launch align "$jobs" sparsekit align-data --level="$level" --lexicon="$lexicon" \
  --write-skipped="$dir/split/JOB/skipped" "$dir/split/JOB" "$dir/split/JOB/ctm"
sparsekit join-alignments "$dir/units.ctm" "$dir"/split/*
end_step
