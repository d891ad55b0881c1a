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

. "$SPARSEKIT_ROOT/utils/parse_options.sh"

# chosen OPTION ASKED KNOWN...: those of KNOWN that ASKED names.
chosen() {
  local option=$1 asked=$2 word found=
  shift 2
  for word in $asked; do
    [[ " all $* " == *" $word "* ]] || die "$option takes $* or all, not '$word'"
  done
  for word in "$@"; do
    if [[ " $asked " =~ \ (all|$word)\  ]]; then found="$found $word"; fi
  done
  [ -n "$found" ] || die "$option is empty; it takes $* or all"
  echo "${found# }"
}
systems=$(chosen --systems "$systems" mfcc sparse)
conditions=$(chosen --conditions "$conditions" mono tri lda sat)
[ -z "$ctm" ] || [ -f "$ctm" ] || die "$ctm is not a file; check the path"
ctm=$(absolute "$ctm")
for binary in compute-mfcc-feats gmm-init-mono compile-graph lattice-best-path fstcompile; do
  command -v $binary >/dev/null ||
    die "Kaldi's $binary is not on PATH; source your Kaldi recipe's path.sh, or: conda install -c conda-forge 'kaldi=*=cpu*'"
done
start_run kaldi "$@"

# Apart from data/lang and the like, which may be the user's own.
sets=$work/data/kaldi
lang=$sets/lang
mfcc_conf=$recipe/conf/mfcc.conf
# Each fold is a job.
folds=4

# Each system starts from the one before it.
models=
for condition in mono tri lda sat; do
  models="${models:+$models }$condition"
  [ "$condition" != "${conditions##* }" ] || break
done
mfcc_models=$models sparse_models=$models
[ "$systems" != mfcc ] || sparse_models=
[ "$systems" != sparse ] || mfcc_models=

claim 1 "$work/data/all" "$lang"
claim 2 "$sets"/{split,all_mfcc,mfcc}
for model in $mfcc_models; do claim 3 "$exp/mfcc/$model"/fold{1..4}; done
claim 4 "$sets/sparse"
[ -z "$ctm" ] || claim 4 "$exp"/sparse/extractor.{1..4}.npz
[ -z "$ctm" ] || claims+=("@$ctm")
for model in $sparse_models; do claim 5 "$exp/sparse/$model"/fold{1..4}; done
for system in $systems; do
  for condition in $conditions; do
    claim 6 "$exp/$system/$condition"/fold{1..4}/decode
    claim 7 "$exp/$system/$condition/hypotheses"
  done
done

# train SYSTEM CONDITIONS
train() {
  local condition earlier=
  for condition in $2; do
    log "  $condition"
    launch "train_$1_$condition" $folds "$recipe/local/train_gmm.sh" "$condition" \
      "$sets/$1/foldJOB/train" "$lang" "$exp/$1/$condition/foldJOB" ${earlier:+"$earlier"}
    earlier=$exp/$1/$condition/foldJOB
  done
}

if begin_stage 1 "Prepare the utterances, the lexicon and the word loop" "${corpus_terms[@]}"; then
  prepare_utterances words "$work/data/all"
  [ -f "$work/data/all/lexicon.txt" ] || die "$corpus has no lexicon; add lexicon.txt, with 'word phone phone ...' lines"
  "$recipe/local/prepare_lang.sh" "$work/data/all" "$lang"
  end_stage "$work/data/all" "$lang"
fi

if begin_stage 2 "Compute Kaldi's MFCC, and deal out the speakers" "@$work/data/all" "@$mfcc_conf"; then
  rm -rf "$sets/all_mfcc" "$sets/split"
  jobs=$(sparsekit split-data-dir --into="$sets/split" "$work/data/all" "$nj")
  launch make_mfcc "$jobs" "$recipe/local/make_mfcc.sh" "$mfcc_conf" "$sets/split/JOB"
  cp -R "$work/data/all" "$sets/all_mfcc"
  for name in feats cmvn; do sort "$sets"/split/*/$name.scp >"$sets/all_mfcc/$name.scp"; done
  sparsekit make-speaker-folds "$sets/all_mfcc" "$sets/mfcc"
  end_stage "$sets/split" "$sets/mfcc"
fi

if begin_stage 3 "Train Kaldi on MFCC" "models+=$mfcc_models"; then
  train mfcc "$mfcc_models"
  if [ -n "$mfcc_models" ]; then end_stage "$exp"/mfcc/*/fold*/final.mdl; else end_stage; fi
fi

if begin_stage 4 "Make the sparse features" "ctm=$ctm" "@$ctm" "systems+=$systems"; then
  rm -rf "$sets/sparse"
  mkdir "$sets/sparse"
  if [ -n "$sparse_models" ]; then
    extractor=default
    options=(--config="$mfcc_conf" --sample-frequency="$(cat "$work/data/all/sample_rate")")
    if [ -n "$ctm" ]; then
      extractor=$exp/sparse/extractor.JOB.npz
      launch train_extractor $folds \
        sparsekit train-sparse-extractor "${options[@]}" "$sets/mfcc/foldJOB/train" "$ctm" "$extractor"
    fi
    for part in train test; do
      launch "make_sparse_$part" $folds \
        sparsekit make-sparse-feats --output=projected "${options[@]}" "$extractor" "$sets/mfcc/foldJOB/$part" "$sets/sparse/foldJOB/$part"
    done
  fi
  end_stage "$sets/sparse"
fi

if begin_stage 5 "Train Kaldi on the sparse features" "models+=$sparse_models"; then
  train sparse "$sparse_models"
  if [ -n "$sparse_models" ]; then end_stage "$exp"/sparse/*/fold*/final.mdl; else end_stage; fi
fi

if begin_stage 6 "Decode each fold's test speakers" "systems+=$systems" "conditions+=$conditions"; then
  decoded=()
  for system in $systems; do
    for condition in $conditions; do
      launch "decode_${system}_$condition" $folds "$recipe/local/decode.sh" \
        "$sets/$system/foldJOB/test" "$lang" "$exp/$system/$condition/foldJOB"
      decoded+=("$exp/$system/$condition"/fold*/decode)
    done
  done
  end_stage "${decoded[@]}"
fi

if begin_stage 7 "Count the word errors"; then
  sparsekit report-word-errors --systems="$systems" --conditions="$conditions" --seed="$seed" "$work/data/all" "$exp"
  end_stage "$exp/results_kaldi.tsv"
fi
