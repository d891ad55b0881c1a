# shellcheck shell=bash disable=SC2154,SC2034 # variables are shared with the recipes
# The options of the unit recipes.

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
system_opts=                      # More settings, as `sparsekit plan-run units --help` lists them

option_files+=("${BASH_SOURCE[0]}")
times=
path_options="$path_options ctm labels lexicon noise encoder mfcc_config"

# plan_units TASK: start the run. $unit_options are what steps/prepare_units.sh takes of the options.
plan_units() {
  local name options=(--task="$1")
  for name in trials shots noise snr feats mfcc_config encoder num_states num_gaussians num_clusters sparsity gap; do
    [ -z "${!name}" ] || options+=("--$name=${!name}")
  done
  # shellcheck disable=SC2086 # system_opts holds several options
  plan_run "${options[@]}" $system_opts
  feats=$(sed -n 's/^option --feats=//p' "$plan") # with absolute paths, for a later --stage
  unit_options=(--labels "$labels" --tier "$tier" --min-count "$min_count" --split "$split" --seed "$seed"
    --encoder "$encoder")
}

# lacks_times DATA: neither an option nor the corpus gives unit times.
lacks_times() { [ -z "$ctm$labels" ] && ! [ -e "$1/labels.ctm" ]; }

# has_sentences DATA: some transcript has several words.
has_sentences() { grep -qs ' .* ' "$1/text"; }
