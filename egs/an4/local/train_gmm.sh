#!/usr/bin/env bash
# Trains one of Kaldi's GMM systems, with the passes and options of its steps/:
#   mono  monophones from a flat start (train_mono.sh)
#   tri   triphones on deltas (train_deltas.sh)
#   lda   triphones on spliced frames, through LDA and MLLT (train_lda_mllt.sh)
#   sat   those of lda, with an fMLLR transform for each speaker (train_sat.sh)
# Each but mono starts from the one before it. Leaves final.mdl, tree and ali.1.gz; from lda on, final.mat; and for
# sat, final.alimdl, the model for speakers who have no transform yet.
set -euo pipefail

if [ $# -lt 4 ] || [ $# -gt 5 ]; then
  echo "Usage: $0 <mono|tri|lda|sat> <data-dir> <lang-dir> <model-dir> [<earlier-model-dir>]" >&2
  exit 1
fi
kind=$1 data=$2 lang=$3 dir=$4 earlier=${5:-}
tmp=$dir/tmp
feats=ark:$tmp/feats spliced=ark:$tmp/spliced unadapted=ark:$tmp/unadapted
model=$tmp/model ali=ark:$tmp/ali graphs=ark:$tmp/graphs
silence=1 # the number of the silence phone
mkdir -p "$tmp"

# speech_posteriors MODEL ALIGNMENTS: the alignments as posteriors, less the silence.
speech_posteriors() {
  ali-to-post "$2" ark:- | weight-silence-post 0.0 $silence "$1" ark:- ark:-
}

update_mllt() {
  speech_posteriors "$model" "$ali" | gmm-acc-mllt --rand-prune=4.0 "$model" "$feats" ark:- "$tmp/mllt_stats"
  est-mllt "$tmp/mllt" "$tmp/mllt_stats"
  gmm-transform-means "$tmp/mllt" "$model" "$model"
  compose-transforms "$tmp/mllt" "$dir/final.mat" "$dir/final.mat"
  transform-feats "$dir/final.mat" "$spliced" "$feats"
}

# update_fmllr MODEL ALIGNMENTS: transform each speaker's features further, towards the model.
update_fmllr() {
  speech_posteriors "$1" "$2" | gmm-est-fmllr --spk2utt="ark:$data/spk2utt" "$1" "$feats" ark:- "ark:$tmp/fmllr"
  transform-feats --utt2spk="ark:$data/utt2spk" "ark:$tmp/fmllr" "$feats" "ark:$tmp/adapted"
  mv "$tmp/adapted" "$tmp/feats"
}

[ "$kind" = mono ] || gzip -dc "$earlier/ali.1.gz" >"$tmp/earlier_ali"
case $kind in
  mono | tri) "$(dirname -- "$0")/model_feats.sh" deltas "$data" "$feats" ;;
  lda)
    "$(dirname -- "$0")/model_feats.sh" spliced "$data" "$spliced"
    speech_posteriors "$earlier/final.mdl" "ark:$tmp/earlier_ali" |
      acc-lda --rand-prune=4.0 "$earlier/final.mdl" "$spliced" ark:- "$tmp/lda_stats"
    est-lda --dim=40 "$dir/final.mat" "$tmp/lda_stats"
    transform-feats "$dir/final.mat" "$spliced" "$feats"
    ;;
  sat)
    cp "$earlier/final.mat" "$dir"
    "$(dirname -- "$0")/model_feats.sh" spliced "$data" ark:- | transform-feats "$dir/final.mat" ark:- "$unadapted"
    cp "$tmp/unadapted" "$tmp/feats"
    update_fmllr "$earlier/final.mdl" "ark:$tmp/earlier_ali"
    ;;
esac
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
if [ "$kind" = mono ]; then
  passes=40 realign_at=" 1 2 3 4 5 6 7 8 9 10 12 14 16 18 20 23 26 29 32 35 38 " gaussians=$((frames / 200))
  gmm-init-mono --shared-phones="$lang/sets.int" --train-feats="$feats" "$lang/topo" "$(feat-to-dim "$feats" -)" \
    "$model" "$dir/tree"
  compile_graphs
  align-equal-compiled "$graphs" "$feats" "$ali"
else
  passes=35 realign_at=" 10 20 30 " gaussians=$((frames / 100))
  acc-tree-stats --ci-phones=$silence "$earlier/final.mdl" "$feats" "ark:$tmp/earlier_ali" "$tmp/tree_stats"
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
  case $kind:$pass in
    lda:2 | lda:4 | lda:6 | lda:12) update_mllt ;;
    sat:2 | sat:4 | sat:6 | sat:12) update_fmllr "$model" "$ali" ;;
  esac
  gmm-acc-stats-ali "$model" "$feats" "$ali" "$tmp/stats"
  size=$((states + (gaussians - states) * (pass < growing ? pass : growing) / growing))
  gmm-est --mix-up=$size --power=0.25 "$model" "$tmp/stats" "$model"
done
align
if [ "$kind" = sat ]; then
  ali-to-post "$ali" ark:- | gmm-acc-stats-twofeats "$model" "$feats" "$unadapted" ark:- "$tmp/stats"
  gmm-est --remove-low-count-gaussians=false "$model" "$tmp/stats" "$dir/final.alimdl"
fi
gzip -n <"$tmp/ali" >"$dir/ali.1.gz"
mv "$model" "$dir/final.mdl"
rm -r "$tmp"
