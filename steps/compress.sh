#!/usr/bin/env bash
# Compress the data with each of the plan's codecs, as <exp>/SYSTEM/CONDITION/data.JOB. The parts of the data are left
# in <dir>/split, and uncoded noisy audio is the system `original`.
# e.g.: steps/compress.sh exp/stages/codec.plan data/all exp/codec exp
set -euo pipefail
. "$(dirname -- "$0")/../utils/step.sh"

read_arguments "plan data dir exp" "$@"
read_plan seed max_utts

if begin_step split_data "max_utts=$max_utts" "@$data" ">$dir/"{subset,split}; then
  chosen=$data
  if [ "$max_utts" -gt 0 ] && [ "$max_utts" -lt "$(grep -c '' "$data/utt2spk")" ]; then
    sparsekit subset-data-dir "$data" "$max_utts" "$dir/subset"
    chosen=$dir/subset
  fi
  sparsekit split-data-dir --into="$dir/split" "$chosen" "$nj" >/dev/null
  end_step
fi
parts=("$dir/split"/*)

for row in $(planned rows); do add_row "$row" ">$exp/$row/data.[0-9]*"; done
begin_step compress "seed=$seed" "max_utts=$max_utts" "parts=${#parts[@]}" "@$data" || exit 0

for row in $due; do
  system=${row%/*} condition=${row#*/} audio=$dir/split/JOB
  if [ "$system" = original ]; then
    launch "noise_$condition" ${#parts[@]} \
      sparsekit add-white-noise --snr="${condition#white}" --seed="$seed" "$audio" "$exp/$row/data.JOB"
  else
    log "  $system, $condition"
    [ "$condition" = clean ] || audio=$exp/original/$condition/data.JOB
    launch "compress_${system}_$condition" ${#parts[@]} \
      sparsekit compress-data-dir --codec="$system" "$audio" "$exp/$row/data.JOB"
  fi
done
end_step
