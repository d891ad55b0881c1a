# shellcheck shell=bash
# Source this from anywhere: it puts `sparsekit` on PATH, making .venv on first use.

SPARSEKIT_ROOT=$(CDPATH='' cd -P -- "$(dirname -- "${BASH_SOURCE[0]:-$0}")" && pwd)
export SPARSEKIT_ROOT

sparsekit_bin() {
  local python
  # An environment that is active and already runs this checkout is left in charge.
  python=$(command -v sparsekit) && python=${python%/*}/python
  if [ -x "$python" ] && ! [ "${python%/*}" -ef "$SPARSEKIT_ROOT/.venv/bin" ] &&
    [ "$("$python" -I -c 'import sparsekit; print(sparsekit.__path__[0])' 2>/dev/null)" -ef "$SPARSEKIT_ROOT/sparsekit" ]; then
    echo "${python%/*}"
    return
  fi
  for python in "$SPARSEKIT_ROOT/.venv/bin/python" python3 python3.15 python; do
    if "$python" -S -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null; then
      "$python" "$SPARSEKIT_ROOT/utils/install.py" >&2 && echo "$SPARSEKIT_ROOT/.venv/bin"
      return
    fi
  done
  echo "path.sh: found no Python 3.15 or later; install one and put it on PATH" >&2
  return 1
}

SPARSEKIT_BIN=$(sparsekit_bin) || return 1
unset -f sparsekit_bin
export PATH="$SPARSEKIT_BIN:$PATH"
