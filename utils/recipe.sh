# shellcheck shell=bash disable=SC2034 # the recipes use the variables
# What every recipe shares: its common options, stages that can be resumed, and jobs.
# A recipe stays in the caller's folder, so relative paths mean what the caller meant.

corpus=                         # The corpus folder; an4 downloads AN4 (./an4 is a folder); left out: the synthetic demo
work=${recipe:?}                # Where data/ and exp/ go
stage=1                         # The first stage to run
stop_stage=99                   # The last stage to run
nj=$(getconf _NPROCESSORS_ONLN) # The most jobs for a step
cmd=${train_cmd:?}              # The job launcher; see cmd.sh
seed=0                          # The same seed gives the same results, at any --nj

option_files=("${BASH_SOURCE[0]}")
# Work is shared out as jobs. One thread each keeps them off each other's cores, and rounds the same at any --nj.
one_thread=(OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 VECLIB_MAXIMUM_THREADS=1 NUMBA_NUM_THREADS=1)
export "${one_thread[@]}"
unset SPARSEKIT_NUM_THREADS

log() { printf '%s %s\n' "$(date +%H:%M:%S)" "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# absolute PATH: the path from the root; empty stays empty.
absolute() {
  if [ -d "$1" ]; then
    (CDPATH='' cd -- "$1" && pwd -P)
  elif [ -n "$1" ] && [ -d "$(dirname -- "$1")" ]; then
    printf '%s/%s\n' "$(absolute "$(dirname -- "$1")")" "$(basename -- "$1")"
  else
    printf '%s\n' "$1"
  fi
}

# start_run PIPELINE "$@": check the options, lock the work folder, and set $exp.
start_run() {
  local name special='[[:space:]"'\''`$;&()<>\]'
  pipeline=$1
  [ $# -eq 1 ] || die "'$2' is not an option; quote a list, as in --systems \"a b\""
  for name in stage stop_stage nj seed; do
    [[ ${!name} =~ ^(0|[1-9][0-9]*)$ ]] || die "--${name//_/-} takes a whole number, not '${!name}'"
  done
  [ "$nj" -ge 1 ] || die "--nj must be 1 or more"
  [ "$stage" -le "$stop_stage" ] || die "--stage $stage is after --stop-stage $stop_stage, so nothing would run"
  [ -z "$corpus" ] || [ -z "${data:-}" ] || die "pass --corpus or --data, not both"
  corpus=${corpus:-${data:-}}
  [ -z "$corpus" ] || [ "$corpus" = an4 ] || [ -e "$corpus" ] || die "$corpus is not a folder or a file; check the path"
  [ -n "$work" ] || die "--work is empty; name a folder"
  mkdir -p -- "$work/exp/stages" 2>/dev/null || die "cannot write in $work; pass another --work"
  work=$(absolute "$work")
  case $work in
    *JOB* | *'|'*) die "$work holds 'JOB' or '|', which Kaldi's launchers and tables rewrite; pass another --work" ;;
  esac
  [[ ${cmd%% *} != *.pl || ! $work =~ $special ]] ||
    die "${cmd%% *} gives its log's path to a shell unquoted, which would misread $work; pass a plainer --work"
  exp=$work/exp
  claims=() queued=()
  # Removed as soon as a stage starts, so that a run that fails leaves none.
  run_results=("$exp/results.tsv" "$exp/report.html" "$exp/results_$pipeline.tsv" "$exp/report_$pipeline.html")
  exec 9>>"$exp/stages/lock"
  sparsekit lock-work-dir "$work" <&9
  find "$exp" "$work/data" -name '.*.[0-9]*.partial' -prune -exec rm -rf {} + 2>/dev/null || true
  corpus_terms=(corpus=an4)
  if [ "$corpus" != an4 ]; then
    corpus=$(absolute "$corpus")
    corpus_terms=(corpus="$corpus" "@$corpus")
    claims+=("@$corpus")
  fi
  for name in "$exp" "$work"/data/{all,utterances,speaker,kaldi}; do
    [[ $corpus/ != "$name"/* ]] || die "$corpus would be replaced by this run; pass another --work"
  done
  is_running=false
  trap 'finish_run $?' EXIT
  trap 'exit 130' INT
}

# claim N PATH...: stage N deletes or replaces these paths. Call this before the first stage, which then starts only
# if they hold no input, and nothing but what recipes have made.
claim() {
  local path sign='='
  if [ "$1" -ge "$stage" ] && [ "$1" -le "$stop_stage" ]; then sign='>'; fi
  shift
  for path in "$@"; do claims+=("$sign$path"); done
}

finish_run() {
  if $is_running; then sparsekit claim-outputs --end -- "$work" || true; fi
  if [ "$1" -ne 0 ]; then
    [ -z "${open_stage:-}" ] || log "Stage $open_stage did not finish; resume with --stage $open_stage"
  elif ! $is_running; then
    die "there is no stage $stage; --help lists the stages"
  elif [ -z "$corpus" ]; then
    log "This was SYNTHETIC speech. For real speech: $0 ${real_speech:---corpus an4}"
  fi
}

# begin_stage N TITLE [name=value | name+=words | @input]...: true if stage N is to run. An earlier stage must
# have finished with the same settings and inputs, or the recipe stops and says which stage to rerun.
begin_stage() {
  local number=$1 title=$2 stamp
  shift 2
  if [ "$number" -lt "$stage" ]; then
    sparsekit stamp-stage --check -- "$work" "$pipeline" "$number" "$@" || exit 1
    return 1
  fi
  [ "$number" -le "$stop_stage" ] || return 1
  if ! $is_running; then
    claim "$number" "${run_results[@]}"
    sparsekit claim-outputs -- "$work" "${claims[@]}" || exit 1
    for stamp in "$exp/stages/$pipeline".*; do
      if [ -e "$stamp" ] && [ "${stamp##*.}" -ge "$number" ]; then rm -f "$stamp"; fi
    done
    rm -f "${run_results[@]}"
  fi
  is_running=true open_stage=$number stage_terms=("$@")
  log "Stage $number: $title"
}

# end_stage OUTPUT...: record that the stage finished, and the files and folders that it made.
end_stage() {
  local output
  for output in "$@"; do stage_terms+=(">$output"); done
  sparsekit stamp-stage -- "$work" "$pipeline" "$open_stage" ${stage_terms[@]+"${stage_terms[@]}"}
  open_stage=
}

# launch NAME JOBS COMMAND...: run the command as jobs 1 to JOBS through $cmd, $nj at a time, with JOB replaced by
# the number and logs in exp/log/NAME.JOB.log. Launchers hand their words to a shell, so each is quoted.
launch() {
  local name=$1 jobs=$2 first last word words=() plain='^[A-Za-z0-9_./:,=+@%-]+$'
  local escapes='s/\\/\\\\/g; s/ /\\x20/g; s/'\''/\\x27/g'
  shift 2
  for word in "$@"; do
    if ! [[ $word =~ $plain ]]; then
      word=$(printf %s "$word" | sed "$escapes")
      word="\$'$word'"
    fi
    words+=("$word")
  done
  for ((first = 1; first <= jobs; first += nj)); do
    last=$((first + nj - 1 < jobs ? first + nj - 1 : jobs))
    # shellcheck disable=SC2086 # $cmd holds a launcher and its options
    $cmd "JOB=$first:$last" "$exp/log/$name.JOB.log" env "${one_thread[@]}" "${words[@]}"
  done
}

# add_job COMMAND...: queue a command for run_jobs.
add_job() {
  local word line='' quote="'\\''" plain='^[A-Za-z0-9_./:,=+@%-]+$'
  for word in "$@"; do
    [[ $word =~ $plain ]] || word=\'${word//\'/$quote}\'
    line="${line:+$line }$word"
  done
  queued+=("$line")
}

# run_jobs NAME: deal the queued commands out to at most $nj jobs, and run those. Each job is a script beside its log,
# exp/log/NAME.JOB.sh, and the log shows each command before its output.
run_jobs() {
  local count=$((${#queued[@]} < nj ? ${#queued[@]} : nj)) job at
  mkdir -p "$exp/log"
  for ((job = 1; job <= count; job++)); do
    for ((at = job - 1; at < ${#queued[@]}; at += count)); do printf '%s\n' "${queued[at]}"; done >"$exp/log/$1.$job.sh"
  done
  queued=()
  launch "$1" "$count" sparsekit run-commands "$exp/log/$1.JOB.sh"
}

# prepare_utterances DEMO_KIND DIR [OPTION]...: make DIR, with one entry an utterance, from $corpus.
prepare_utterances() {
  local kind=$1 target=$2 source=$corpus
  shift 2
  if [ -z "$corpus" ]; then
    log "No corpus was given, so this is the demo on SYNTHETIC speech"
    source=$work/data/demo_$kind
    sparsekit make-demo-corpus --kind="$kind" "$source"
  elif [ "$corpus" = an4 ]; then
    source=$work/downloads/an4
    sparsekit download-an4 "$source"
  fi
  sparsekit prepare-data "$@" "$source" "$target"
}
