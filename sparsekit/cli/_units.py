"""The options that the binaries of the unit classifiers share."""

import dataclasses
import itertools
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.corpora.layouts import measure_audio, read_corpus
from sparsekit.corpora.units import whole_utterances
from sparsekit.errors import SparsekitError
from sparsekit.features.frontends import Mfcc
from sparsekit.io.text import parse_number, read_lines
from sparsekit.units.archives import StoredFeatures
from sparsekit.units.data import Units
from sparsekit.units.dataset import Dataset, is_unit_dir
from sparsekit.units.own_features import OwnFeatures
from sparsekit.units.plan import Plan
from sparsekit.units.settings import Settings
from sparsekit.units.systems.registry import SYSTEMS
from sparsekit.units.training import PartsFolder, Trainer, draw_shots
from sparsekit.units.trimming import trim_units

log = logging.getLogger(__name__)

_RESERVED_NAMES = ("all", "align", "log", "stages", "unit_feats", "unit_parts")  # folders under exp/


def add_job_arguments(parser: Parser) -> None:
    parser.option("--job", 1, "This job's number, from 1", minimum=1)
    parser.option("--num-jobs", 1, "How many jobs share the work", minimum=1)


def share_of[T](tasks: Iterable[T], args: Args) -> Iterator[T]:
    """One of every `--num-jobs`. The turn moves on each round, so that no job always gets the heavy task."""
    if args.job > args.num_jobs:
        raise SparsekitError(f"--job={args.job} is past --num-jobs={args.num_jobs}")
    return (task for at, task in enumerate(tasks) if (at + at // args.num_jobs) % args.num_jobs == args.job - 1)


def add_systems_argument(parser: Parser) -> None:
    parser.option("--systems", "", f"Systems, or all; by default mfcc and fused. From: {' '.join(SYSTEMS)}")


def add_settings_arguments(parser: Parser) -> None:
    parser.options_of(Settings, skip=["mfcc", "own_features"])
    parser.option("--mfcc-config", "", "Options of the MFCC front end, as compute-mfcc-feats takes them")
    parser.option("--feats", "", "Your own features, as NAME=feats.scp or NAME=feats.scp:SHIFT; spaces between several")
    parser.option("--seed", "0", "Seed of everything random: a number, or several with commas between")


def seed_of(args: Args) -> list[int]:
    if not re.fullmatch(r"[0-9]+(,[0-9]+)*", args.seed):
        raise SparsekitError(f"--seed is '{args.seed}'; give a whole number, 0 or more")
    return list(map(int, args.seed.split(",")))


def settings_of(args: Args) -> Settings:
    parser = Parser("compute-mfcc-feats", None)
    parser.options_of(Mfcc)
    parser.tolerate_wave_options()
    given = vars(parser.parse([f"--config={args.mfcc_config}"]))
    del given["sample_frequency"]  # the data's rate, or --sample-rate, decides
    changed = {
        field.name: given[field.name]
        for field in dataclasses.fields(Mfcc)
        if given.get(field.name, field.default) != field.default
    }
    shifts = {name: own.shift for name, own in own_features_of(args).items()}
    return settings_from(args, Settings, mfcc=changed, own_features=shifts)


def own_features_of(args: Args) -> dict[str, OwnFeatures]:
    """The frame shift comes after a colon, or from a `frame_shift` file beside the scp, or is 10 ms."""
    features: dict[str, OwnFeatures] = {}
    for entry in re.split(r"\s+(?=\w+=)", args.feats.strip()) if args.feats.strip() else ():
        match = re.fullmatch(r"([A-Za-z]\w*)=(.+?)(?::([0-9]*\.?[0-9]+))?", entry, re.ASCII)
        if not match or match[1] in (*_RESERVED_NAMES, *features):
            raise SparsekitError(f"--feats {entry}: write NAME=feats.scp, with a new name of letters, digits and _")
        name, script, shift = match.groups()
        if not os.path.isfile(script):
            raise SparsekitError(f"--feats {name}: there is no file {script}; check the path")
        beside = Path(script).with_name("frame_shift")
        if not shift and beside.exists():
            shift = "".join(line for _, line in read_lines(beside))
        features[name] = OwnFeatures(os.path.abspath(script), parse_number(shift or "0.01", str(beside)))
    return features


def plan_of(args: Args) -> Plan:
    return Plan(args.systems.split(), getattr(args, "conditions", "").split(), settings_of(args))


def add_training_arguments(parser: Parser) -> None:
    parser.option("--shots", 0, "Train on at most this many units of each class, drawn by --seed; 0 for all", minimum=0)
    parser.option("--trim", True, "Cut the quiet from around the speech of each whole clip, here and in labelling")
    parser.option("--sample-rate", 0, "Rate to work at; 0 takes the commonest one, and at most 16000", minimum=0)
    parser.option("--feats-dir", "", "Features from compute-unit-feats; by default they are computed from the audio")
    parser.option("--noisy-feats-dir", "", "Features of a noisy copy of the audio, to train on as well")
    add_settings_arguments(parser)
    parser.positional("data", "Labelled units: a folder of class folders, a CSV or TSV, or a data directory")


class TrainingSet(NamedTuple):
    units: Units
    classes: list[str]
    folder: PartsFolder | None


def _dataset(args: Args, settings: Settings) -> Dataset:
    if args.feats_dir or (is_unit_dir(args.data) and not args.sample_rate):
        return Dataset.read(args.data)
    data, skipped = measure_audio(read_corpus(Path(args.data)).data, args.sample_rate)
    for key, reason in skipped.items():
        log.warning("%s: %s; skipped", key, reason)
    units = whole_utterances(data, "all")
    return Dataset(trim_units(units, settings.loaded_encoder) if args.trim else units)


def training_set_of(args: Args, settings: Settings) -> TrainingSet:
    if args.noisy_feats_dir and not args.feats_dir:
        raise SparsekitError("--noisy-feats-dir adds to --feats-dir; pass both")
    dataset = _dataset(args, settings)
    stored = StoredFeatures(dataset, [Path(folder) for folder in (args.feats_dir, args.noisy_feats_dir) if folder])
    units = stored.units() if args.feats_dir else dataset.units()
    if args.shots:
        units = draw_shots(units, args.shots, seed_of(args))
    audio = "" if args.feats_dir else repr(dataset.data.tables["wav.scp"])
    folder = PartsFolder(Path(args.parts_dir), lambda system: audio + stored.fingerprint(system.streams))
    return TrainingSet(
        stored.every_copy(units) if args.feats_dir else units, dataset.classes, folder if args.parts_dir else None
    )


def add_step_arguments(parser: Parser) -> None:
    add_systems_argument(parser)
    add_job_arguments(parser)
    add_training_arguments(parser)
    parser.positional("parts-dir", "Where the pieces go, in a subfolder for each system")


def run_step(args: Args, tasks_of: Callable[[Trainer], Iterable[Callable[[], None]]]) -> None:
    """Do this job's share of one step of training."""
    plan = plan_of(args)
    units, _, folder = training_set_of(args, plan.settings)
    trainers = [Trainer(name, system, units, seed_of(args), folder) for name, system in plan.trained_systems.items()]
    for task in share_of(itertools.chain.from_iterable(map(tasks_of, trainers)), args):
        task()
