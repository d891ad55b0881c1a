# shellcheck shell=bash
# shellcheck source=path.sh
. "$(dirname -- "${BASH_SOURCE[0]}")/../../path.sh" || return 1
export LC_ALL=C
