#!/usr/bin/env bash
# Train the same Kaldi systems, from monophones to SAT, on MFCC and on sparse features, and compare their word errors
# over four speaker folds. Kaldi's binaries must be on PATH.
# Stages: 1 prepare, 2 MFCC, 3 train on MFCC, 4 sparse features, 5 train on them, 6 decode, 7 score.
# e.g.: egs/an4/run_kaldi.sh --corpus an4
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"

systems=all    # mfcc, sparse or all
conditions=all # From mono, tri, lda (LDA and MLLT) and sat, or all
ctm=           # Phone times, to which each fold adapts the sparse features; left out: they are used as they ship
path_options="$path_options ctm"

read_options kaldi "$@"
for binary in compute-mfcc-feats gmm-init-mono compile-graph lattice-best-path fstcompile; do
  command -v $binary >/dev/null ||
    die "Kaldi's $binary is not on PATH; source your Kaldi recipe's path.sh, or: conda install -c conda-forge 'kaldi=*=cpu*'"
done
# shellcheck disable=SC2119 # it has no options of its own
plan_run
all=$work/data/all mfcc_conf=$recipe/conf/mfcc.conf
# Apart from data/lang and the like, which may be the user's own.
sets=$work/data/kaldi lang=$work/data/kaldi/lang
# Each fold is a job.
folds=4

# train SYSTEM: each model starts from the one before it.
train() {
  local model earlier=
  [[ " $systems " == *" $1 "* ]] || return 0
  for model in $(planned models); do
    if begin_step "train_$1_$model" "@$sets/$1" "@$lang" "@${earlier:+$earlier/fold[1-4]/final.*}" \
      ">$exp/$1/$model/fold[1-4]/"{"final.*",tree,ali.1.gz,tmp}; then
      log "  $model"
      launch "train_$1_$model" $folds "$recipe/local/train_gmm.sh" "$model" \
        "$sets/$1/foldJOB/train" "$lang" "$exp/$1/$model/foldJOB" ${earlier:+"$earlier/foldJOB"}
      end_step
    fi
    earlier=$exp/$1/$model
  done
}

stage 1 "Prepare the utterances, the lexicon and the word loop"
"$steps/prepare_data.sh" --demo words "$corpus" "$all"
[ -f "$all/lexicon.txt" ] || die "$corpus has no lexicon; add lexicon.txt, with 'word phone phone ...' lines"
if begin_step prepare_lang "@$all" ">$lang"; then
  "$recipe/local/prepare_lang.sh" "$all" "$lang"
  end_step
fi

stage 2 "Compute Kaldi's MFCC, and deal out the speakers"
if begin_step make_mfcc "@$all" "@$mfcc_conf" ">$sets/"{split,all_mfcc,mfcc}; then
  jobs=$(sparsekit split-data-dir --into="$sets/split" "$all" "$nj")
  launch make_mfcc "$jobs" "$recipe/local/make_mfcc.sh" "$mfcc_conf" "$sets/split/JOB"
  cp -R "$all/." "$sets/all_mfcc"
  for name in feats cmvn; do sort "$sets"/split/*/$name.scp >"$sets/all_mfcc/$name.scp"; done
  sparsekit make-speaker-folds "$sets/all_mfcc" "$sets/mfcc"
  end_step
fi

stage 3 "Train Kaldi on MFCC"
train mfcc

stage 4 "Make the sparse features"
if [[ $systems == *sparse ]] &&
  begin_step make_sparse "@$sets/mfcc" "@$ctm" ">$sets/sparse" ">$exp/sparse/extractor.[1-4].npz"; then
  extractor=default options=(--config="$mfcc_conf" --sample-frequency="$(cat "$all/sample_rate")")
  if [ -n "$ctm" ]; then
    extractor=$exp/sparse/extractor.JOB.npz
    launch train_extractor $folds \
      sparsekit train-sparse-extractor "${options[@]}" "$sets/mfcc/foldJOB/train" "$ctm" "$extractor"
  fi
  for part in train test; do
    launch "make_sparse_$part" $folds sparsekit make-sparse-feats --output=projected "${options[@]}" "$extractor" \
      "$sets/mfcc/foldJOB/$part" "$sets/sparse/foldJOB/$part"
  done
  end_step
fi

stage 5 "Train Kaldi on the sparse features"
train sparse

stage 6 "Decode each fold's test speakers"
for row in $(planned rows); do
  add_row "$row" "@$sets/${row%/*}" "@$exp/$row/fold[1-4]/final.*" ">$exp/$row/fold[1-4]/decode"
done
if begin_step decode "@$all"; then
  for row in $due; do
    launch "decode_${row/\//_}" $folds "$recipe/local/decode.sh" \
      "$sets/${row%/*}/foldJOB/test" "$lang" "$exp/$row/foldJOB"
  done
  end_step
fi

stage 7 "Count the word errors"
rows=$(rows_to_report decode)
begin_report kaldi "$exp" "$rows" hypotheses
# shellcheck disable=SC2086 # several rows
sparsekit report-results "$plan" "$all" "$exp" $rows
end_step
