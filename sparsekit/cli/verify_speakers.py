"""Score recordings against enrolled speakers, as `speaker utterance score` lines; higher is more alike.

Every recording is tried against every speaker, unless an option says otherwise. One with too little speech is named,
and scores -1000. The scores of `default` and `fused` are natural log-likelihood ratios.

e.g.: sparsekit verify-speakers --speaker=ada --threshold=2.5 default speakers.npz call.wav
      sparsekit verify-speakers --trials=data/trials --output=scores model.npz speakers.npz data/test
"""

from collections import defaultdict
from collections.abc import Iterator

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._speakers import MODEL_HELP, add_score_options, finish_scoring, threshold_of
from sparsekit.cli._streaming import progress
from sparsekit.corpora.inputs import AUDIO_HELP, list_audio
from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import UNKNOWN
from sparsekit.io.trials import Pair, as_printed, read_trial_pairs, write_scores
from sparsekit.speaker.enrolment import is_identified
from sparsekit.speaker.screening import Screening
from sparsekit.speaker.storage import load_enrolment, load_model


def add_arguments(parser: Parser) -> None:
    parser.option("--trials", "", "File of the 'speaker utterance' pairs to score")
    parser.option("--speaker", "", "Score against this speaker only")
    parser.option("--identify", False, "Write only each recording's best speaker, or <unknown> for a stranger")
    parser.option("--unknown", True, "Whether --identify may answer <unknown>: below --threshold, or under even odds")
    add_score_options(parser)
    parser.positional("model-in", MODEL_HELP)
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
        pairs = ", or score pairs of utterances with compare-utterances" if args.trials else ""
        raise SparsekitError(
            f"{args.speakers_in}: lacks {min(unknown)} ({len(unknown)} speakers in all); enrol them{pairs}"
        )
    if unknown := claims.keys() - data.utt2spk.keys():
        raise SparsekitError(f"{data.path}: lacks {min(unknown)} ({len(unknown)} in all) of {args.trials}; add them")
    return claims


def run(args: Args) -> None:
    threshold, data = threshold_of(args), list_audio(*args.audio, by_path=True)
    model = load_model(args.model_in, args.speakers_in)
    enrolment = load_enrolment(args.speakers_in, model)
    claims = _claims(args, data, enrolment.speakers)
    verify, screening = model.verifier(enrolment), Screening(model.analyse)

    def scored() -> Iterator[tuple[Pair, float]]:
        for key, pieces in progress(screening.utterances(data.subset(claims)), len(claims)):
            scores = dict(zip(enrolment.speakers, verify(key, pieces).tolist(), strict=True))
            if args.identify:
                best = max(claims[key], key=scores.__getitem__)
                is_known = is_identified(model, [as_printed(scores[name]) for name in claims[key]], threshold)
                yield (best if is_known or not args.unknown else UNKNOWN, key), scores[best]
            else:
                yield from (((speaker, key), scores[speaker]) for speaker in claims[key])
        finish_scoring(screening, len(claims))

    write_scores(args.output, scored(), threshold)
