"""Copying 1 GB of features against Kaldi's copy-feats: plain, and to and from compressed form."""

import subprocess
from collections.abc import Iterator

from harness import Bench, Row, compare_archives

COPIES = 23  # of AN4's 39 MFCCs, 45 MB


def measure(bench: Bench) -> Iterator[Row]:
    folder = bench.folder
    features = f"compute-mfcc-feats --dither=0 scp:{bench.an4_scp()} ark:- | add-deltas ark:- ark:once.ark"
    subprocess.run(features, shell=True, check=True, cwd=folder, capture_output=True)
    for name, options in (("plain", ""), ("compressed", "--compress=true")):
        copy = f"cat {'once.ark ' * COPIES} | copy-feats {options} ark:- ark,scp:{name}.ark,{name}.scp"
        subprocess.run(copy, shell=True, check=True, cwd=folder, capture_output=True)
    jobs = (
        ("binary", "plain", "", 0),
        ("from compressed", "compressed", "", 1e-4),
        ("to compressed", "plain", "--compress=true", 1),
    )
    for job, source, options, tolerance in jobs:
        scp = folder / f"{source}.scp"
        command = f"copy-feats {options} " + (f"ark:{source}.ark" if bench.threads == 1 else "scp:{scp}")
        ours = bench.time_split(f"rm -f ours{{job}}.ark; sparsekit {command} ark:ours{{job}}.ark", scp)
        theirs = bench.time_split(f"rm -f theirs{{job}}.ark; {command} ark:theirs{{job}}.ark", scp)
        yield Row(
            f"Copy 1 GB, {job}",
            ours,
            "Kaldi",
            theirs,
            compare_archives(folder / "ours0.ark", folder / "theirs0.ark", tolerance),
        )
