# shellcheck shell=bash disable=SC2154,SC2034,SC2120 # variables are shared with the recipes
# The options of the unit recipes, and the steps of their first stage.

systems=                          # Rows to compute, or all; left out: "mfcc fused"
conditions=                       # From clean, babble and babble_multi, or all; left out: clean
trials=1                          # Times to train, each with its own seed; paper 1 averages 10
ctm=                              # Unit times; left out: the corpus's own, or else the built-in aligner's
labels=                           # Unit times as a folder of TextGrids or Audacity label files
tier=                             # The TextGrid tier, if there are several
lexicon=                          # Pronunciations for the aligner; left out: the corpus's own, or espeak-ng's
min_count=1                       # Leave out rarer classes
split=auto                        # auto (the data's own split or utt2fold, or else speakers), speakers or stratified
sample_rate=0                     # Rate to work at; 0 takes the commonest one, and at most 16000
feats=                            # Your own features as more rows: NAME=feats.scp[:FRAME_SHIFT]
noise=                            # Audio file of noise; left out: babble mixed from training speakers
snr=                              # Ratio of speech to noise in the noisy conditions, in dB; left out: 0
shots=                            # Train on only this many units of each class
encoder=                          # An encoder of your own, from egs/pretrain
num_states=                       # States of a class's HMM; `sparsekit train-unit-model --help` gives the defaults
num_gaussians=                    # Gaussians of a state
num_clusters=                     # Paper 1's clusters for each class
sparsity=                         # Paper 1's non-zeros in a code
gap=                              # Paper 1's least gap between a frame's two best cluster posteriors
mfcc_config=$recipe/conf/mfcc.conf # Options of the MFCC front end
system_opts=                      # More settings, as `sparsekit plan-units --help` lists them

option_files+=("${BASH_SOURCE[0]}")

# plan_units TASK: check the options before any work, and note what each stage depends on.
plan_units() {
  local plan name value
  task=$1
  for value in "$ctm" "$labels" "$lexicon" "$noise"; do
    [ -z "$value" ] || [ -e "$value" ] || die "there is no $value; check the path"
  done
  ctm=$(absolute "$ctm") labels=$(absolute "$labels") lexicon=$(absolute "$lexicon") noise=$(absolute "$noise")
  [[ $trials =~ ^[1-9][0-9]*$ ]] || die "--trials takes a whole number from 1, not '$trials'"
  [[ $shots =~ ^[0-9]*$ ]] || die "--shots takes a whole number, not '$shots'"
  [[ $snr =~ ^([-+]?[0-9]*\.?[0-9]+)?$ ]] || die "--snr takes a number of decibels, not '$snr'"
  # shellcheck disable=SC2206 # system_opts holds several options
  settings=(--mfcc-config="$mfcc_config" $system_opts)
  for name in feats encoder num_states num_gaussians num_clusters sparsity gap; do
    [ -z "${!name}" ] || settings=("--${name//_/-}=${!name}" "${settings[@]}")
  done
  plan=$(sparsekit plan-units --systems="$systems" --conditions="$conditions" "${settings[@]}")

  data_terms=(recipe="$task" folds=data/foldN "${corpus_terms[@]}" ctm="$ctm" labels="$labels" tier="$tier" lexicon="$lexicon"
    min-count="$min_count" split="$split" sample-rate="$sample_rate" "@$ctm" "@$labels" "@$lexicon")
  [ "$split" != stratified ] || data_terms+=(seed="$seed")
  feature_terms=("@$work/data/all" "@$mfcc_config")
  model_terms=(seed="$seed" shots="$shots" "trials+=$(seq -s ' ' "$trials")")
  while read -r name value; do
    case $name in
      systems) systems=$value && model_terms+=("systems+=$value") ;;
      conditions) conditions=$value ;;
      with_front_ends) with_front_ends=$value ;;
      trainings) trainings=$value && model_terms+=("trainings+=$value") ;;
      features) feature_terms+=("features+=$value") ;;
      script) feature_terms+=("@$value" feats="$feats") ;;
      setting) model_terms+=("$value") ;;
    esac
  done <<<"$plan"
  if [ "$conditions" != clean ]; then
    value="test"
    [ "$trainings" = clean ] || value="test train"
    feature_terms+=(noise="$noise" snr="$snr" seed="$seed" "@$noise" "noisy sides+=$value")
  fi
}

# find_unit_times LEVEL: align the transcripts, unless there are times already or each utterance is the one word.
find_unit_times() {
  local utterances=$work/data/utterances dir=$exp/align jobs options
  [ -z "$ctm$labels" ] && ! [ -e "$utterances/labels.ctm" ] || return 0
  [ "$1" != word ] || awk 'NF > 2 { found = 1 } END { exit !found }' "$utterances/text" || return 0
  log "No unit times were given, so the built-in aligner finds them"
  ctm=$dir/units.ctm options=(--level="$1" --lexicon="$lexicon")
  [ -n "$lexicon" ] || ! [ -e "$utterances/lexicon.txt" ] || options+=(--lexicon="$utterances/lexicon.txt")
  rm -rf "$dir"
  launch train_aligner 1 sparsekit train-aligner "${options[@]}" "$utterances" "$dir/aligner.npz"
  jobs=$(sparsekit split-data-dir --per-utt --into="$dir/split" "$utterances" "$nj")
  launch align "$jobs" sparsekit align-data "${options[@]}" --model="$dir/aligner.npz" \
    --write-skipped="$dir/split/JOB/skipped" "$dir/split/JOB" "$dir/split/JOB/ctm"
  sparsekit join-alignments "$ctm" "$dir"/split/*
}

# prepare_units [OPTION]...: make data/all, with one entry a unit, and data/foldN/{train,test}.
prepare_units() {
  local fold
  sparsekit prepare-units --ctm="$ctm" --labels="$labels" --tier="$tier" --min-count="$min_count" --split="$split" \
    --seed="$seed" ${encoder:+"--encoder=$encoder"} "$@" "$work/data/utterances" "$work/data/all"
  folds=$(sparsekit make-unit-folds "$work/data/all" "$work/data")
  unit_dirs=("$work/data/all")
  for fold in $folds; do unit_dirs+=("$work/data/fold$fold"); done
}
