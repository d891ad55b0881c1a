"""Check a speaker recipe's choices, and print a line each of what it will run.

The lines are the systems, the conditions, those that need their own training, those that degrade the tests, the UBMs'
front ends, and the speakers in a batch of enrolment.

Recipes call this.

e.g.: sparsekit plan-speaker-run --systems=all --conditions="original adaptive4"
"""

from pathlib import Path

from sparsekit.choices import expand_all
from sparsekit.cli._options import Args, Parser
from sparsekit.codec.registry import find_codec
from sparsekit.corpora.librispeech import CHAPTERS, has_chapters
from sparsekit.errors import SparsekitError
from sparsekit.speaker.conditions import MISMATCHES, ORIGINAL, SESSION_CONDITIONS
from sparsekit.speaker.storage import DEFAULT
from sparsekit.speaker.systems import ENROLMENT_BATCH, SYSTEMS
from sparsekit.speaker.training import SYSTEM_NAMES
from sparsekit.speaker.ubm import FRAMES_PER_GAUSSIAN, MAX_GAUSSIANS

ALL_SYSTEMS = [*SYSTEM_NAMES, DEFAULT]
ALL_CODECS = ["cpi", "cpi_mid", "dft", "dct", "dwt", "adaptive4", "adaptive8", "opus4", "opus8"]


def add_arguments(parser: Parser) -> None:
    parser.option("--systems", "all", "Systems, separated by spaces")
    parser.option("--conditions", "", "Conditions, separated by spaces; left out, those that suit the corpus")
    parser.option("--corpus", "", "The corpus's folder, to see whether it has several sessions a speaker")
    parser.option(
        "--ubm-size", "", "Print instead the options that size this front end's UBM", choices=list(MAX_GAUSSIANS)
    )


def run(args: Args) -> None:
    if args.ubm_size:
        print(f"--num-gauss={MAX_GAUSSIANS[args.ubm_size]} --frames-per-gauss={FRAMES_PER_GAUSSIAN}")
        return
    systems = expand_all("--systems", args.systems.split(), ALL_SYSTEMS)
    if unknown := [name for name in systems if name not in ALL_SYSTEMS]:
        raise SparsekitError(f"there is no speaker system '{unknown[0]}'; choose from {' '.join(ALL_SYSTEMS)}")
    has_sessions = bool(args.corpus) and has_chapters(Path(args.corpus))
    plain, usual = (SESSION_CONDITIONS, [*SESSION_CONDITIONS, "phone"]) if has_sessions else ([ORIGINAL], [ORIGINAL])
    conditions = expand_all("--conditions", args.conditions.split() or usual, [*plain, *MISMATCHES, *ALL_CODECS])
    if not has_sessions and set(conditions) & set(SESSION_CONDITIONS):
        raise SparsekitError(f"'same' and 'cross' need sessions; use LibriSpeech, or data with a file {CHAPTERS}")
    uncoded = (ORIGINAL, *SESSION_CONDITIONS, *MISMATCHES)
    for condition in set(conditions).difference(uncoded):
        try:
            find_codec(condition)
        except SparsekitError as error:
            raise SparsekitError(f"{error}; the other conditions are {' '.join(uncoded)}") from None
    trained = dict.fromkeys(ORIGINAL if condition in uncoded else condition for condition in conditions)
    degraded = [condition for condition in conditions if condition in MISMATCHES]
    front_ends = sorted({front_end for name in systems if name in SYSTEMS for front_end in SYSTEMS[name].ubms})
    print(*map(" ".join, (systems, conditions, trained, degraded, front_ends)), ENROLMENT_BATCH, sep="\n")
