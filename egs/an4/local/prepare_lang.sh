#!/usr/bin/env bash
# Makes a lang directory as Kaldi's utils/prepare_lang.sh does by default (phones marked by their place in the word,
# optional silence between words), and a grammar that loops over all words with equal probability.
set -euo pipefail
export LC_ALL=C

if [ $# -ne 2 ]; then
  echo "Usage: $0 <data-dir, with lexicon.txt and text> <lang-dir>" >&2
  exit 1
fi
unknown=$(awk 'NR == FNR { known[$1]; next }
  { for (i = 2; i <= NF; i++) if (!($i in known)) { print $1 " says " $i; exit } }' "$1/lexicon.txt" "$1/text")
if [ -n "$unknown" ]; then
  echo "${0##*/}: $1/text: $unknown, which is not in the lexicon; add the word" >&2
  exit 1
fi
mkdir -p "$2"
cp "$1/lexicon.txt" "$2"
cd "$2"

# Every pronunciation ends in a disambiguation symbol, which tells homophones apart.
awk '{
  phones = ""
  for (i = 2; i <= NF; i++) phones = phones " " $i "_" (NF == 2 ? "S" : i == 2 ? "B" : i == NF ? "E" : "I")
  print $1 phones, "#" (++seen[phones])
}' lexicon.txt >lexicon_disambig.txt

awk '{ for (i = 2; i <= NF; i++) print $i }' lexicon.txt | sort -u |
  awk 'BEGIN { print "<sil>" } { print $1 "_B", $1 "_E", $1 "_I", $1 "_S" }' >sets.txt
awk '{ print $NF }' lexicon_disambig.txt | sort -u >disambig.txt
echo "<eps>" | cat - sets.txt disambig.txt | awk '{ for (i = 1; i <= NF; i++) print $i, n++ }' >phones.txt
awk 'BEGIN { print "<eps>", 0 } !seen[$1]++ { print $1, ++n }' lexicon.txt >words.txt
for name in sets disambig; do
  awk 'NR == FNR { id[$1] = $2; next } { for (i = 1; i <= NF; i++) $i = id[$i]; print }' \
    phones.txt $name.txt >$name.int
done
sed 's/^/shared split /' sets.int >roots.int
# The tree may ask where in its word a phone stands.
for place in 1 2 3 4; do
  awk -v place=$place 'NR > 1 { printf "%s ", $place } END { print "" }' sets.int
done >extra_questions.int

cat >topo <<TOPOLOGY
<Topology>
<TopologyEntry>
<ForPhones> $(sed 1d sets.int | tr '\n' ' ') </ForPhones>
<State> 0 <PdfClass> 0 <Transition> 0 0.75 <Transition> 1 0.25 </State>
<State> 1 <PdfClass> 1 <Transition> 1 0.75 <Transition> 2 0.25 </State>
<State> 2 <PdfClass> 2 <Transition> 2 0.75 <Transition> 3 0.25 </State>
<State> 3 </State>
</TopologyEntry>
<TopologyEntry>
<ForPhones> 1 </ForPhones>
<State> 0 <PdfClass> 0 <Transition> 0 0.25 <Transition> 1 0.25 <Transition> 2 0.25 <Transition> 3 0.25 </State>
<State> 1 <PdfClass> 1 <Transition> 1 0.25 <Transition> 2 0.25 <Transition> 3 0.25 <Transition> 4 0.25 </State>
<State> 2 <PdfClass> 2 <Transition> 1 0.25 <Transition> 2 0.25 <Transition> 3 0.25 <Transition> 4 0.25 </State>
<State> 3 <PdfClass> 3 <Transition> 1 0.25 <Transition> 2 0.25 <Transition> 3 0.25 <Transition> 4 0.25 </State>
<State> 4 <PdfClass> 4 <Transition> 4 0.75 <Transition> 5 0.25 </State>
<State> 5 </State>
</TopologyEntry>
</Topology>
TOPOLOGY

# Words run from state 1 back to it, half of the time through state 2, which adds a silence.
compile_lexicon() {
  awk -v unused="$1" '
    BEGIN { half = log(2); fresh = 3; print 0, 1, "<eps> <eps>", half; print 0, 2, "<eps> <eps>", half }
    {
      from = 1; word = $1; last = NF - unused
      for (i = 2; i < last; i++) { print from, fresh, $i, word; from = fresh++; word = "<eps>" }
      print from, 1, $last, word, half
      print from, 2, $last, word, half
    }
    END { print 2, 1, "<sil> <eps>"; print 1 }' lexicon_disambig.txt |
    fstcompile --isymbols=phones.txt --osymbols=words.txt | fstarcsort --sort_type=olabel
}
compile_lexicon 1 >L.fst
compile_lexicon 0 >L_disambig.fst

awk 'END { for (word = 1; word < NR; word++) print 0, 0, word, word, log(NR - 1); print 0 }' words.txt |
  fstcompile >G.fst
