#!/usr/bin/env bash
# Pretrain the sparse encoder on any speech, with no labels: a large model's hidden states are its targets.
# Needs the extra `hf`, and uses a GPU if there is one. Stages 2 and 3 go on where they were if they were stopped.
# Stages: 1 teacher, 2 its targets, 3 train, 4 export.
# e.g.: egs/pretrain/run.sh --speech "english_clips data/persian" --noises noises.scp --rooms rooms.scp
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"

speech=       # Data directories or folders of audio, with spaces between; --corpus adds one whose path has a space
noises=       # An scp of recorded noise, to add beside babble and made-up noise
rooms=        # An scp of measured impulse responses, to use beside made-up ones
teacher_opts= # As `sparsekit fit-teacher --help` lists them, such as "--model=openai/whisper-base --layers=3,4"
train_opts=   # As `sparsekit train-encoder --help` lists them, such as --updates=20000

. "$SPARSEKIT_ROOT/utils/parse_options.sh"
start_run pretrain "$@"

sources=() inputs=()
for source in $speech ${corpus:+"$corpus"}; do
  [ -e "$source" ] || die "there is no $source; check the path"
  sources+=("$(absolute "$source")") inputs+=("@$(absolute "$source")")
done
[ ${#sources[@]} -gt 0 ] || die "name the speech to learn from with --speech"
corpus=${sources[0]} # so that the run is not taken for a synthetic demo
for table in "$noises" "$rooms"; do
  [ -z "$table" ] || [ -f "$table" ] || die "there is no $table; check the path"
done
noises=$(absolute "$noises") rooms=$(absolute "$rooms")

dir=$exp/pretrain
claim 1 "$dir/teacher.npz" "$dir/targets"
claim 2 "$dir/targets" "$dir/checkpoint.npz"
claim 3 "$dir/checkpoint.npz"
claim 4 "$exp/encoder.npz"
claims+=("${inputs[@]}" "@$noises" "@$rooms")

if begin_stage 1 "Fit the reduction of the teacher's states" teacher="$teacher_opts" "${inputs[@]}"; then
  rm -rf "$dir/teacher.npz" "$dir/targets"
  # shellcheck disable=SC2086 # several options
  launch fit_teacher 1 sparsekit fit-teacher $teacher_opts "${sources[@]}" "$dir/teacher.npz"
  end_stage "$dir/teacher.npz"
fi

if begin_stage 2 "Store the speech with the teacher's targets"; then
  rm -f "$dir/checkpoint.npz"
  launch compute_teacher_targets "$nj" \
    sparsekit compute-teacher-targets --job=JOB --num-jobs="$nj" "$dir/teacher.npz" "${sources[@]}" "$dir/targets"
  end_stage "$dir/targets"
fi

if begin_stage 3 "Train the encoder on degraded speech" train="$train_opts" seed="$seed" "@$noises" "@$rooms"; then
  # shellcheck disable=SC2086 # several options
  cmd="$cmd --num-threads $nj" launch train_encoder 1 sparsekit train-encoder --num-threads="$nj" --seed="$seed" \
    ${noises:+"--noises=scp:$noises"} ${rooms:+"--rooms=scp:$rooms"} $train_opts "$dir/targets" "$dir/checkpoint.npz"
  end_stage "$dir/checkpoint.npz"
fi

if begin_stage 4 "Export the encoder"; then
  launch export_encoder 1 \
    sparsekit export-encoder ${noises:+"--noises=scp:$noises"} "$dir/checkpoint.npz" "$dir/targets" "$exp/encoder.npz"
  end_stage "$exp/encoder.npz"
  log "Use it with: sparsekit train-unit-model --encoder=$exp/encoder.npz, or compute-sparse-feats --model=..."
fi
