"""Enrol the speakers of a data directory, a sheet or a folder of their folders, or one speaker from any audio.

e.g.: sparsekit enrol-speakers --speaker=ada --append default speakers.npz ada1.wav ada2.wav
      sparsekit enrol-speakers default speakers.npz data/enrol
"""

import logging
from collections.abc import Iterable
from dataclasses import replace

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._speakers import MODEL_HELP, check_none_lost, holds_something
from sparsekit.cli._streaming import progress
from sparsekit.corpora.inputs import AUDIO_HELP, list_audio, list_speakers
from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import UNKNOWN
from sparsekit.io.outputs import guarded_by
from sparsekit.jobs.locks import locked
from sparsekit.speaker.enrolment import Enrolment, SpeakerModel, enrol_with_advice
from sparsekit.speaker.screening import Screening
from sparsekit.speaker.storage import load_enrolment, load_model, save_enrolment

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--speaker", "", "The name of the one speaker of all the recordings; needed if they name none")
    parser.option("--append", False, "Keep the speakers already in the output, except those enrolled anew")
    parser.option("--overwrite", False, "Drop the speakers already in the output")
    parser.positional("model-in", MODEL_HELP)
    parser.positional("speakers-out", "The enrolled speakers")
    parser.positional("audio", AUDIO_HELP, nargs="+")


def _kept(args: Args, model: SpeakerModel, speakers: Iterable[str]) -> list[Enrolment]:
    """What stays of the output. None of its speakers goes, unless they are enrolled anew or the user says so."""
    if args.append and holds_something(args.speakers_out):
        with guarded_by(None):
            return [load_enrolment(args.speakers_out, model)]
    if not args.overwrite:
        check_none_lost(args.speakers_out, speakers, "pass --append to keep them, or --overwrite to drop them")
    return []


def _recordings(args: Args) -> DataDir:
    if not args.speaker:
        return list_speakers(*args.audio, remedy=", or name the one speaker, as in --speaker=ada")
    if args.speaker.split() != [args.speaker]:
        raise SparsekitError(f"the speaker's name is '{args.speaker}'; give one without spaces, as in --speaker=ada")
    data = list_audio(*args.audio, by_path=True)
    return replace(data, tables=data.tables | {"utt2spk": dict.fromkeys(data.utt2spk, args.speaker)})


def run(args: Args) -> None:
    if args.append and args.overwrite:
        raise SparsekitError("--append keeps the earlier speakers and --overwrite drops them; give one of the two")
    earlier = args.speakers_out if args.append and holds_something(args.speakers_out) else None
    model = load_model(args.model_in, earlier)
    speakers = Screening(model.analyse).speakers(_recordings(args))
    if UNKNOWN in speakers:
        raise SparsekitError(f"{UNKNOWN} is what --identify calls a stranger; give that speaker another name")
    _kept(args, model, speakers)  # to refuse before the work
    enrolment = enrol_with_advice(model, progress(speakers.items(), len(speakers), "speaker"))
    with locked(args.speakers_out):  # another run may have added speakers meanwhile
        enrolment = Enrolment.joined([*_kept(args, model, speakers), enrolment])
        save_enrolment(args.speakers_out, enrolment, model)
    log.info("Enrolled %d speakers; %s holds %d", len(speakers), args.speakers_out, len(enrolment.speakers))
