"""The options that the binaries of the unit experiment share."""

import dataclasses
import os
import re
from pathlib import Path

from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.errors import SparsekitError
from sparsekit.features.frontends import Mfcc
from sparsekit.io.text import parse_number, read_lines
from sparsekit.units.dataset import Dataset
from sparsekit.units.experiment import Experiment
from sparsekit.units.plan import CONDITIONS, OwnFeatures, Plan
from sparsekit.units.settings import Settings
from sparsekit.units.systems.registry import SYSTEMS

_RESERVED_NAMES = ("all", "align", "log", "stages", "unit_feats")  # folders under exp/


def add_settings_arguments(parser: Parser) -> None:
    parser.options_of(Settings, skip=["mfcc"])
    parser.option("--mfcc-config", "", "Options of the MFCC front end, as compute-mfcc-feats takes them")
    parser.option("--seed", 0, "Seed of everything random", minimum=0)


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
    return settings_from(args, Settings, mfcc=changed)


def add_plan_arguments(parser: Parser) -> None:
    parser.option("--systems", "", f"Rows to compute, or all; by default mfcc and fused. From: {' '.join(SYSTEMS)}")
    parser.option("--conditions", "", f"Conditions, or all; by default clean. From: {' '.join(CONDITIONS)}")
    parser.option("--trials", 1, "Times to train, each with its own seed", minimum=1)
    parser.option("--feats", "", "Your own features, as NAME=feats.scp or NAME=feats.scp:SHIFT; spaces between several")
    parser.option("--noise", "", "Audio file of noise; by default babble is mixed from training speakers")
    parser.option("--snr", 0.0, "Ratio of speech to noise in the noisy conditions, in dB")
    add_settings_arguments(parser)


def _own_features(text: str) -> dict[str, OwnFeatures]:
    """The frame shift comes after a colon, or from a `frame_shift` file beside the scp, or is 10 ms."""
    features: dict[str, OwnFeatures] = {}
    for entry in re.split(r"\s+(?=\w+=)", text.strip()) if text.strip() else ():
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
    return Plan(
        args.systems.split(),
        args.conditions.split(),
        settings_of(args),
        args.trials,
        args.seed,
        _own_features(args.feats),
    )


def add_experiment_arguments(parser: Parser, *, jobs: bool = True) -> None:
    add_plan_arguments(parser)
    if jobs:
        parser.option("--job", 1, "This job's number, from 1", minimum=1)
        parser.option("--num-jobs", 1, "How many jobs share the work", minimum=1)
    parser.positional("unit-dir", "What prepare-units made")
    parser.positional("exp-dir", "The experiment's folder")


def experiment_of(args: Args) -> Experiment:
    if getattr(args, "job", 1) > getattr(args, "num_jobs", 1):
        raise SparsekitError(f"--job={args.job} is past --num-jobs={args.num_jobs}")
    return Experiment(Dataset(load_data_dir(args.unit_dir)), plan_of(args), Path(args.exp_dir).absolute())
