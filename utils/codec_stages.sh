# shellcheck shell=bash
# shellcheck disable=SC2154 # the recipe and utils/recipe.sh set the options
# The codec experiment, which each run_codec.sh sources after utils/recipe.sh, with its arguments still unread.

systems=all      # Codecs, as `sparsekit list-codecs` names them; adaptive and opus take any ratio, as in adaptive12
conditions=clean # clean, or whiteN for white noise at N dB before coding; all is "clean white10 white0"
max_utts=0       # Use only this many utterances, evenly spread (the paper took 100); 0 uses all

option_files+=("${BASH_SOURCE[0]}")
. "$SPARSEKIT_ROOT/utils/parse_options.sh"

systems=$(sparsekit list-codecs "$systems") || exit 1
[ "$conditions" != all ] || conditions="clean white10 white0"
known='(clean|white-?[0-9]{1,2})'
[[ $conditions =~ ^\ *$known(\ +$known)*\ *$ ]] || die "--conditions takes clean, all or whiteN, not '$conditions'"
conditions=$(tr ' ' '\n' <<<"$conditions" | awk 'NF && !seen[$0]++' | paste -s -d ' ' -)
[[ $max_utts =~ ^(0|[1-9][0-9]*)$ ]] || die "--max-utts takes a whole number, not '$max_utts'"
start_run codec "$@"

split=$exp/codec/split
rows=() # a folder for each system and condition; the uncoded noisy audio is the system `original`
for condition in $conditions; do
  [ "$condition" = clean ] || rows+=("$exp/original/$condition")
  for system in $systems; do rows+=("$exp/$system/$condition"); done
done
row_terms=("systems+=$systems" "conditions+=$conditions")
claim 1 "$work/data/all"
claim 2 "$exp/codec" "${rows[@]}"

if begin_stage 1 "Prepare the audio" "${corpus_terms[@]}"; then
  prepare_utterances phones "$work/data/all"
  end_stage "$work/data/all"
fi

if begin_stage 2 "Compress it" "@$work/data/all" "seed=$seed" "max_utts=$max_utts" "${row_terms[@]}"; then
  rm -rf "$exp/codec" "${rows[@]}"
  chosen=$work/data/all
  if [ "$max_utts" -gt 0 ] && [ "$max_utts" -lt "$(grep -c '' "$chosen/utt2spk")" ]; then
    sparsekit subset-data-dir "$chosen" "$max_utts" "$exp/codec/subset"
    chosen=$exp/codec/subset
  fi
  jobs=$(sparsekit split-data-dir --into="$split" "$chosen" "$nj")
  for condition in $conditions; do
    audio=$split/JOB
    if [ "$condition" != clean ]; then
      audio=$exp/original/$condition/data.JOB
      launch "noise_$condition" "$jobs" \
        sparsekit add-white-noise --snr="${condition#white}" --seed="$seed" "$split/JOB" "$audio"
    fi
    for system in $systems; do
      log "  $system, $condition"
      launch "compress_${system}_$condition" "$jobs" \
        sparsekit compress-data-dir --codec="$system" "$audio" "$exp/$system/$condition/data.JOB"
    done
  done
  end_stage "$split"
fi

# Noisy audio is scored against the clean audio too: that tests the paper's claim that its codec enhances speech.
if begin_stage 3 "Decode it and score it against the clean audio" "${row_terms[@]}"; then
  parts=("$split"/*)
  launch score_codecs "${#parts[@]}" sparsekit score-codecs --job=JOB "$split/JOB" "${rows[@]}"
  end_stage
fi

if begin_stage 4 "Report"; then
  sparsekit report-codecs --seed="$seed" "$split" "$exp" "${rows[@]}"
  end_stage
fi
