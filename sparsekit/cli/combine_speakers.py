"""Join files of speakers who were enrolled with one model.

e.g.: sparsekit combine-speakers model.npz speakers.npz speakers.1.npz speakers.2.npz
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._speakers import MODEL_HELP, check_none_lost
from sparsekit.errors import SparsekitError
from sparsekit.jobs.locks import locked
from sparsekit.speaker.enrolment import Enrolment
from sparsekit.speaker.storage import load_enrolment, load_model, save_enrolment


def add_arguments(parser: Parser) -> None:
    parser.positional("model-in", MODEL_HELP)
    parser.positional("speakers-out", "The new file")
    parser.positional("speakers-in", "The files, from enrol-speakers", nargs="+")


def run(args: Args) -> None:
    model = load_model(args.model_in, args.speakers_in[0])
    parts = [load_enrolment(path, model) for path in args.speakers_in]
    homes: dict[str, str] = {}
    for path, part in zip(args.speakers_in, parts, strict=True):
        for speaker in part.speakers:
            if homes.setdefault(speaker, path) != path:
                raise SparsekitError(f"{path}: {speaker} is in {homes[speaker]} too; enrol them once, or rename one")
    with locked(args.speakers_out):
        check_none_lost(args.speakers_out, homes, "name a new file for the output, before the inputs")
        save_enrolment(args.speakers_out, Enrolment.joined(parts), model)
