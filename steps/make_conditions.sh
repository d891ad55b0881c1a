#!/usr/bin/env bash
# Make <sets>/CONDITION for each of the plan's conditions. A codec has background, enrol and test, as in paper 2, and a
# mismatch has only a degraded copy of <sets>/original/test.
# e.g.: steps/make_conditions.sh exp/stages/speaker.plan data/all data/speaker
set -euo pipefail
. "$(dirname -- "$0")/../utils/step.sh"

read_arguments "plan data sets" "$@"
read_plan codecs mismatches num_enrol

for codec in $codecs; do
  dir=$sets/$codec
  begin_step "compress_$codec" "num_enrol=$num_enrol" "@$data" \
    ">$dir/"{split,audio,all,background,enrol,{test,trials}{,_same}} || continue
  jobs=$(sparsekit split-data-dir --into="$dir/split" "$data" "$nj")
  launch "compress_$codec" "$jobs" sparsekit compress-data-dir --codec="$codec" "$dir/split/JOB" "$dir/audio/JOB"
  cp -R "$data/." "$dir/all"
  sort -u -k1,1 "$dir"/audio/*/wav.scp >"$dir/all/wav.scp"
  sparsekit make-speaker-trials --num-enrol="$num_enrol" "$dir/all" "$dir"
  end_step
done

for mismatch in $mismatches; do
  begin_step "degrade_$mismatch" "@$sets/original/test" ">$sets/$mismatch/test" || continue
  launch "degrade_$mismatch" 1 \
    sparsekit degrade-data-dir --condition="$mismatch" "$sets/original/test" "$sets/$mismatch/test"
  end_step
done
