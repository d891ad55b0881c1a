# shellcheck shell=bash disable=SC2154 # a recipe may list option_files
# Source this after setting defaults. As in Kaldi, `--num-iters 5` sets num_iters, which must have a default;
# `--config FILE` is sourced first; parsing ends at the first positional argument.
# `--help` shows the script's opening comment, and each default that has a comment beside it.

option_error() {
  echo "${0##*/}: $1" >&2
  exit 1
}

# described_options: a line of "name comment" for each default that has a comment beside it.
described_options() {
  cat ${option_files[@]+"${option_files[@]}"} "$0" | sed -n 's/^\([a-z_]*\)=[^#]* # \(.*\)/\1 \2/p'
}

print_help() {
  local name comment
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" | grep -v '^shellcheck' || true
  echo
  described_options | while read -r name comment; do
    printf '  --%-14s %s%s\n' "${name//_/-}" "$comment" "${!name:+ (default: ${!name})}"
  done
}

option_name=
for option_word in "$@"; do
  if [ "$option_name" = --config ]; then
    [ -r "$option_word" ] || option_error "cannot read the config file $option_word; check the path"
    eval "$(LC_ALL=C sed $'1s/^\xef\xbb\xbf//' <"$option_word" | tr -d '\r')"
  fi
  option_name=$option_word
done

while [ $# -gt 0 ]; do
  case $1 in
    -h | --help)
      cat <<<"$(print_help)" 2>/dev/null || true # a reader such as head may stop early
      exit 0
      ;;
    --*=*) option_error "write '${1%%=*} ${1#*=}', not '$1'" ;;
    --*) ;;
    *) break ;;
  esac
  option_name=${1#--}
  option_name=${option_name//-/_}
  if [ "$option_name" != config ]; then
    if ! [[ $option_name =~ ^[a-z][a-z0-9_]*$ ]] || [ -z "${!option_name+set}" ]; then
      option_error "$1 is not an option; --help lists them"
    fi
    [ $# -ge 2 ] || option_error "$1 needs a value"
    if [[ ${!option_name} =~ ^(true|false)$ ]] && ! [[ $2 =~ ^(true|false)$ ]]; then
      option_error "$1 takes true or false, not '$2'"
    fi
    printf -v "$option_name" %s "$2"
  fi
  shift 2 || option_error "$1 needs a value"
done
