"""Check a speaker recipe's choices, and print its systems, conditions, UBM front ends and enrolment batch.

e.g.: sparsekit plan-speaker-run --systems=all --conditions="original adaptive4"
"""

from sparsekit.choices import expand_all
from sparsekit.cli._options import Args, Parser
from sparsekit.codec.registry import find_codec
from sparsekit.speaker.systems import ENROLMENT_BATCH, SYSTEMS, find_system
from sparsekit.speaker.ubm import FRAMES_PER_GAUSSIAN, MAX_GAUSSIANS

ORIGINAL = "original"
ALL_CONDITIONS = [ORIGINAL, "cpi", "cpi_mid", "dft", "dct", "dwt", "adaptive4", "adaptive8", "opus4", "opus8"]


def add_arguments(parser: Parser) -> None:
    parser.option("--systems", "all", "Systems, separated by spaces")
    parser.option("--conditions", ORIGINAL, "Conditions, separated by spaces")
    parser.option(
        "--ubm-size", "", "Print instead the options that size this front end's UBM", choices=list(MAX_GAUSSIANS)
    )


def run(args: Args) -> None:
    if args.ubm_size:
        print(f"--num-gauss={MAX_GAUSSIANS[args.ubm_size]} --frames-per-gauss={FRAMES_PER_GAUSSIAN}")
        return
    systems = expand_all("--systems", args.systems.split(), SYSTEMS)
    conditions = expand_all("--conditions", args.conditions.split(), ALL_CONDITIONS)
    for condition in conditions:
        if condition != ORIGINAL:
            find_codec(condition)
    front_ends = sorted({front_end for name in systems for front_end in find_system(name).ubms})
    print(*map(" ".join, (systems, conditions, front_ends)), ENROLMENT_BATCH, sep="\n")
