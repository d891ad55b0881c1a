# shellcheck shell=bash disable=SC2154 # recipe.sh, unit_options.sh and unit_outputs.sh set the variables
# Stages 2 to 6 of every unit recipe. Each system is trained and tested once for each fold and trial.

[ "$stop_stage" -ge 2 ] || exit 0
job_counts=$(sparsekit count-unit-jobs --most="$nj" "${experiment[@]}" "$work/data/all" "$exp")
read -r feature_jobs dictionary_jobs part_jobs model_jobs scoring_jobs <<<"$job_counts"

# share_out BINARY JOBS: run one step of the experiment as jobs.
share_out() {
  [ "$2" -eq 0 ] ||
    launch "${1//-/_}" "$2" sparsekit "$1" --job=JOB --num-jobs="$2" "${experiment[@]}" "$work/data/all" "$exp"
}

if begin_stage 2 "Compute features over whole recordings" "${feature_terms[@]}"; then
  rm -rf "$exp/unit_feats"
  share_out compute-unit-feats "$feature_jobs"
  end_stage "$exp/unit_feats"
fi

if begin_stage 3 "Learn dictionaries" "${model_terms[@]}"; then
  rm -rf "${model_dirs[@]}"
  mkdir -p "${model_dirs[@]}"
  share_out train-unit-dictionaries "$dictionary_jobs"
  end_stage "${model_dirs[@]}"
fi

if begin_stage 4 "Train classifiers" "${model_terms[@]}"; then
  share_out train-unit-parts "$part_jobs"
  share_out combine-unit-parts "$model_jobs"
  end_stage "${model_dirs[@]}"
fi

if begin_stage 5 "Classify the test units" "${model_terms[@]}" "conditions+=$conditions"; then
  rm -rf "${score_dirs[@]}"
  share_out score-test-units "$scoring_jobs"
  end_stage "${score_dirs[@]}"
fi

if begin_stage 6 "Score and report"; then
  sparsekit report-units --task="$task" "${experiment[@]}" "$work/data/all" "$exp"
  end_stage "$exp/results.tsv"
fi
