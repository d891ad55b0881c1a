#!/usr/bin/env bash
# Join the scores of the plan's rows, and of earlier ones with the same data: <exp>/results.tsv and report.html.
# e.g.: steps/report_codecs.sh exp/stages/codec.plan exp/codec/split exp
set -euo pipefail
. "$(dirname -- "$0")/../utils/step.sh"

read_arguments "plan split exp" "$@"
read_plan seed max_utts

rows=$(rows_to_report score_codecs "seed=$seed" "max_utts=$max_utts")
begin_report codec "$exp" "$rows" ratio mse snr pesq stoi
# shellcheck disable=SC2086 # several rows
sparsekit report-results "$plan" "$split" "$exp" $rows
end_step
