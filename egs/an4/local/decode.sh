#!/usr/bin/env bash
# Decodes with the word loop, as Kaldi's utils/mkgraph.sh and steps/decode.sh or decode_fmllr.sh do, at their default
# scales and beams. Writes the best words at each language weight to <model-dir>/decode/WEIGHT.txt. It never reads
# the transcripts.
set -euo pipefail

if [ $# -ne 3 ]; then
  echo "Usage: $0 <data-dir> <lang-dir> <model-dir>" >&2
  exit 1
fi
data=$1 lang=$2 dir=$3
out=$dir/decode
mkdir -p "$out"

compile-graph --read-disambig-syms="$lang/disambig.int" --transition-scale=1.0 --self-loop-scale=0.1 \
  "$dir/tree" "$dir/final.mdl" "$lang/L_disambig.fst" "$lang/G.fst" "$out/HCLG.fst"
scale=0.083333 model=$dir/final.mdl feats=ark:$out/feats lattices=ark:$out/lattices
search=(gmm-latgen-faster --acoustic-scale="$scale" --lattice-beam=6 --allow-partial=true)
if [ -f "$dir/final.mat" ]; then
  "$(dirname -- "$0")/model_feats.sh" spliced "$data" ark:- | transform-feats "$dir/final.mat" ark:- "$feats"
else
  "$(dirname -- "$0")/model_feats.sh" deltas "$data" "$feats"
fi

# adapt MODEL: transform each speaker's features towards the words in the lattices, which MODEL scored.
adapt() {
  lattice-to-post --acoustic-scale=$scale "$lattices" ark:- | weight-silence-post 0.01 1 "$1" ark:- ark:- |
    gmm-post-to-gpost "$1" "$feats" ark:- ark:- |
    gmm-est-fmllr-gpost --spk2utt="ark:$data/spk2utt" "$model" "$feats" ark,s,cs:- "ark:$out/fmllr"
  transform-feats --utt2spk="ark:$data/utt2spk" "ark:$out/fmllr" "$feats" "ark:$out/adapted"
  mv "$out/adapted" "$out/feats"
}

if [ -f "$dir/final.alimdl" ]; then
  "${search[@]}" --beam=10 --max-active=2000 "$dir/final.alimdl" "$out/HCLG.fst" "$feats" "$lattices"
  adapt "$dir/final.alimdl"
  "${search[@]}" --beam=13 --max-active=7000 --determinize-lattice=false \
    "$model" "$out/HCLG.fst" "$feats" "ark:$out/state_lattices"
  lattice-determinize-pruned --acoustic-scale=$scale --beam=4 "ark:$out/state_lattices" "$lattices"
  adapt "$model"
  gmm-rescore-lattice "$model" "ark:$out/state_lattices" "$feats" ark:- |
    lattice-determinize-pruned --acoustic-scale=$scale --beam=6 ark:- "$lattices"
else
  "${search[@]}" --beam=13 --max-active=7000 "$model" "$out/HCLG.fst" "$feats" "$lattices"
fi
rm -f "$out/feats" "$out/state_lattices"

# An utterance that got no lattice gets no words, so that its words count as errors.
for weight in 5 6 7 8 10 12 14 17 20 24 28 34 40 48 56; do
  lattice-best-path --lm-scale=$weight "$lattices" ark,t:- |
    awk 'FNR == 1 { file++ }
      file == 1 { word[$2] = $1 }
      file == 2 { for (i = 2; i <= NF; i++) heard[$1] = heard[$1] " " word[$i] }
      file == 3 { print $1 heard[$1] }' "$lang/words.txt" - "$data/utt2spk" >"$out/$weight.txt"
done
