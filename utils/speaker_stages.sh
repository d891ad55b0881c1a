# shellcheck shell=bash
# shellcheck disable=SC2154 # utils/recipe.sh sets the common options
# The speaker recognition experiment, which every run_speaker.sh runs on its own corpus.

systems="ubm fused" # Some of: ubm atnorm svm fused znorm tnorm snorm svm_nap default; or all
conditions=         # original (on LibriSpeech: same cross phone), telephone, room, noise, any codec, or all
trials=1            # Repeat with this many seeds, and average
num_enrol=8         # Utterances that each target speaker enrols on
num_gauss=          # Gaussians in paper 2's UBM; left out: 2048, or fewer on a small corpus
ubm_passes=3        # Passes of EM over all background frames, after training on a sample

option_files+=("${BASH_SOURCE[0]}")
. "$SPARSEKIT_ROOT/utils/parse_options.sh"
start_run speaker "$@"
for name in trials num_enrol ubm_passes ${num_gauss:+num_gauss}; do
  [[ ${!name} =~ ^[1-9][0-9]*$ ]] || die "--${name//_/-} takes a number from 1 up, not '${!name}'"
done
plan=$(sparsekit plan-speaker-run --systems="$systems" --conditions="$conditions" --corpus="$corpus")
for name in systems conditions trained_conditions mismatches front_ends enrolment_batch; do
  read -r "${name?}"
done <<<"$plan"
# Holds CONDITION/{background,enrol,test}; for a mismatch, only the test.
sets=$work/data/speaker

# for_each_run CONDITIONS FUNCTION: call it for each condition and trial. The first trial's files have no $suffix.
for_each_run() {
  local condition trial suffix
  for condition in $1; do
    for ((trial = 1; trial <= trials; trial++)); do
      if [ "$trial" -eq 1 ]; then suffix=; else suffix=.$trial; fi
      "$2"
    done
  done
}

# join_jobs PREFIX JOBS OUTPUT: join the files PREFIX.1 to PREFIX.JOBS in order, and remove them.
join_jobs() {
  local job partial
  partial=$(dirname -- "$3")/.joined.$$.partial
  for ((job = 1; job <= $2; job++)); do cat "$1.$job" && rm "$1.$job"; done >"$partial"
  mv "$partial" "$3"
}

# compress_all CODEC: background, enrolment and test audio all pass through the codec, as in paper 2.
compress_all() {
  local dir=$sets/$1 jobs
  rm -rf "$dir"
  jobs=$(sparsekit split-data-dir --into="$dir/split" "$work/data/all" "$nj")
  launch "compress_$1" "$jobs" sparsekit compress-data-dir --codec="$1" "$dir/split/JOB" "$dir/audio/JOB"
  cp -R "$work/data/all" "$dir/all"
  sort -u -k1,1 "$dir"/audio/*/wav.scp >"$dir/all/wav.scp"
  sparsekit make-speaker-trials --num-enrol="$num_enrol" "$dir/all" "$dir"
}

# train_ubm FRONT_END SIZE_OPTION...
train_ubm() {
  local name=$1_$condition$suffix dir=$exp/background/$condition$suffix/$1 front_end=$1 jobs job pass
  local update=(--relative-min-variance=0.01 --min-variance=0 --remove-low-count-gaussians=false)
  shift
  rm -rf "$dir"
  jobs=$(sparsekit split-data-dir --into="$dir/split" "$sets/$condition/background" "$nj")
  launch "speaker_feats_$name" "$jobs" sparsekit compute-speaker-feats --front-end="$front_end" --allow-silent \
    --index="$dir/feats.JOB.scp" "$dir/split/JOB" "ark:$dir/feats.JOB.ark"
  for ((job = 1; job <= jobs; job++)); do cat "$dir/feats.$job.scp"; done >"$dir/feats.scp"
  # A share whose audio is all silent has no features, and needs no job.
  for ((job = jobs; job >= 1; job--)); do
    if ! [ -s "$dir/feats.$job.scp" ]; then
      [ "$job" -eq "$jobs" ] || mv "$dir/feats.$jobs.scp" "$dir/feats.$job.scp"
      jobs=$((jobs - 1))
    fi
  done
  launch "init_ubm_$name" 1 sparsekit gmm-global-init-from-feats "$@" "${update[@]}" --num-iters=10 \
    --srand=$((seed + trial - 1)) "scp:$dir/feats.scp" "$dir/0.dubm"
  for ((pass = 0; pass < ubm_passes; pass++)); do
    launch "acc_${name}_$pass" "$jobs" \
      sparsekit gmm-global-acc-stats "$dir/$pass.dubm" "scp:$dir/feats.JOB.scp" "$dir/JOB.acc"
    sparsekit gmm-global-sum-accs "$dir/sum" "$dir"/*.acc
    launch "update_${name}_$pass" 1 \
      sparsekit gmm-global-est "${update[@]}" "$dir/$pass.dubm" "$dir/sum" "$dir/$((pass + 1)).dubm"
  done
  rm "$dir"/*.acc "$dir/sum"
  mv "$dir/$ubm_passes.dubm" "$dir/final.dubm"
}

train_ubms() {
  local front_end size
  for front_end in $front_ends; do
    size=$(sparsekit plan-speaker-run --ubm-size="$front_end")
    if [ -n "$num_gauss" ]; then size=--num-gauss=$num_gauss; fi
    # shellcheck disable=SC2086 # $size holds options
    train_ubm "$front_end" $size
    outputs+=("$exp/background/$condition$suffix/$front_end/final.dubm")
  done
}

train_and_enrol() {
  local system dir model jobs job parts split=$sets/$condition/enrol_split
  jobs=$(sparsekit split-data-dir --together="$enrolment_batch" --into="$split" "$sets/$condition/enrol" "$nj")
  for system in $systems; do
    dir=$exp/$system/$condition parts=()
    for ((job = 1; job <= jobs; job++)); do parts+=("$dir/.speakers.$job"); done
    rm -f "$dir/model$suffix.npz" "$dir/speakers$suffix.npz" "${parts[@]}"
    mkdir -p "$dir"
    model=default
    if [ "$system" != default ]; then
      model=$dir/model$suffix.npz
      launch "train_${system}_$condition$suffix" 1 sparsekit train-speaker-model --system="$system" \
        --seed=$((seed + trial - 1)) --ubm-dir="$exp/background/$condition$suffix" "$sets/$condition/background" "$model"
      outputs+=("$model")
    fi
    launch "enrol_${system}_$condition$suffix" "$jobs" \
      sparsekit enrol-speakers "$model" "$dir/.speakers.JOB" "$split/JOB"
    sparsekit combine-speakers "$model" "$dir/speakers$suffix.npz" "${parts[@]}"
    rm "${parts[@]}"
    outputs+=("$dir/speakers$suffix.npz")
  done
}

score_tests() {
  local system dir model jobs tests=$sets/$condition/test trained=original
  case $condition in
    same) tests=$sets/original/test_same ;;
    cross) tests=$sets/original/test ;;
  esac
  [[ " $trained_conditions " != *" $condition "* ]] || trained=$condition
  jobs=$(sparsekit split-data-dir --into="${tests}_split" "$tests" "$nj")
  for system in $systems; do
    dir=$exp/$system/$condition model=$exp/$system/$trained/model$suffix.npz
    [ "$system" != default ] || model=default
    mkdir -p "$dir"
    launch "verify_${system}_$condition$suffix" "$jobs" sparsekit verify-speakers --output="$dir/.part.JOB" \
      "$model" "$exp/$system/$trained/speakers$suffix.npz" "${tests}_split/JOB"
    join_jobs "$dir/.part" "$jobs" "$dir/scores$suffix"
    outputs+=("$dir/scores$suffix")
  done
}

claim_training() {
  local name
  [ "$condition" = original ] || claim 2 "$sets/$condition"
  for name in $front_ends; do claim 3 "$exp/background/$condition$suffix/$name"; done
  for name in $systems; do claim 4 "$exp/$name/$condition/"{model,speakers}"$suffix.npz"; done
}

claim_scores() {
  local name
  for name in $systems; do
    [ "$stage" -gt 5 ] || run_results+=("$exp/$name/$condition/scores$suffix")
  done
}

claim 1 "$work/data/all" "$work/data/trials" "$sets"/original/{background,enrol,test,trials,test_same,trials_same}
for name in $mismatches; do claim 2 "$sets/$name"; done
for_each_run "$trained_conditions" claim_training
for_each_run "$conditions" claim_scores
[ "$stage" -gt 1 ] || [ ! -e "$work/data/trials" ] || cmp -s "$work/data/trials" "$sets/original/trials" ||
  die "$work/data/trials is not this recipe's; move it, or pass another --work"

if begin_stage 1 "Choose the background, enrolment and test utterances" "${corpus_terms[@]}" "num_enrol=$num_enrol"; then
  rm -rf "$work/data/trials" "$sets"/original/{test_same,trials_same}
  prepare_utterances sentences "$work/data/all"
  sparsekit make-speaker-trials --num-enrol="$num_enrol" "$work/data/all" "$sets/original"
  cp "$sets/original/trials" "$work/data/trials"
  end_stage "$work/data/all" "$sets"/original/{background,enrol,test} "$work/data/trials"
fi

if begin_stage 2 "Compress all audio for each codec, and degrade the tests for each mismatch" "conditions+=$conditions"; then
  outputs=("$sets/original/trials")
  for condition in $trained_conditions; do
    if [ "$condition" != original ]; then
      compress_all "$condition"
      outputs+=("$sets/$condition"/{audio,background,enrol,test})
    fi
  done
  for condition in $mismatches; do
    rm -rf "${sets:?}/$condition"
    launch "degrade_$condition" 1 \
      sparsekit degrade-data-dir --condition="$condition" "$sets/original/test" "$sets/$condition/test"
    outputs+=("$sets/$condition/test")
  done
  end_stage "${outputs[@]}"
fi

terms=("conditions+=$trained_conditions" "seed=$seed" "trials=$trials" "@$work/data/trials")

if begin_stage 3 "Train the universal background models" \
  "${terms[@]}" "front_ends+=$front_ends" "num_gauss=$num_gauss" "ubm_passes=$ubm_passes"; then
  outputs=()
  for_each_run "$trained_conditions" train_ubms
  end_stage ${outputs[@]+"${outputs[@]}"}
fi

if begin_stage 4 "Train on the background speakers, and enrol the targets" "${terms[@]}" "systems+=$systems"; then
  outputs=()
  for_each_run "$trained_conditions" train_and_enrol
  end_stage "${outputs[@]}"
fi

if begin_stage 5 "Score every test against every target" "${terms[@]}" "tested+=$conditions" "systems+=$systems"; then
  outputs=()
  for_each_run "$conditions" score_tests
  end_stage "${outputs[@]}"
fi

if begin_stage 6 "Report error rates and DET curves"; then
  sparsekit report-speakers --systems="$systems" --conditions="$conditions" --repeats="$trials" --seed="$seed" \
    --same-trials="$sets/original/trials_same" "$sets/original/test" "$work/data/trials" "$exp"
  end_stage
fi
