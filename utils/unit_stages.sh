# shellcheck shell=bash disable=SC2154 # recipe.sh and unit_options.sh set the variables
# Stages 2 to 6 of every unit recipe. Each system is trained and tested once for each fold and trial.
# Every command is written to its job's log, from where it can be copied, changed and run by hand.

[ "$stop_stage" -ge 2 ] || exit 0
units=$work/data/all
folds=$(awk '$2 > 0 { print $2 }' "$units/utt2fold" | sort -nu)
runs=$(for training in $trainings; do
  for trial in $(seq "$trials"); do for fold in $folds; do echo "$training,$trial,$fold"; done; done
done)
# With more jobs than models, several jobs share each model.
shares=$((nj / $(wc -l <<<"$runs")))
shares=$((shares > 1 ? shares : 1))

# use_run TRAINING,TRIAL,FOLD: set the paths and the training options of one run.
use_run() {
  IFS=, read -r training trial fold <<<"$1"
  train=$work/data/fold$fold/train test=$work/data/fold$fold/test
  parts=$exp/unit_parts/$training/trial${trial}_fold$fold
  model=fold$fold/model.npz
  options=(--seed="$seed,$trial,$fold" "${settings[@]}" ${shots:+"--shots=$shots"} --feats-dir="$exp/unit_feats/clean")
  [ "$training" = clean ] || options+=(--noisy-feats-dir="$exp/unit_feats/noisy_fold$fold")
  # Only the first clean model is meant for new audio, so the others need not hold the encoder that trims it.
  [ "$training,$trial" = clean,1 ] || model=fold$fold/${training}_trial$trial.npz options+=(--trim=false)
}

if begin_stage 2 "Compute features over whole recordings" "${feature_terms[@]}"; then
  rm -rf "$exp/unit_feats"
  jobs=$(wc -l <"$units/wav.scp")
  jobs=$((jobs < nj ? jobs : nj))
  for job in $(seq "$jobs"); do
    add_job sparsekit compute-unit-feats --systems="$systems" "${settings[@]}" --job="$job" --num-jobs="$jobs" \
      "$units" "$exp/unit_feats/clean"
  done
  for fold in $folds; do
    [ "$conditions" != clean ] || break
    talkers=$work/data/fold$fold/talkers heard=$work/data/fold$fold/test
    [ "$trainings" = clean ] || heard=$units
    [ -n "$noise" ] || [ -d "$talkers" ] ||
      die "every recording has test units of fold $fold, so none can make babble; pass --noise FILE"
    for job in $(seq "$jobs"); do
      add_job sparsekit compute-unit-feats --systems="$systems" "${settings[@]}" --job="$job" --num-jobs="$jobs" \
        --noise="${noise:-$talkers}" ${snr:+"--snr=$snr"} --seed="$seed,$fold" "$heard" "$exp/unit_feats/noisy_fold$fold"
    done
  done
  run_jobs compute_unit_feats
  end_stage "$exp/unit_feats"
fi

if begin_stage 3 "Learn dictionaries" "${model_terms[@]}"; then
  rm -rf "$exp/unit_parts"
  mkdir "$exp/unit_parts"
  for run in ${with_front_ends:+$runs}; do
    use_run "$run"
    for job in $(seq "$shares"); do
      add_job sparsekit train-unit-dictionaries --systems="$with_front_ends" "${options[@]}" \
        --job="$job" --num-jobs="$shares" "$train" "$parts"
    done
  done
  run_jobs train_unit_dictionaries
  end_stage "$exp/unit_parts"
fi

if begin_stage 4 "Train classifiers" "${model_terms[@]}"; then
  for system in $systems; do rm -rf "$exp/$system"/fold[0-9]*; done
  find "$exp/unit_parts" \( -name final.npz -o -name 'part.*.npz' \) -exec rm {} +
  for run in $runs; do
    [ "$shares" -gt 1 ] || break
    use_run "$run"
    for job in $(seq "$shares"); do
      add_job sparsekit train-unit-parts --systems="$systems" "${options[@]}" --job="$job" --num-jobs="$shares" \
        "$train" "$parts"
    done
  done
  run_jobs train_unit_parts
  models=()
  for system in $systems; do
    for run in $runs; do
      use_run "$run"
      # Accuracy is a forced choice, which needs neither calibration nor <unknown>.
      add_job sparsekit train-unit-model --system="$system" --calibrate=false --unknown=false "${options[@]}" \
        --parts-dir="$parts" "$train" "$exp/$system/$model"
      models+=("$exp/$system/$model")
    done
  done
  run_jobs train_unit_model
  find "$exp/unit_parts" -name 'part.*.npz' -exec rm {} + # summed statistics are large
  end_stage "${models[@]}"
fi

if begin_stage 5 "Classify the test units" "${model_terms[@]}" "conditions+=$conditions"; then
  rm -rf "${label_dirs[@]}"
  for system in $systems; do
    for condition in $conditions; do
      for run in $runs; do
        use_run "$run"
        case $condition,$training in
          clean,clean) heard=clean ;;
          babble,clean | babble_multi,multi) heard=noisy_fold$fold ;;
          *) continue ;;
        esac
        for job in $(seq "$shares"); do
          dir=$exp/$system/$condition name=trial${trial}_fold$fold.$job
          add_job sparsekit classify-units --feats-dir="$exp/unit_feats/$heard" --job="$job" --num-jobs="$shares" \
            --write-probabilities="ark:$dir/class_scores/$name.ark" "$exp/$system/$model" "$test" "$dir/labels/$name"
        done
      done
    done
  done
  run_jobs classify_units
  end_stage "${label_dirs[@]}"
fi

if begin_stage 6 "Score and report"; then
  for system in $systems; do
    for condition in $conditions; do
      dir=$exp/$system/$condition
      cut -d ' ' -f 1,2 "$dir"/labels/trial1_* | sort >"$dir/predictions"
      sparsekit score-units --mode=present "$units/text" "$dir/predictions" >"$dir/accuracy"
    done
  done
  sparsekit report-units --task="$task" --systems="$systems" --conditions="$conditions" --trials="$trials" \
    ${shots:+"--shots=$shots"} --noise="$noise" ${snr:+"--snr=$snr"} "$units" "$exp"
  end_stage "$exp/results.tsv"
fi
