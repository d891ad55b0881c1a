# shellcheck shell=bash disable=SC2154,SC2034 # variables are shared with the recipes
# The options of the speaker recipes.

systems="ubm fused" # Some of: ubm atnorm svm fused znorm tnorm snorm svm_nap default; or all
conditions=         # original (on LibriSpeech: same cross phone), telephone, room, noise, any codec, or all
trials=1            # Repeat with this many seeds, and average
num_enrol=8         # Utterances that each target speaker enrols on
num_gauss=          # Gaussians in paper 2's UBM; left out: 2048, or fewer on a small corpus
ubm_passes=3        # Passes of EM over all background frames, after training on a sample

option_files+=("${BASH_SOURCE[0]}")

plan_speakers() {
  plan_run --corpus="$corpus" --trials="$trials" --num-enrol="$num_enrol" --num-gauss="${num_gauss:-0}" \
    --ubm-passes="$ubm_passes"
}
