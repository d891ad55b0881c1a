"""Enrol speakers with a trained model, from a data directory or from one speaker's audio files.

e.g.: sparsekit enrol-speakers --speaker=ada --append model.npz speakers.npz ada1.wav ada2.wav
      sparsekit enrol-speakers model.npz speakers.npz data/enrol
"""

import logging
import os

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._speakers import AUDIO_HELP, recordings_from
from sparsekit.cli._streaming import progress
from sparsekit.errors import SparsekitError
from sparsekit.io.models import read_model
from sparsekit.speaker.model import Enrolment
from sparsekit.speaker.reading import pieces_of
from sparsekit.speaker.storage import ENROLMENT_KIND, VERSION, load_enrolment, load_model, save_enrolment

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--speaker", "", "The name of the one speaker of all the recordings; needed for audio files")
    parser.option("--append", False, "Keep the speakers already in the output, except those enrolled anew")
    parser.positional("model-in", "The model, from train-speaker-model")
    parser.positional("speakers-out", "The enrolled speakers")
    parser.positional("audio", AUDIO_HELP, nargs="+")


def run(args: Args) -> None:
    model, data = load_model(args.model_in), recordings_from(args.audio)
    if (args.speaker or not os.path.isdir(args.audio[0])) and args.speaker.split() != [args.speaker]:
        raise SparsekitError(f"the speaker's name is '{args.speaker}'; give one without spaces, as in --speaker=ada")
    earlier = None
    if os.path.isfile(args.speakers_out):
        # A forgotten argument would otherwise put the output in place of the first recording.
        read_model(args.speakers_out, ENROLMENT_KIND, VERSION)
        earlier = load_enrolment(args.speakers_out, model) if args.append else None
    speakers = {args.speaker: list(data.utt2spk)} if args.speaker else data.spk2utt
    recordings = ((name, pieces_of(data, keys, model.system.front_ends)) for name, keys in speakers.items())
    enrolment = model.enrol(progress(recordings, len(speakers), "speaker"))
    enrolment = Enrolment.joined([earlier, enrolment]) if earlier else enrolment
    save_enrolment(args.speakers_out, enrolment)
    log.info("Enrolled %d speakers; %s holds %d", len(speakers), args.speakers_out, len(enrolment.speakers))
