#!/usr/bin/env bash
# Copies a data directory and gives it Kaldi's own MFCC, as steps/make_mfcc.sh and steps/compute_cmvn_stats.sh do.
set -euo pipefail

if [ $# -ne 3 ]; then
  echo "Usage: $0 <mfcc.conf> <source-dir> <target-dir>" >&2
  exit 1
fi
options=$(sed 's/#.*//' "$1")
mkdir -p "$3"
cp "$2"/* "$3"
cd "$3"

waves=scp:wav.scp
[ ! -f segments ] || waves="ark:extract-segments --min-segment-length=0 scp:wav.scp segments ark:- |"
# shellcheck disable=SC2086 # one option a word
compute-mfcc-feats --dither=0 --sample-frequency="$(cat sample_rate)" --allow-downsample --allow-upsample $options \
  "$waves" ark,scp:feats.ark,feats.local
compute-cmvn-stats --spk2utt=ark:spk2utt ark:feats.ark ark,scp:cmvn.ark,cmvn.local
for name in feats cmvn; do
  here=$PWD awk '{ print $1, ENVIRON["here"] "/" $2 }' $name.local >$name.scp
  rm $name.local
done
