# shellcheck shell=bash disable=SC2034 # the recipes use the variables
# The options of the codec recipes.

systems=all      # Codecs, as `sparsekit list-codecs` names them; adaptive and opus take any ratio, as in adaptive12
conditions=clean # clean, or whiteN for white noise at N dB before coding; all is "clean white10 white0"
max_utts=0       # Use only this many utterances, evenly spread (the paper took 100); 0 uses all

option_files+=("${BASH_SOURCE[0]}")
