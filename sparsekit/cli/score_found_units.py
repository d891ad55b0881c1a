"""Score what find-units found against a reference: precision, recall, F1, and false alarms an hour.

Each side is a CTM, a TextGrid, an Audacity label file, or a folder of those two. A found unit is a hit if its middle
lies within --collar of a reference unit with its label, in any letter case, that no other has claimed.

e.g.: sparsekit score-found-units --classes="yes no" reference.ctm found.ctm recordings
"""

from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.corpora.inputs import AUDIO_HELP, read_sources
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import class_name, read_timed_labels
from sparsekit.report.spotting import DEFAULT_COLLAR, score_found


def add_arguments(parser: Parser) -> None:
    parser.option("--classes", "", "The labels that were searched for, with spaces between; by default all")
    parser.option("--collar", DEFAULT_COLLAR, "Seconds that a hit may lie outside its reference unit", minimum=0)
    parser.option("--tier", "", "The reference's TextGrid tier, if there are several")
    parser.positional("reference", "The true units")
    parser.positional("found", "What find-units wrote")
    parser.positional("audio", f"What was searched, for the false alarms an hour: {AUDIO_HELP}", nargs="*")


def run(args: Args) -> None:
    reference, found = read_timed_labels(Path(args.reference), args.tier), read_timed_labels(Path(args.found))
    seconds = (
        {source.key: source.audio.length / source.audio.rate for source in read_sources(args.audio)}
        if args.audio
        else {}
    )
    searched = seconds.keys() or {unit.recording for unit in found}
    if seconds and (strays := {unit.recording for unit in found} - searched):
        raise SparsekitError(
            f"{args.found}: names {min(strays)}, which is not among the audio; give all that was searched"
        )
    if reference and searched and not any(unit.recording in searched for unit in reference):
        raise SparsekitError(
            f"{args.reference}: names none of the recordings, such as {min(searched)}; use those names"
        )
    reference = [unit for unit in reference if not seconds or unit.recording in seconds]
    if wanted := {class_name(label).casefold() for label in args.classes.split()}:
        reference, found = ([unit for unit in side if unit.label.casefold() in wanted] for side in (reference, found))
    score = score_found(reference, found, args.collar)
    print(f"precision {score.precision:.4f}\nrecall {score.recall:.4f}\nf1 {score.f1:.4f}")
    print(f"hits {score.hits}\nmisses {score.misses}\nfalse_alarms {score.false_alarms}")
    if hours := sum(seconds.values()) / 3600:
        print(f"false_alarms_per_hour {score.false_alarms / hours:.2f}")
