"""Copy a data directory with its audio compressed. Its wav.scp decodes through pipes, so Kaldi reads it as it is.

The source and its audio are not touched. Its features are not carried over.

e.g.: sparsekit compress-data-dir --ratio=8 --nj=4 data/train data/train_small
"""

from sparsekit.cli._compression import add_codec_options, chosen_codec, compress_each, open_recordings
from sparsekit.cli._options import Args, Parser
from sparsekit.data.compressed_dir import write_compressed_dir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.decode_pipe import installed_command


def add_arguments(parser: Parser) -> None:
    add_codec_options(parser)
    parser.option("--decoder", "", "The sparsekit command that wav.scp calls; left out, this one by its full path")
    parser.positional("source-dir", "The data directory")
    parser.positional("target-dir", "The new directory; an earlier compressed copy of the same audio is replaced")


def run(args: Args) -> None:
    codec, data = chosen_codec(args), load_data_dir(args.source_dir)
    compressed = compress_each(open_recordings(data), codec, f"{data.path}/wav.scp", processes=args.nj)
    write_compressed_dir(data, compressed, args.target_dir, args.decoder or installed_command())
