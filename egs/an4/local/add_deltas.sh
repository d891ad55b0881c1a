#!/usr/bin/env bash
# Writes what Kaldi's monophone and triphone systems read: features less their speaker's mean, with deltas.
set -euo pipefail

if [ $# -ne 2 ]; then
  echo "Usage: $0 <data-dir> <feats-wspecifier>" >&2
  exit 1
fi
apply-cmvn --utt2spk="ark:$1/utt2spk" "scp:$1/cmvn.scp" "scp:$1/feats.scp" ark:- | add-deltas ark:- "$2"
