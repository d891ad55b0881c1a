#!/usr/bin/env bash
# Measure the plan's rows, and earlier ones with the same data and settings: <exp>/results.tsv and report.html.
# e.g.: steps/report_speakers.sh exp/stages/speaker.plan data/speaker/original data/trials exp
set -euo pipefail
. "$(dirname -- "$0")/../utils/step.sh"

read_arguments "plan sets trials_file exp" "$@"
read_plan seed trials num_gauss ubm_passes

rows=$(rows_to_report verify_speakers "seed=$seed" "trials=$trials" "num_gauss=$num_gauss" "ubm_passes=$ubm_passes")
begin_report speaker "$exp" "$rows"
# shellcheck disable=SC2086 # several rows
sparsekit report-results --speaker-trials="$trials_file" "$plan" "$sets" "$exp" $rows
end_step
