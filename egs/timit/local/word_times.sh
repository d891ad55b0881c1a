#!/usr/bin/env bash
# Print TIMIT's own word times as a CTM, for judging the aligner with `sparsekit compare-ctm`.
# e.g.: egs/timit/local/word_times.sh /path/to/timit >words.ctm
set -euo pipefail

# shellcheck disable=SC2016 # the dollars are awk's
find "${1:?give the TIMIT folder}/" -iname '*.wrd' -exec awk '$2 > $1 {
  depth = split(tolower(FILENAME), parts, "/")
  sub(/.*-/, "", parts[depth - 1])
  sub(/\..*/, "", parts[depth])
  printf "%s_%s 1 %.4f %.4f %s\n", parts[depth - 1], parts[depth], $1 / 16000, ($2 - $1) / 16000, $3
}' {} +
