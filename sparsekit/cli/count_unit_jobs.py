"""Print how many jobs each step of a unit experiment can keep busy. Recipes call this.

The steps are: features, dictionaries, parts, combining and scoring.

e.g.: sparsekit count-unit-jobs --most=4 --systems="mfcc pca" data/all exp
"""

import itertools

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import add_experiment_arguments, experiment_of


def add_arguments(parser: Parser) -> None:
    parser.option("--most", 1, "The most jobs for a step", minimum=1)
    add_experiment_arguments(parser, jobs=False)


def run(args: Args) -> None:
    experiment = experiment_of(args)
    speakers = range(min(experiment.dataset.speakers.max() + 1, len(experiment.dataset.sources)))
    steps = (
        experiment.dictionary_tasks(),
        experiment.part_tasks(),
        experiment.model_tasks(),
        experiment.scoring_tasks(),
    )
    print(*(sum(1 for _ in itertools.islice(tasks, args.most)) for tasks in (speakers, *steps)))
