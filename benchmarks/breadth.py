"""How time and memory grow: each streaming binary on one file, on AN4, on ten times AN4 and on one 2-hour recording."""

from collections.abc import Iterator

import numpy as np
import soundfile
from harness import Bench, Row, time_commands

COMMANDS = (
    "compute-mfcc-feats scp:{scp} ark,scp:mfcc.ark,mfcc.scp",
    "compute-fbank-feats --num-mel-bins=40 scp:{scp} ark:/dev/null",
    "compute-plp-feats scp:{scp} ark:/dev/null",
    "extract-frames scp:{scp} ark:/dev/null",
    "wav-copy scp:{scp} ark:/dev/null",
    "add-deltas scp:mfcc.scp ark:deltas.ark",
    "compute-cmvn-stats ark:deltas.ark ark:cmvn.ark",
    "apply-cmvn --norm-vars ark:cmvn.ark ark:deltas.ark ark:/dev/null",
    "compute-vad scp:mfcc.scp ark:/dev/null",
    "paste-feats ark:mfcc.ark ark:deltas.ark ark:/dev/null",
    "copy-feats --compress ark:deltas.ark ark:/dev/null",
    "gmm-global-init-from-feats --num-gauss=64 --num-iters=4 ark:deltas.ark ubm",
    "gmm-global-acc-stats ubm ark:deltas.ark stats",
)


def measure(bench: Bench) -> Iterator[Row]:
    folder, lines = bench.folder, bench.an4_scp().read_text().splitlines()
    samples = np.concatenate([soundfile.read(line.split(maxsplit=1)[1], dtype="int16")[0] for line in lines])
    soundfile.write(folder / "long.wav", np.resize(samples, 2 * 3600 * 16000), 16000)
    (folder / "long.scp").write_text("long long.wav\n")
    (folder / "one.scp").write_text(f"{lines[0]}\n")
    for size, scp in (
        ("one file", "one.scp"),
        ("AN4", bench.an4_scp()),
        ("AN4 x 10", bench.an4_scp(10)),
        ("2 hours", "long.scp"),
    ):
        for command in COMMANDS:
            timing = time_commands(f"sparsekit {command.format(scp=scp)}", cwd=folder, repeats=1)
            yield Row(f"{command.split()[0]}, {size}", timing)
