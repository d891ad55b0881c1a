#!/usr/bin/env bash
# Choose the background, enrolment and test utterances, as <sets>/{background,enrol,test}, and write the trials.
# e.g.: steps/make_trials.sh data/all data/speaker/original data/trials
set -euo pipefail
. "$(dirname -- "$0")/../utils/step.sh"

num_enrol=8 # Utterances that each target speaker enrols on
read_arguments "data sets trials" "$@"

begin_step make_trials "num_enrol=$num_enrol" "@$data" \
  ">$trials" ">$sets/"{background,enrol,{test,trials}{,_same}} || exit 0
sparsekit make-speaker-trials --num-enrol="$num_enrol" "$data" "$sets"
cp "$sets/trials" "$trials"
end_step
