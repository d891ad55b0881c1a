#!/usr/bin/env bash
# Install what the tests need and run them. Arguments go to pytest.
set -euo pipefail
cd "$(dirname -- "$0")/.."
. ./path.sh
python utils/install.py test
exec .venv/bin/python -m pytest --numprocesses=auto --maxprocesses=4 "$@"
