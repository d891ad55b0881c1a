#!/usr/bin/env bash
# Trains and decodes with Kaldi's own steps/ and utils/, unchanged and at their defaults, on one kind of features.
# Sorted speakers at positions 0, 2, ... train and the others test, with a word loop and language weights 7 to 17.
# For sparse, steps/make_mfcc.sh finds our binary in the place of compute-mfcc-feats.
# e.g.: egs/an4/local/stock_kaldi.sh sparse /path/to/kaldi/egs/wsj/s5 /path/to/an4 work
set -euo pipefail
export LC_ALL=C

if [ $# -ne 4 ] || [ -e "$4" ] || ! [[ $1 =~ ^(mfcc|sparse)$ ]]; then
  echo "Usage: $0 <mfcc|sparse> <Kaldi's egs/wsj/s5> <corpus> <new-work-dir>" >&2
  exit 1
fi
kind=$1 s5=$(cd "$2" && pwd)
sparsekit prepare-data "$3" "$4/data/all"
cd "$4"
ln -s "$s5/steps" "$s5/utils" .
mkdir -p bin conf local data/dict
echo --use-energy=false >conf/mfcc.conf
# shellcheck disable=SC2016 # it is expanded where it is sourced
echo 'export LC_ALL=C PATH=$PWD/bin:$PWD/utils:$PATH' >path.sh
if [ "$kind" = sparse ]; then
  printf '#!/bin/sh\nexec sparsekit compute-sparse-feats "$@"\n' >bin/compute-mfcc-feats
  chmod +x bin/compute-mfcc-feats
fi
# shellcheck disable=SC1091
. ./path.sh

{ echo "<unk> SIL" && cat data/all/lexicon.txt; } >data/dict/lexicon.txt
echo SIL | tee data/dict/silence_phones.txt >data/dict/optional_silence.txt
cut -d ' ' -f 2- data/all/lexicon.txt | tr ' ' '\n' | sort -u | grep -vx SIL >data/dict/nonsilence_phones.txt
utils/prepare_lang.sh data/dict "<unk>" data/lang_tmp data/lang
awk '$1 !~ /^[<#]/ { words[++n] = $2 } END { for (i in words) print 0, 0, words[i], words[i], log(n); print 0 }' \
  data/lang/words.txt | fstcompile | fstarcsort --sort_type=ilabel >data/lang/G.fst

awk 'NR % 2 { print $1 }' data/all/spk2utt >data/train.speakers
awk '!(NR % 2) { print $1 }' data/all/spk2utt >data/test.speakers
for part in train test; do
  utils/subset_data_dir.sh --spk-list data/$part.speakers data/all data/$part
  steps/make_mfcc.sh --nj 1 data/$part
  steps/compute_cmvn_stats.sh data/$part
done

steps/train_mono.sh --nj 1 data/train data/lang exp/mono
steps/align_si.sh --nj 1 data/train data/lang exp/mono exp/mono_ali
steps/train_deltas.sh 300 1500 data/train data/lang exp/mono_ali exp/tri
steps/align_si.sh --nj 1 data/train data/lang exp/tri exp/tri_ali
steps/train_lda_mllt.sh 300 1500 data/train data/lang exp/tri_ali exp/lda
steps/align_si.sh --nj 1 data/train data/lang exp/lda exp/lda_ali
steps/train_sat.sh 300 1500 data/train data/lang exp/lda_ali exp/sat

for model in mono tri lda sat; do
  decode=steps/decode.sh
  [ $model != sat ] || decode=steps/decode_fmllr.sh
  utils/mkgraph.sh data/lang exp/$model exp/$model/graph
  $decode --nj 1 --skip-scoring true exp/$model/graph data/test exp/$model/decode
  for weight in {7..17}; do
    lattice-best-path --lm-scale="$weight" "ark:gzip -dc exp/$model/decode/lat.1.gz |" ark,t:- 2>/dev/null |
      utils/int2sym.pl -f 2- data/lang/words.txt |
      compute-wer --text --mode=all ark:data/test/text ark:- >"exp/$model/decode/wer_$weight" 2>/dev/null
  done
done
for model in mono tri lda sat; do grep WER exp/$model/decode/wer_* | utils/best_wer.sh; done | tee results
