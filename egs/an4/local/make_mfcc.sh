#!/usr/bin/env bash
# Gives a data directory Kaldi's own MFCC, as steps/make_mfcc.sh and steps/compute_cmvn_stats.sh do.
set -euo pipefail

if [ $# -ne 2 ]; then
  echo "Usage: $0 <mfcc.conf> <data-dir>" >&2
  exit 1
fi
options=$(sed 's/#.*//' "$1")

# Kaldi reads only 16-bit RIFF, so sparsekit hands it the audio.
waves=(wav-copy "scp:$2/wav.scp")
[ ! -f "$2/segments" ] || waves=(extract-segments "scp:$2/wav.scp" "$2/segments")
sparsekit "${waves[@]}" ark:- | {
  cd "$2"
  # shellcheck disable=SC2086 # one option a word
  compute-mfcc-feats --dither=0 --sample-frequency="$(cat sample_rate)" --allow-downsample --allow-upsample $options \
    ark:- ark,scp:feats.ark,feats.local
  compute-cmvn-stats --spk2utt=ark:spk2utt ark:feats.ark ark,scp:cmvn.ark,cmvn.local
  for name in feats cmvn; do
    here=$PWD awk '{ print $1, ENVIRON["here"] "/" $2 }' $name.local >$name.scp
    rm $name.local
  done
}
