"""Write a speaker embedding for each utterance, in a Kaldi vector archive. They have unit length; compare by cosine.

`both` joins the narrow band's embedding and the wide band's, which is zero for telephone speech. If only some of the
recordings are telephone speech, choose `narrow`. `learned` is the voice network's, of 256 values for any band.
An utterance with too little speech is named and skipped.

e.g.: sparsekit extract-speaker-embeddings --band=narrow default ark,scp:vectors.ark,vectors.scp data/test
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._speakers import MODEL_HELP
from sparsekit.cli._streaming import Tally, progress
from sparsekit.corpora.inputs import AUDIO_HELP, list_audio
from sparsekit.errors import located
from sparsekit.io.writer import TableWriter
from sparsekit.speaker.embedding_model import VECTOR_BANDS, EmbeddingModel
from sparsekit.speaker.screening import Screening
from sparsekit.speaker.speech import Unusable
from sparsekit.speaker.storage import load_model


def add_arguments(parser: Parser) -> None:
    parser.option("--band", "both", "The embedding", choices=list(VECTOR_BANDS))
    parser.option("--allow-silent", False, "Do not fail when over 5% of the utterances are skipped")
    parser.positional("model-in", MODEL_HELP)
    parser.positional("vectors-wspecifier", "Where the embeddings go")
    parser.positional("audio", AUDIO_HELP, nargs="+")


def run(args: Args) -> None:
    model, data, tally = load_model(args.model_in), list_audio(*args.audio, by_path=True), Tally()
    with located(args.model_in):
        model = EmbeddingModel.required(model)
    screening = Screening(model.analyse)
    with TableWriter(args.vectors_wspecifier) as writer:
        for key, pieces in progress(screening.utterances(data), len(data.utt2spk)):
            try:
                writer[key] = model.vector(pieces, args.band)
                tally.written += 1
            except Unusable as reason:
                if key in screening.refused:  # and so named already
                    tally.skipped += 1
                else:
                    tally.skip(key, str(reason))
        tally.check(str(data.path), any_share=args.allow_silent)
