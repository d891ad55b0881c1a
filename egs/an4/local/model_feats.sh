#!/usr/bin/env bash
# Writes what a Kaldi system reads: features less their speaker's mean, either with deltas or spliced over nine frames.
set -euo pipefail

if [ $# -ne 3 ]; then
  echo "Usage: $0 <deltas|spliced> <data-dir> <feats-wspecifier>" >&2
  exit 1
fi
context=add-deltas
[ "$1" = deltas ] || context=splice-feats
apply-cmvn --utt2spk="ark:$2/utt2spk" "scp:$2/cmvn.scp" "scp:$2/feats.scp" ark:- | $context ark:- "$3"
