#!/usr/bin/env bash
# Pretrain the sparse encoder: on a teacher's hidden states, and on the phones of whatever speech has a transcript.
# Needs the extra `hf`, and uses a GPU if there is one. Stages 2 and 3 go on where they were if they were stopped.
# Stages: 1 teacher, 2 its targets, 3 label and train in rounds, 4 export.
# e.g.: egs/pretrain/run.sh --speech "LibriSpeech/train-clean-5 cv/de more_clips" --noises noises.scp --start default
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"

speech=       # Corpora, data directories or folders of audio, with spaces between; --corpus adds one with a space
language=en-us      # espeak-ng's language for transcripts whose data has no utt2lang
start=              # An encoder whose weights to begin with, such as default
transcriber=        # A Whisper model, such as openai/whisper-small, to transcribe speech that utt2lang marks as en
mean_with=          # An encoder that the training started from, whose weights are averaged with the new ones
rounds="0.14 0.5 1" # The share of the updates at which each round ends. Each begins by labelling the speech anew
noises=       # An scp of recorded noise, to add beside babble and made-up noise
rooms=        # An scp of measured impulse responses, to use beside made-up ones
teacher_opts= # As `sparsekit fit-teacher --help` lists them, such as "--model=openai/whisper-base --layers=3,4"
train_opts=   # As `sparsekit train-encoder --help` lists them, such as --updates=20000
path_options="$path_options noises rooms mean_with" real_speech=

read_options pretrain "$@"
sources=()
for source in $speech; do
  [ -e "$source" ] || die "there is no $source; check the path"
  sources+=("$(absolute "$source")")
done
speech=${sources[*]:-}
[ -z "$corpus" ] || sources+=("$corpus")
[ ${#sources[@]} -gt 0 ] || die "name the speech to learn from with --speech"
inputs=("${sources[@]/#/@}")
[ -z "$start" ] || [ "$start" = default ] || start=$(absolute "$start")
start_run
dir=$exp/pretrain

stage 1 "Fit the reduction of the teacher's states"
if begin_step fit_teacher "teacher=$teacher_opts" "${inputs[@]}" ">$dir/teacher.npz"; then
  # shellcheck disable=SC2086 # several options
  launch fit_teacher 1 sparsekit fit-teacher $teacher_opts "${sources[@]}" "$dir/teacher.npz"
  end_step
fi

stage 2 "Store the speech with the teacher's targets"
if begin_step compute_teacher_targets "transcriber=$transcriber" "@$dir/teacher.npz" "+$dir/targets"; then
  launch compute_teacher_targets "$nj" sparsekit compute-teacher-targets --job=JOB --num-jobs="$nj" \
    --transcriber="$transcriber" "$dir/teacher.npz" "${sources[@]}" "$dir/targets"
  end_step
fi

stage 3 "Label the phones, and train the encoder on degraded speech"
if begin_step train_encoder "train=$train_opts" "seed=$seed" "start=$start" "rounds=$rounds" "language=$language" \
  "@$dir/targets" "@$noises" "@$rooms" "+$dir/training"; then
  round=0 labeller=$start
  for until in $rounds; do
    round=$((round + 1))
    launch "label_phones$round" "$nj" sparsekit label-phones --job=JOB --num-jobs="$nj" --language="$language" \
      --model="$labeller" "$dir/targets" "$dir/training/labels$round"
    # shellcheck disable=SC2086 # several options
    cmd="$cmd --num-threads $nj" launch "train_encoder$round" 1 sparsekit train-encoder --num-threads="$nj" \
      --seed="$seed" --start="$start" --until="$until" ${noises:+"--noises=scp:$noises"} \
      ${rooms:+"--rooms=scp:$rooms"} $train_opts "$dir/targets" "$dir/training/labels$round" "$dir/training/checkpoint.npz"
    labeller=$dir/training/checkpoint.npz
  done
  end_step
fi

stage 4 "Export the encoder"
if begin_step export_encoder "@$dir/training" "@$mean_with" ">$exp/encoder.npz"; then
  labels=$dir/training/labels$(($(wc -w <<<"$rounds")))
  launch export_encoder 1 sparsekit export-encoder --mean-with="$mean_with" ${noises:+"--noises=scp:$noises"} \
    "$dir/training/checkpoint.npz" "$dir/targets" "$labels" "$exp/encoder.npz"
  end_step
fi
log "Use it with: sparsekit train-unit-model --encoder=$exp/encoder.npz, or compute-sparse-feats --model=..."
