#!/usr/bin/env bash
# Make the speaker model that ships as `default`, in exp/speaker/default.npz. docs/speaker.md lists the sources.
# Stages: 1 list the audio, 2 train the voice network if there is a --teacher, 3 fit the rest and calibrate.
# e.g.: egs/pretrain/run_speaker.sh --common-voice clips --librispeech books --noises sounds --rooms Residential
set -euo pipefail

recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SPARSEKIT_ROOT/utils/recipe.sh"

common_voice= # A folder of Common Voice's clips; no speaker id is read, and Hindi, which is a test, is left out
librispeech= # A folder of LibriSpeech, without dev-clean; only speakers with 10 or more utterances keep their labels
noises=      # A folder of recorded noise; files called white-noise or pink-noise are left out
rooms=       # A folder of measured impulse responses
teacher=     # Resemblyzer 0.1.4's pretrained.pt, to train a new voice network, with the extra `hf`; or the shipped one stays
more_speech= # A further folder of audio for that network, with one speaker a file
train_opts=  # As `sparsekit train-voice-network --help` lists them, such as --updates=20000
folders="common_voice librispeech noises rooms"
path_options="$folders teacher more_speech" real_speech=

read_options pretrain_speaker "$@"
for name in $folders; do
  [ -d "${!name}" ] || die "--${name//_/-} must name a folder, not '${!name}'; --help says what each one holds"
done
start_run
lists=$work/data/pretrain_speaker
sounds=(--noises="scp:$lists/noises.scp" --rooms="scp:$lists/rooms.scp")
model=$exp/speaker/default.npz

# audio_in FOLDER: lines of "key path" in byte order, through links. A key is the file's name, less its suffix.
audio_in() {
  find -L "$(absolute "$1")" -type f \( -name '*.wav' -o -name '*.flac' -o -name '*.mp3' -o -name '*.ogg' \) |
    awk -F/ '{ key = $NF; sub(/\.[^.]*$/, "", key); gsub(/[ \t]/, "_", key); print key, $0 }' | sort | sort -s -u -k1,1
}

# make_data NAME [SEPARATOR]: a data directory of such lines. A speaker is a key, up to any separator.
make_data() {
  mkdir -p "$lists/$1"
  cat >"$lists/$1/wav.scp"
  [ -s "$lists/$1/wav.scp" ] || die "there is no audio for $1; check the folders against --help"
  awk -v separator="${2:- }" '{ split($1, parts, separator); print $1, parts[1] }' \
    "$lists/$1/wav.scp" >"$lists/$1/utt2spk"
}

# librispeech_with TEST: the lines of the speakers whose number of utterances, n, passes this test.
librispeech_with() {
  awk -F- "NR == FNR { count[\$1]++; next } { n = count[\$1] } $1" "$lists/librispeech.scp" "$lists/librispeech.scp"
}

stage 1 "List the speech, the noises and the rooms"
if begin_step list_audio "@$common_voice" "@$librispeech" "@$noises" "@$rooms" ">$lists"; then
  audio_in "$common_voice" | awk '$1 !~ /^common_voice_hi_/' | make_data common_voice
  audio_in "$librispeech" >"$lists/librispeech.scp"
  ! grep -q /dev-clean/ "$lists/librispeech.scp" || die "$librispeech holds dev-clean, which is the test; move it out"
  librispeech_with 'n < 10' | make_data audiobooks
  librispeech_with 'n >= 10' | make_data labelled -
  audio_in "$noises" | awk '$1 !~ /^(white|pink)-noise$/' >"$lists/noises.scp"
  audio_in "$rooms" >"$lists/rooms.scp"
  end_step
fi

stage 2 "Train the voice network"
network=${teacher:+$exp/speaker/training/checkpoint.npz}
if [ -n "$teacher" ] && begin_step train_voice_network "train=$train_opts" "seed=$seed" "@$teacher" "@$lists" \
  "@$more_speech" "+$exp/speaker/training"; then
  # shellcheck disable=SC2086 # several options
  cmd="$cmd --num-threads $nj" launch train_voice_network 1 sparsekit train-voice-network --num-threads="$nj" \
    --seed="$seed" "${sounds[@]}" $train_opts "$teacher" "$lists/audiobooks" "$lists/common_voice" \
    ${more_speech:+"$more_speech"} "$network"
  end_step
fi

stage 3 "Fit the statistics and the cohorts, and calibrate"
if begin_step pretrain_speaker "seed=$seed" "@$lists" "@$network" ">$model"; then
  launch pretrain_speaker 1 sparsekit pretrain-speaker-model --seed="$seed" --network="${network:-default}" \
    "${sounds[@]}" "$lists/labelled" "$lists/audiobooks" "$lists/common_voice" "$model"
  log "To ship it: cp $model sparsekit/speaker/default.npz"
  end_step
fi
