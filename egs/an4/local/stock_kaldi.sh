#!/usr/bin/env bash
# Trains and decodes with Kaldi's own steps/ and utils/, unchanged and at their defaults, on one kind of features.
# Sorted speakers at positions 0, 2, ... train and the others test, with language weights 7 to 17. A corpus with a
# lexicon, such as AN4, is decoded with a word loop. One without, such as LibriSpeech, gets espeak-ng's pronunciations
# in LANGUAGE, and an hour of it is decoded with a phone bigram.
# For sparse, steps/make_mfcc.sh finds our binary in the place of compute-mfcc-feats.
# e.g.: egs/an4/local/stock_kaldi.sh sparse /path/to/kaldi/egs/wsj/s5 /path/to/an4 work
set -euo pipefail
export LC_ALL=C

if [ $# -lt 4 ] || [ -e "$4" ] || ! [[ $1 =~ ^(mfcc|sparse)$ ]]; then
  echo "Usage: $0 <mfcc|sparse> <Kaldi's egs/wsj/s5> <corpus> <new-work-dir> [LANGUAGE]" >&2
  exit 1
fi
kind=$1 s5=$(cd "$2" && pwd) here=$(cd "$(dirname -- "$0")" && pwd)
sparsekit prepare-data "$3" "$4/data/all"
cd "$4"
ln -s "$s5/steps" "$s5/utils" .
mkdir -p bin conf local
echo --use-energy=false >conf/mfcc.conf
# shellcheck disable=SC2016 # it is expanded where it is sourced
echo 'export LC_ALL=C PATH=$PWD/bin:$PWD/utils:$PATH' >path.sh
if [ "$kind" = sparse ]; then
  printf '#!/bin/sh\nexec sparsekit compute-sparse-feats "$@"\n' >bin/compute-mfcc-feats
  chmod +x bin/compute-mfcc-feats
fi
# shellcheck disable=SC1091
. ./path.sh

# prepare_lang NAME: makes data/NAME from the lexicon on standard input.
prepare_lang() {
  mkdir -p "data/dict_$1"
  { echo "<unk> SIL" && cat; } >"data/dict_$1/lexicon.txt"
  echo SIL | tee "data/dict_$1/silence_phones.txt" >"data/dict_$1/optional_silence.txt"
  cut -d ' ' -f 2- "data/dict_$1/lexicon.txt" | tr ' ' '\n' | sort -u | grep -vx SIL >"data/dict_$1/nonsilence_phones.txt"
  utils/prepare_lang.sh --position-dependent-phones "$by_position" "data/dict_$1" "<unk>" "data/tmp_$1" "data/$1"
}

if [ -f data/all/lexicon.txt ]; then
  by_position=true sizes=(300 1500) test_lang=data/lang reference=data/test/text decode_options=(--nj 1)
  prepare_lang lang <data/all/lexicon.txt
  awk '$1 !~ /^[<#]/ { words[++n] = $2 } END { for (i in words) print 0, 0, words[i], words[i], log(n); print 0 }' \
    data/lang/words.txt | fstcompile | fstarcsort --sort_type=ilabel >data/lang/G.fst
  awk 'NR % 2 { for (i = 2; i <= NF; i++) print $i }' data/all/spk2utt >data/train.utterances
  awk '!(NR % 2) { for (i = 2; i <= NF; i++) print $i }' data/all/spk2utt >data/test.utterances
else
  by_position=false sizes=(500 3000) test_lang=data/lang_test reference=data/test.phones
  decode_options=(--nj 1 --lattice-beam 4)
  python "$here/prepare_continuous.py" data/all "${5:-en-us}" data
  prepare_lang lang <data/lexicon.txt
  awk '{ print $1, $1 }' data/dict_lang/nonsilence_phones.txt | prepare_lang lang_test
  fstcompile --isymbols=$test_lang/words.txt --osymbols=$test_lang/words.txt data/G.txt |
    fstarcsort --sort_type=ilabel >$test_lang/G.fst
fi

for part in train test; do
  utils/subset_data_dir.sh --utt-list data/$part.utterances data/all data/$part
  mv data/$part/wav.scp data/$part.scp # Kaldi reads no FLAC or MP3
  sparsekit wav-copy --sample-frequency=16000 scp:data/$part.scp "ark,scp:$PWD/data/$part.ark,data/$part/wav.scp"
  steps/make_mfcc.sh --nj 1 data/$part
  steps/compute_cmvn_stats.sh data/$part
done

steps/train_mono.sh --nj 1 data/train data/lang exp/mono
steps/align_si.sh --nj 1 data/train data/lang exp/mono exp/mono_ali
steps/train_deltas.sh "${sizes[@]}" data/train data/lang exp/mono_ali exp/tri
steps/align_si.sh --nj 1 data/train data/lang exp/tri exp/tri_ali
steps/train_lda_mllt.sh "${sizes[@]}" data/train data/lang exp/tri_ali exp/lda
steps/align_si.sh --nj 1 data/train data/lang exp/lda exp/lda_ali
steps/train_sat.sh "${sizes[@]}" data/train data/lang exp/lda_ali exp/sat

for model in mono tri lda sat; do
  decode=steps/decode.sh
  [ $model != sat ] || decode=steps/decode_fmllr.sh
  utils/mkgraph.sh $test_lang exp/$model exp/$model/graph
  $decode "${decode_options[@]}" --skip-scoring true exp/$model/graph data/test exp/$model/decode
  for weight in {7..17}; do
    lattice-best-path --lm-scale="$weight" "ark:gzip -dc exp/$model/decode/lat.1.gz |" ark,t:- 2>/dev/null |
      utils/int2sym.pl -f 2- $test_lang/words.txt |
      compute-wer --text --mode=all ark:$reference ark:- >"exp/$model/decode/wer_$weight" 2>/dev/null
  done
done
for model in mono tri lda sat; do grep WER exp/$model/decode/wer_* | utils/best_wer.sh; done | tee results
