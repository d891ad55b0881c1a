#!/usr/bin/env bash
# Decodes with the word loop, as Kaldi's utils/mkgraph.sh and steps/decode.sh do, and writes the best words at each
# language weight to <model-dir>/decode/WEIGHT.txt. It never reads the transcripts.
set -euo pipefail

if [ $# -ne 3 ]; then
  echo "Usage: $0 <data-dir> <lang-dir> <model-dir>" >&2
  exit 1
fi
data=$1 lang=$2 dir=$3
out=$dir/decode
rm -rf "$out"
mkdir "$out"

compile-graph --read-disambig-syms="$lang/disambig.int" --transition-scale=1.0 --self-loop-scale=0.1 \
  "$dir/tree" "$dir/final.mdl" "$lang/L_disambig.fst" "$lang/G.fst" "$out/HCLG.fst"
# Log-likelihoods grow with the number of values, so the search is scaled by it: Kaldi's 1/12 at 13 MFCC.
scale=$(feat-to-dim "scp:$data/feats.scp" - | awk '{ print 13 / 12 / $1 }')
"$(dirname -- "$0")/add_deltas.sh" "$data" ark:- |
  gmm-latgen-faster --acoustic-scale="$scale" --beam=13 --lattice-beam=6 --max-active=7000 --allow-partial=true \
    "$dir/final.mdl" "$out/HCLG.fst" ark:- "ark:$out/lattices"

# An utterance that got no lattice gets no words, so that its words count as errors.
for weight in 5 6 7 8 10 12 14 17 20 24 28 34 40 48 56; do
  lattice-best-path --lm-scale=$weight "ark:$out/lattices" ark,t:- |
    awk 'FNR == 1 { file++ }
      file == 1 { word[$2] = $1 }
      file == 2 { for (i = 2; i <= NF; i++) heard[$1] = heard[$1] " " word[$i] }
      file == 3 { print $1 heard[$1] }' "$lang/words.txt" - "$data/utt2spk" >"$out/$weight.txt"
done
