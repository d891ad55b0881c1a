"""Score recordings against enrolled speakers, as `speaker utterance score` lines; higher is more alike.

Every recording is tried against every speaker, unless an option says otherwise. A silent one scores -1000.

e.g.: sparsekit verify-speakers --speaker=ada --threshold=2.5 model.npz speakers.npz call.wav
      sparsekit verify-speakers --trials=data/trials --output=scores model.npz speakers.npz data/test
"""

import logging
from collections import defaultdict
from collections.abc import Iterator

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._speakers import AUDIO_HELP, recordings_from
from sparsekit.cli._streaming import progress
from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError
from sparsekit.io.text import parse_number
from sparsekit.io.trials import Pair, read_trial_pairs, write_scores
from sparsekit.speaker.model import NO_SPEECH_SCORE
from sparsekit.speaker.reading import read_pieces
from sparsekit.speaker.storage import load_enrolment, load_model

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--trials", "", "File of the 'speaker utterance' pairs to score")
    parser.option("--speaker", "", "Score against this speaker only")
    parser.option("--identify", False, "Write only each recording's best speaker")
    parser.option("--threshold", "", "Add a column that says 'accept' from this score up, and 'reject' below")
    parser.option("--output", "-", "Where the scores go")
    parser.positional("model-in", "The model, from train-speaker-model")
    parser.positional("speakers-in", "The speakers, from enrol-speakers")
    parser.positional("audio", AUDIO_HELP, nargs="+")


def _claims(args: Args, data: DataDir, enrolled: list[str]) -> dict[str, list[str]]:
    """The speakers to try for each utterance. All are checked before any work."""
    if args.trials and args.speaker:
        raise SparsekitError("--trials and --speaker both choose the speakers; give one of them")
    claims: dict[str, list[str]] = defaultdict(list)
    if not args.trials:
        claims = dict.fromkeys(data.utt2spk, [args.speaker] if args.speaker else enrolled)
    for speaker, key in read_trial_pairs(args.trials) if args.trials else ():
        claims[key].append(speaker)
    if not claims:
        raise SparsekitError(f"{args.trials}: has no trials; check what made it")
    if unknown := set().union(*claims.values()) - set(enrolled):
        raise SparsekitError(f"{args.speakers_in}: lacks {min(unknown)} ({len(unknown)} speakers in all); enrol them")
    if unknown := claims.keys() - data.utt2spk.keys():
        raise SparsekitError(f"{data.path}: lacks {min(unknown)} ({len(unknown)} in all) of {args.trials}; add them")
    return claims


def run(args: Args) -> None:
    threshold = parse_number(args.threshold, "--threshold") if args.threshold else None
    model, data = load_model(args.model_in), recordings_from(args.audio)
    enrolment = load_enrolment(args.speakers_in, model)
    claims = _claims(args, data, enrolment.speakers)
    verify = model.verifier(enrolment)

    def scored() -> Iterator[tuple[Pair, float]]:
        silent = 0
        for key, pieces in progress(read_pieces(data.subset(claims), model.system.front_ends), len(claims)):
            scores = dict(zip(enrolment.speakers, verify(pieces).tolist(), strict=True))
            silent += set(scores.values()) == {NO_SPEECH_SCORE}
            for speaker in [max(claims[key], key=scores.__getitem__)] if args.identify else claims[key]:
                yield (speaker, key), scores[speaker]
        log.info("Scored %d recordings, of which %d had no speech", len(claims), silent)

    write_scores(args.output, scored(), threshold)
