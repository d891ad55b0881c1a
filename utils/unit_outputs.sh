# shellcheck shell=bash disable=SC2154 # recipe.sh and unit_options.sh set the variables
# What the stages of a unit recipe replace. Source this after plan_units.

label_dirs=()
for system in $systems; do
  claim 4 "$exp/$system"/fold[0-9]*
  claim 0 "$exp/$system" # the folds are not known yet; what appears here is the run's
  for condition in $conditions; do
    label_dirs+=("$exp/$system/$condition"/{labels,class_scores})
    run_results+=("$exp/$system/$condition"/{predictions,accuracy})
  done
done

claim 1 "$work/data/utterances" "$work/data/all" "$work"/data/fold{1..5}
claim 2 "$exp/unit_feats"
claim 3 "$exp/unit_parts"
claim 4 "$exp/unit_parts"
claim 5 "${label_dirs[@]}"
for term in "${data_terms[@]}" "${feature_terms[@]}"; do
  [[ $term != @* || $term == "@$work/data/all" ]] || claims+=("$term")
done
