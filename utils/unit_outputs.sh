# shellcheck shell=bash disable=SC2154 # recipe.sh and unit_options.sh set the variables
# What the stages of a unit recipe replace. Source this after plan_units.

model_dirs=() score_dirs=()
for system in $trained; do
  model_dirs+=("$exp/$system/models")
  for condition in $conditions; do score_dirs+=("$exp/$system/$condition/class_scores"); done
done

claim 1 "$work/data/utterances" "$work/data/all"
claim 2 "$exp/unit_feats"
claim 3 "${model_dirs[@]}"
claim 5 "${score_dirs[@]}"
for term in "${data_terms[@]}" "${feature_terms[@]}"; do
  [[ $term != @* || $term == "@$work/data/all" ]] || claims+=("$term")
done
