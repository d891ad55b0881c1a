"""List the codecs. Given names, or `all`, check them and print them on one line instead.

e.g.: sparsekit list-codecs cpi adaptive12
"""

from sparsekit.choices import expand_all
from sparsekit.cli._options import Args, Parser
from sparsekit.codec.registry import ANY_RATIO, CODECS, find_codec


def add_arguments(parser: Parser) -> None:
    parser.positional("names", "Names of codecs, or all", nargs="*")


def run(args: Args) -> None:
    if not args.names:
        print("\n".join(f"{name:17}{codec.description}" for name, codec in CODECS.items()))
        return
    everything = [name for name in CODECS if name not in ANY_RATIO]
    names = expand_all("--systems", " ".join(args.names).split(), everything)
    for name in names:
        find_codec(name)
    print(*names)
