# shellcheck shell=bash disable=SC2034 # the recipes use the variables
# What every recipe shares: its common options, its stages, and going on with an earlier run.
# A recipe stays in the caller's folder, so relative paths mean what the caller meant.

unset SPARSEKIT_WORK SPARSEKIT_NJ SPARSEKIT_CMD
# shellcheck source=utils/step.sh
. "$SPARSEKIT_ROOT/utils/step.sh"
work=${recipe:?} cmd=${train_cmd:?} steps=$SPARSEKIT_ROOT/steps

corpus=       # The corpus folder; an4 downloads AN4 (./an4 is a folder); left out: the synthetic demo
stage=        # Go on with the run in --work from this stage, with that run's options except those given
stop_stage=99 # The last stage to run
seed=0        # The same seed gives the same results, at any --nj

option_files+=("${BASH_SOURCE[0]}")
path_options="corpus"
shopt -u patsub_replacement 2>/dev/null || true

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

parse_options() {
  # shellcheck source=utils/parse_options.sh
  . "$SPARSEKIT_ROOT/utils/parse_options.sh"
  [ $# -eq 0 ] || die "'$1' is not an option; quote a list, as in --systems \"a b\""
}

# read_options PIPELINE "$@": set and check the options. With --stage, the earlier run's stand in for the defaults.
# Those that $path_options lists name inputs, and become absolute.
read_options() {
  local name value
  pipeline=$1 option_names='' earlier_rows=''
  shift
  parse_options
  for name in $(described_options | cut -d ' ' -f 1 | grep -vx 'work\|stage\|stop_stage\|data'); do
    option_names="$option_names $name"
    printf -v "default_$name" %s "${!name}"
  done
  parse_options "$@"
  [ -n "$work" ] || die "--work is empty; name a folder"
  [ -z "$corpus" ] || [ -z "${data:-}" ] || die "pass --corpus or --data, not both"
  work=$(absolute "$work") saved_options=$work/exp/stages/$pipeline.options
  if [ -f "$saved_options" ]; then
    earlier_rows=$(sed -n 's/^systems //p; s/^conditions //p' "$saved_options" | tr '\n' ' ')
    while [ -n "$stage" ] && read -r name value; do
      [[ "$option_names " != *" $name "* ]] || printf -v "$name" %s "${value//<work>/$work}"
    done <"$saved_options"
    parse_options "$@"
  fi
  corpus=${data:-$corpus} is_resumed=${stage:+true} stage=${stage:-1}
  for name in stage stop_stage nj seed; do
    [[ ${!name} =~ ^(0|[1-9][0-9]*)$ ]] || die "--${name//_/-} takes a whole number, not '${!name}'"
  done
  [ "$nj" -ge 1 ] || die "--nj must be 1 or more"
  [ "$stage" -le "$stop_stage" ] || die "--stage $stage is after --stop-stage $stop_stage, so nothing would run"
  [ "$stage" -le 1 ] || [ -f "$saved_options" ] ||
    die "$work holds no run to go on with; check --work, or start one by leaving out --stage"
  export SPARSEKIT_SOURCES=
  for name in $path_options; do
    case $name=${!name} in corpus=an4 | encoder=default | "$name=") continue ;; esac
    [ -e "${!name}" ] || die "--${name//_/-} ${!name}: is not a folder or a file; check the path"
    printf -v "$name" %s "$(absolute "${!name}")"
    SPARSEKIT_SOURCES=$SPARSEKIT_SOURCES${!name}$'\n'
  done
}

# plan_run [OPTION]...: check the experiment's options, start the run, and leave its plan in the file $plan.
plan_run() {
  local lines
  lines=$(sparsekit plan-run "$pipeline" --systems="$systems" --conditions="$conditions" --seed="$seed" "$@")
  systems=$(sed -n 's/^systems //p' <<<"$lines") conditions=$(sed -n 's/^conditions //p' <<<"$lines")
  start_run
  plan=$exp/stages/$pipeline.plan
  printf '%s\n' "$lines" >"$plan"
}

# start_run: lock the work folder, and set $exp.
start_run() {
  local row special='[[:space:]"'\''`$;&()<>\]'
  mkdir -p -- "$work/exp/stages" 2>/dev/null || die "cannot write in $work; pass another --work"
  work=$(absolute "$work") exp=$work/exp saved_options=$exp/stages/$pipeline.options
  case $work in
    *JOB* | *'|'*) die "$work holds 'JOB' or '|', which Kaldi's launchers and tables rewrite; pass another --work" ;;
  esac
  [[ ${cmd%% *} != *.pl || ! $work =~ $special ]] ||
    die "${cmd%% *} gives its log's path to a shell unquoted, which would misread $work; pass a plainer --work"
  exec 9>>"$exp/stages/lock"
  SPARSEKIT_TRACKING='' track open <&9
  export SPARSEKIT_WORK=$work SPARSEKIT_NJ=$nj SPARSEKIT_CMD=$cmd
  is_adding=false open_stage=
  for row in ${earlier_rows:+${systems:-} ${conditions:-}}; do
    [[ " $earlier_rows " == *" $row "* ]] || is_adding=true
  done
  trap 'finish_run $?' EXIT
}

# changed_options: a line of "name value" for each option that is not at its default, and for the rows.
changed_options() {
  local name default value
  for name in $option_names; do
    default=default_$name value=${!name//$'\n'/ }
    [[ $value == "${!default}" && ! $name =~ ^(systems|conditions)$ ]] || printf '%s %s\n' "$name" "$value"
  done
}

# stage N TITLE: the steps that follow are stage N's. Before --stage they only check their outputs, and stop the run
# if those are missing or were made from other data or settings.
stage() {
  local name value options=
  [ "$1" -le "$stop_stage" ] || exit 0
  if [ -n "$is_resumed" ] && [ -f "$saved_options" ]; then
    while read -r name value; do
      [[ $value =~ ^[A-Za-z0-9_./:,=+@%-]+$ ]] || value="\"$value\""
      options="$options --${name//_/-} $value"
    done <<<"$(changed_options)"
    log "Going on with the run in $work, with$options"
  fi
  is_resumed=
  export SPARSEKIT_TRACKING="--pipeline=$pipeline --stage=$1 --first-stage=$stage --adding=$is_adding"
  [ "$1" -ge "$stage" ] || return 0
  options=$(changed_options)
  printf '%s\n' "${options//"$work"\//<work>/}" >"$saved_options"
  open_stage=$1
  log "Stage $1: $2"
}

finish_run() {
  end_step fail
  if [ "$1" -ne 0 ]; then
    [ -z "$open_stage" ] || log "Stage $open_stage did not finish; resume with --stage $open_stage"
  elif [ -z "$open_stage" ]; then
    die "there is no stage $stage; --help lists the stages"
  elif [ -z "$corpus" ] && [ -n "${real_speech=--corpus an4}" ]; then
    log "This was SYNTHETIC speech. For real speech: $0 $real_speech"
  fi
}
