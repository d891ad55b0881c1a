#!/usr/bin/env bash
# Install what the tests need and run the quick ones, or with --all first, the slow ones too. The rest goes to pytest.
set -euo pipefail
cd "$(dirname -- "$0")/.."
chosen="not slow"
if [ "${1:-}" = --all ]; then
  chosen=
  shift
fi
. ./path.sh
python utils/install.py test
exec .venv/bin/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal -m "$chosen" "$@"
