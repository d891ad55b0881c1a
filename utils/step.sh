# shellcheck shell=bash disable=SC2034 # the scripts use the variables
# What the scripts in steps/ and the recipes share: steps that are done again only when they have to be, and jobs.
# A recipe tells its steps of itself in the environment. A step that is run by hand always does its work.

work=${SPARSEKIT_WORK:-.}                        # Holds data/, and exp/ with the logs and stamps
nj=${SPARSEKIT_NJ:-$(getconf _NPROCESSORS_ONLN)} # The most jobs for a step
cmd=${SPARSEKIT_CMD:-sparsekit run-local}        # The job launcher; see cmd.sh

option_files=("${BASH_SOURCE[0]}")
step_rows=() queued=() open_step=
# Work is shared out as jobs. One thread each keeps them off each other's cores, and rounds the same at any --nj.
one_thread=(OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 VECLIB_MAXIMUM_THREADS=1 NUMBA_NUM_THREADS=1)
export "${one_thread[@]}" LC_ALL=C
unset SPARSEKIT_NUM_THREADS

log() { printf '%s %s\n' "$(date +%H:%M:%S)" "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# read_arguments "NAME..." "$@": parse a step's options, and give each of its arguments to the variable NAME.
read_arguments() {
  local argument_names=$1 argument
  shift
  # shellcheck source=utils/parse_options.sh
  . "$(dirname -- "${BASH_SOURCE[0]}")/parse_options.sh"
  [ $# -eq "$(wc -w <<<"$argument_names")" ] || die "takes the arguments <${argument_names// /> <}>; see --help"
  for argument in $argument_names; do
    printf -v "$argument" %s "$1"
    shift
  done
}

# planned NAME [KEY]: the rest of each line of the file $plan that starts with these words.
planned() { sed -n "s/^$* //p" "${plan:?}"; }

# read_plan NAME...: give each of the plan's values to the variable of its name.
read_plan() {
  local name
  [ -f "$plan" ] || die "there is no plan $plan; make one with: sparsekit plan-run"
  for name in "$@"; do printf -v "$name" %s "$(planned "$name")"; done
}

# track ACTION [WORD]...
track() {
  # shellcheck disable=SC2086 # several options
  sparsekit track-steps ${SPARSEKIT_TRACKING:-} -- "$1" "$work" "${@:2}"
}

# add_row ROW TERM...: the next step has a part, such as one system, with these terms of its own.
add_row() { step_rows+=(":$1" "${@:2}"); }

# begin_step NAME TERM...: true if there is work to do; $due then lists its rows, and their outputs are cleared.
# A term is a setting (name=value), an input (@path), or an output (>path), which may be a pattern. An output +path is
# kept while the settings and inputs stay, for work that goes on where it was.
begin_step() {
  due=$(track begin "$@" ${step_rows[@]+"${step_rows[@]}"}) || exit 1
  step_rows=()
  [ -n "$due" ] && open_step=$1
}

# end_step [fail]: stamp the rows as finished, or only record the files that they left.
end_step() {
  local name=$open_step
  open_step=
  # shellcheck disable=SC2086 # several rows
  [ -z "$name" ] || track "${1:-end}" "$name" $due
}
trap 'end_step fail' EXIT
trap 'exit 130' INT

# of_trial NAME: the name for the files of trial number $trial. The first trial's have no number.
of_trial() { if [ "${trial:?}" -eq 1 ]; then echo "$1"; else echo "$1.$trial"; fi; }

# rows_to_report STEP SETTING...: the plan's rows, and that step's earlier ones that are up to date with these settings.
rows_to_report() {
  # shellcheck disable=SC2046 # several rows
  track rows "$@" $(planned rows)
}

# begin_report PIPELINE EXP "ROW..." [NAME]...: begin the last step, which writes the results, and each NAME in each
# row's folder. They go as soon as any other step has work, so that a run that fails leaves none.
begin_report() {
  local row name outputs=(">$2/"{results{,_"$1"}.tsv,report{,_"$1"}.html})
  for row in $3; do for name in "${@:4}"; do outputs+=(">$2/$row/$name"); done; done
  begin_step report "${outputs[@]}"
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
    $cmd "JOB=$first:$last" "$work/exp/log/$name.JOB.log" env "${one_thread[@]}" "${words[@]}"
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
  mkdir -p "$work/exp/log"
  for ((job = 1; job <= count; job++)); do
    for ((at = job - 1; at < ${#queued[@]}; at += count)); do
      printf '%s\n' "${queued[at]}"
    done >"$work/exp/log/$1.$job.sh"
  done
  queued=()
  launch "$1" "$count" sparsekit run-commands "$work/exp/log/$1.JOB.sh"
}
