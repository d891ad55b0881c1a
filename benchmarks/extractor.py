"""The frame extractor as whole processes, on AN4."""

import subprocess
from collections.abc import Iterator

from harness import Bench, Row, time_commands


def measure(bench: Bench) -> Iterator[Row]:
    an4, folder = bench.corpora / "an4", bench.folder
    subprocess.run(["sparsekit", "prepare-data", an4, "extractor_data"], cwd=folder, check=True, capture_output=True)
    seconds = sum(map(float, (folder / "extractor_data" / "utt2dur").read_text().split()[1::2]))
    train = f"sparsekit train-sparse-extractor extractor_data '{an4 / 'phones.ctm'}' extractor.npz"
    for job, command in (
        ("train-sparse-extractor, AN4", train),
        ("make-sparse-feats, AN4", "sparsekit make-sparse-feats extractor.npz extractor_data extractor_feats"),
    ):
        timing = time_commands(command, cwd=folder)
        yield Row(job, timing, agreement=f"{seconds / timing.seconds:,.0f} times real time")
