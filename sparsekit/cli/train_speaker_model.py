"""Train a speaker recogniser on background speakers, who should not be among those enrolled later.

e.g.: sparsekit train-speaker-model --system=fused data/background model.npz
"""

import logging
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.errors import located
from sparsekit.gmm.kaldi_files import read_gmm
from sparsekit.speaker.model import SpeakerModel
from sparsekit.speaker.reading import pieces_of, read_background
from sparsekit.speaker.storage import save_model
from sparsekit.speaker.systems import SYSTEMS
from sparsekit.speaker.ubm import train_ubm

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--system", "fused", "The system", choices=list(SYSTEMS))
    parser.option("--ubm-dir", "", "Folder with a FRONT_END/final.dubm for each UBM; left out, they are trained here")
    parser.option("--seed", 0, "Seed of the UBMs, and of the choice of speakers from a large background", minimum=0)
    parser.positional("data-dir", "The background speakers")
    parser.positional("model-out", "The model")


def run(args: Args) -> None:
    data, system = load_data_dir(args.data_dir), SYSTEMS[args.system]
    ubms = {}
    for name in system.ubms:
        if args.ubm_dir:
            ubms[name] = read_gmm(str(Path(args.ubm_dir, name, "final.dubm")))
        else:
            ubms[name] = train_ubm(progress(pieces_of(data, data.utt2spk, [name])), name, args.seed)
        log.info("The UBM of the front end '%s' has %d Gaussians", name, ubms[name].num_components)
    with located(args.ubm_dir or args.data_dir):
        model = SpeakerModel(args.system, ubms)
    save_model(args.model_out, model.fit(progress(read_background(data, system, args.seed))))
