"""Download CMU's AN4 corpus and check its content. A whole copy that is already there is kept.

e.g.: sparsekit download-an4 downloads/an4
"""

import os
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.corpora.an4 import URL, download_an4


def add_arguments(parser: Parser) -> None:
    parser.option("--url", os.environ.get("SPARSEKIT_AN4_URL", URL), "The archive; SPARSEKIT_AN4_URL sets the default")
    parser.positional("corpus-dir", "Where the corpus goes")


def run(args: Args) -> None:
    download_an4(Path(args.corpus_dir), args.url)
