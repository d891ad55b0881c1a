#!/usr/bin/env bash
# Trains monophones from a flat start, as Kaldi's steps/train_mono.sh does, or triphones from an earlier system's
# alignments, as steps/train_deltas.sh does. Leaves final.mdl, tree and ali.1.gz.
set -euo pipefail

if [ $# -lt 3 ] || [ $# -gt 4 ]; then
  echo "Usage: $0 <data-dir> <lang-dir> <model-dir> [<alignment-dir>]" >&2
  exit 1
fi
data=$1 lang=$2 dir=$3 earlier=${4:-}
tmp=$dir/tmp
feats=ark:$tmp/feats model=$tmp/model ali=ark:$tmp/ali graphs=ark:$tmp/graphs
rm -rf "$dir"
mkdir -p "$tmp"

"$(dirname -- "$0")/add_deltas.sh" "$data" "$feats"
frames=$(feat-to-len "$feats" ark,t:- | awk '{ sum += $2 } END { print sum }')

compile_graphs() {
  awk 'NR == FNR { id[$1] = $2; next } { for (i = 2; i <= NF; i++) $i = id[$i]; print }' \
    "$lang/words.txt" "$data/text" |
    compile-train-graphs "$dir/tree" "$model" "$lang/L.fst" ark:- "$graphs"
}

align() {
  gmm-align-compiled --transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=40 \
    "$model" "$graphs" "$feats" "$ali"
}

# The passes are Kaldi's. Sizes follow the number of frames and nothing else: on a fold of AN4, about 1,100 Gaussians
# for monophones, and 2,200 in at most 310 tied states for triphones.
if [ -z "$earlier" ]; then
  passes=40 realign_at=" 1 2 3 4 5 6 7 8 9 10 12 14 16 18 20 23 26 29 32 35 38 " gaussians=$((frames / 200))
  gmm-init-mono --shared-phones="$lang/sets.int" --train-feats="$feats" "$lang/topo" "$(feat-to-dim "$feats" -)" \
    "$model" "$dir/tree"
  compile_graphs
  align-equal-compiled "$graphs" "$feats" "$ali"
else
  passes=35 realign_at=" 10 20 30 " gaussians=$((frames / 100))
  gzip -dc "$earlier/ali.1.gz" >"$tmp/earlier_ali"
  acc-tree-stats --ci-phones=1 "$earlier/final.mdl" "$feats" "ark:$tmp/earlier_ali" "$tmp/tree_stats"
  cluster-phones "$tmp/tree_stats" "$lang/sets.int" "$tmp/questions.int"
  cat "$lang/extra_questions.int" >>"$tmp/questions.int"
  compile-questions "$lang/topo" "$tmp/questions.int" "$tmp/questions"
  build-tree --max-leaves=$((frames / 700 + 1)) \
    "$tmp/tree_stats" "$lang/roots.int" "$tmp/questions" "$lang/topo" "$dir/tree"
  gmm-init-model "$dir/tree" "$tmp/tree_stats" "$lang/topo" "$model"
  convert-ali "$earlier/final.mdl" "$model" "$dir/tree" "ark:$tmp/earlier_ali" "$ali"
  compile_graphs
fi

states=$(gmm-info "$model" | awk '/number of pdfs/ { print $NF }')
growing=$((passes * 3 / 4))
for ((pass = 0; pass < passes; pass++)); do
  case $realign_at in *" $pass "*) align ;; esac
  gmm-acc-stats-ali "$model" "$feats" "$ali" "$tmp/stats"
  size=$((states + (gaussians - states) * (pass < growing ? pass : growing) / growing))
  gmm-est --mix-up=$size --power=0.25 "$model" "$tmp/stats" "$model"
done
align
gzip -n <"$tmp/ali" >"$dir/ali.1.gz"
mv "$model" "$dir/final.mdl"
rm -r "$tmp"
