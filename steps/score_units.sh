#!/usr/bin/env bash
# Score the plan's rows, and earlier ones with the same data and settings: <exp>/results.tsv and report.html, and each
# row's predictions and accuracy.
# e.g.: steps/score_units.sh exp/stages/units.plan data exp
set -euo pipefail
. "$(dirname -- "$0")/../utils/unit_step.sh"

read_arguments "plan data exp" "$@"
read_unit_plan

rows=$(rows_to_report classify_units "${settings[@]}" "noise=$noise" "snr=$snr")
begin_report units "$exp" "$rows" predictions accuracy
for row in $rows; do
  cut -d ' ' -f 1,2 "$exp/$row"/labels/trial1_* | sort >"$exp/$row/predictions"
  sparsekit score-units --mode=present "$data/all/text" "$exp/$row/predictions" >"$exp/$row/accuracy"
done
# shellcheck disable=SC2086 # several rows
sparsekit report-results "$plan" "$data/all" "$exp" $rows
end_step
