"""Check an experiment's options, and print its plan: lines of `name value`, which the scripts in steps/ read.

The pipeline is units, speaker, codec or kaldi. Each takes --systems, --conditions and more, which its --help lists.

e.g.: sparsekit plan-run units --systems="mfcc pca" --conditions=all
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from sparsekit.choices import expand_all
from sparsekit.cli._options import Args, Parser
from sparsekit.errors import SparsekitError
lazy from sparsekit.cli import _units
lazy from sparsekit.codec.registry import ANY_RATIO, CODECS, find_codec
lazy from sparsekit.corpora.librispeech import CHAPTERS, has_chapters
lazy from sparsekit.speaker.conditions import MISMATCHES, ORIGINAL, SESSION_CONDITIONS
lazy from sparsekit.speaker.storage import DEFAULT
lazy from sparsekit.speaker.systems import ENROLMENT_BATCH, SYSTEMS
lazy from sparsekit.speaker.training import SYSTEM_NAMES
lazy from sparsekit.speaker.ubm import FRAMES_PER_GAUSSIAN, MAX_GAUSSIANS
lazy from sparsekit.units.noise import DEFAULT_SNR
lazy from sparsekit.units.settings import Settings
lazy from sparsekit.units.systems.registry import components

INTERNAL = True

_SPEAKER_CODECS = ["cpi", "cpi_mid", "dft", "dct", "dwt", "adaptive4", "adaptive8", "opus4", "opus8"]

type Lines = Iterator[tuple[object, ...]]


def add_arguments(parser: Parser) -> None:
    parser.take_all("<pipeline> [options]")


def _chosen(option: str, asked: str, known: list[str]) -> list[str]:
    names = expand_all(option, asked.split(), known)
    if unknown := [name for name in names if name not in known]:
        raise SparsekitError(f"{option} takes all, or some of {' '.join(known)}, not '{unknown[0]}'")
    return names


def _rows(systems: list[str], conditions: list[str], rows: list[str] | None = None) -> Lines:
    yield from (("systems", *systems), ("conditions", *conditions))
    yield "rows", *(rows or (f"{system}/{condition}" for condition in conditions for system in systems))


def _plan_units(parser: Parser, words: list[str]) -> Lines:
    parser.option("--task", "none", "The task of paper 1 that this is")
    parser.option("--trials", 1, "Times to train", minimum=1)
    parser.option("--shots", 0, "Units of a class to train on; 0 for all", minimum=0)
    parser.option("--noise", "", "Audio file of noise; by default babble")
    parser.option("--snr", DEFAULT_SNR, "Ratio of speech to noise in the noisy conditions, in dB")
    _units.add_settings_arguments(parser)
    plan = _units.plan_of(args := parser.parse(words))
    yield from _rows(plan.systems, plan.conditions)
    yield "trainings", *plan.trainings
    yield from ((name, getattr(args, name)) for name in ("task", "seed", "trials", "shots", "noise", "snr"))
    yield "streams", *(stream.name for stream in plan.streams)
    yield "with_dictionaries", *(name for name, system in plan.trained_systems.items() if system.has_front_ends)
    for name in dict.fromkeys([*plan.systems, *plan.trained_systems]):
        parts = {part: system for part, (system, _) in components(name, plan.settings).items()}
        yield "parts_of", name, *parts
        yield "streams_of", name, *dict.fromkeys(stream.name for part in parts.values() for stream in part.streams)
    own = _units.own_features_of(args)
    for name, features in own.items():
        yield from (("script", f"own_{name}", features.script), ("shift", f"own_{name}", features.shift))
    # The options are for the binaries. The settings say what they amount to, wherever the files that they name lie.
    files = {"feats": " ".join(f"{name}={script}:{shift}" for name, (script, shift) in own.items())}
    files["mfcc-config"] = args.mfcc_config and os.path.abspath(args.mfcc_config)
    files["encoder"] = os.path.abspath(args.encoder) if args.encoder != Settings.encoder else ""
    yield from (("option", f"--{name}={value}") for name, value in files.items() if value)
    yield "setting", f"encoder={plan.settings.loaded_encoder.fingerprint}"
    for name, value in plan.settings.plain().items():
        if name != "own_features":
            yield "setting", f"{name}={value}"
        if value != getattr(Settings, name, value):
            yield "option", f"--{name.replace('_', '-')}={value}"


def _plan_speaker(parser: Parser, words: list[str]) -> Lines:
    parser.option("--seed", 0, "Seed of the first trial", minimum=0)
    parser.option("--trials", 1, "Times to train", minimum=1)
    parser.option("--num-enrol", 8, "Utterances that each target speaker enrols on", minimum=1)
    parser.option("--num-gauss", 0, "Gaussians of a UBM; 0 to suit the data", minimum=0)
    parser.option("--ubm-passes", 3, "Passes of EM over all background frames", minimum=1)
    parser.option("--corpus", "", "The corpus's folder, to see whether it has several sessions a speaker")
    args = parser.parse(words)
    systems = _chosen("--systems", args.systems, [*SYSTEM_NAMES, DEFAULT])
    has_sessions = bool(args.corpus) and has_chapters(Path(args.corpus))
    plain, usual = (SESSION_CONDITIONS, [*SESSION_CONDITIONS, "phone"]) if has_sessions else ([ORIGINAL], [ORIGINAL])
    conditions = expand_all("--conditions", args.conditions.split() or usual, [*plain, *MISMATCHES, *_SPEAKER_CODECS])
    if not has_sessions and set(conditions) & set(SESSION_CONDITIONS):
        raise SparsekitError(f"'same' and 'cross' need sessions; use LibriSpeech, or data with a file {CHAPTERS}")
    uncoded = (ORIGINAL, *SESSION_CONDITIONS, *MISMATCHES)
    for condition in (codecs := [condition for condition in conditions if condition not in uncoded]):
        try:
            find_codec(condition)
        except SparsekitError as error:
            raise SparsekitError(f"{error}; the other conditions are {' '.join(uncoded)}") from None
    yield from _rows(systems, conditions)
    yield "codecs", *codecs
    yield "trained", *dict.fromkeys(condition if condition in codecs else ORIGINAL for condition in conditions)
    yield "mismatches", *(condition for condition in conditions if condition in MISMATCHES)
    yield from ((name, getattr(args, name)) for name in ("seed", "trials", "num_enrol", "num_gauss", "ubm_passes"))
    yield "enrolment_batch", ENROLMENT_BATCH
    ubms = {name: SYSTEMS[name].ubms for name in systems if name in SYSTEMS}
    yield from (("ubms_of", name, *front_ends) for name, front_ends in ubms.items())
    for name in sorted(set().union(*ubms.values())):
        suited = f"{MAX_GAUSSIANS[name]} --frames-per-gauss={FRAMES_PER_GAUSSIAN}"
        yield "ubm", name, f"--num-gauss={args.num_gauss or suited}"


def _plan_codec(parser: Parser, words: list[str]) -> Lines:
    parser.option("--seed", 0, "Seed of the noise and of the intervals", minimum=0)
    parser.option("--max-utts", 0, "Utterances to use; 0 for all", minimum=0)
    args = parser.parse(words)
    systems = expand_all("--systems", args.systems.split(), [name for name in CODECS if name not in ANY_RATIO])
    conditions = expand_all("--conditions", args.conditions.split(), ["clean", "white10", "white0"])
    for name in systems:
        find_codec(name)
    if unknown := [name for name in conditions if not re.fullmatch("clean|white-?[0-9]{1,2}", name)]:
        raise SparsekitError(f"--conditions takes clean, all or whiteN, not '{unknown[0]}'")
    rows = [f"{system}/{condition}" for condition in conditions for system in ("original", *systems)]
    yield from _rows(systems, conditions, [row for row in rows if row != "original/clean"])
    yield from (("seed", args.seed), ("max_utts", args.max_utts))


def _plan_kaldi(parser: Parser, words: list[str]) -> Lines:
    parser.option("--seed", 0, "Seed of the intervals", minimum=0)
    args, models = parser.parse(words), ["mono", "tri", "lda", "sat"]
    conditions = sorted(_chosen("--conditions", args.conditions, models), key=models.index)
    systems = sorted(_chosen("--systems", args.systems, ["mfcc", "sparse"]))
    yield from _rows(systems, conditions, [f"{system}/{condition}" for system in systems for condition in conditions])
    yield "seed", args.seed
    yield "models", *models[: models.index(conditions[-1]) + 1]  # each starts from the one before it


_PLANNERS = {"units": _plan_units, "speaker": _plan_speaker, "codec": _plan_codec, "kaldi": _plan_kaldi}


def run(args: Args) -> None:
    pipeline, *words = args.words or [""]
    if pipeline not in _PLANNERS:
        raise SparsekitError(f"there is no pipeline '{pipeline}'; choose from: {' '.join(_PLANNERS)}")
    parser = Parser(f"plan-run {pipeline}", __doc__)
    parser.option("--systems", "" if pipeline == "units" else "all", "Systems, with spaces between, or all")
    parser.option("--conditions", "" if pipeline in ("units", "speaker") else "all", "Conditions, likewise")
    for line in [("pipeline", pipeline), *_PLANNERS[pipeline](parser, words)]:
        print(*line)
