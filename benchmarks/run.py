"""Time sparsekit and its peers in one run, at one thread and then two, and print the ratios as Markdown.

Needs Kaldi's binaries and GNU time on PATH, the extra `benchmarks`, and AN4 under --corpora. Run it on an idle machine.

e.g.: python benchmarks/run.py --corpora ../shared/corpora features pursuit
"""

import argparse
import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Bench, Row, Timing, time_call

PEER_MODULES = ("features", "archives", "gmm", "pursuit", "hmm", "codec", "labelling", "extractor")
LONG_MODULES = ("breadth", "full_size")
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_SLOWING_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def product_rate() -> float:
    """This machine's float32 matrix product, in operations a second."""
    import numpy as np

    matrix = np.ones((3000, 3000), np.float32)
    return 2 * 3000**3 / time_call(lambda: matrix @ matrix).seconds


def _shown(timing: Timing) -> str:
    return f"{timing.seconds:.3g} s" + (f", {timing.megabytes:.0f} MB" if timing.megabytes else "")


def _cells(row: Row, peak: float) -> list[str]:
    peer = f"{row.peer_name} {_shown(row.peer)}" if row.peer else ""
    ratio = f"{row.peer.seconds / row.ours.seconds:.1f}x" if row.peer else ""
    share = f"{row.flops / row.ours.seconds / peak:.0%}" if row.flops else ""
    return [row.job, _shown(row.ours), peer, ratio, share, row.agreement]


def measure(modules: list[str], corpora: Path, threads: int) -> None:
    peak = product_rate()
    print(f"\nThreads: {threads}. A float32 product runs at {peak / 1e9:.0f} GFLOP/s.\n")
    print("| Job | sparsekit | Peer | Ratio | Of product rate | Checked |\n|---|---|---|---|---|---|", flush=True)
    for name in modules:
        with tempfile.TemporaryDirectory() as folder:
            for row in importlib.import_module(name).measure(Bench(corpora, Path(folder), threads)):
                print("|", " | ".join(_cells(row, peak)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("modules", nargs="*", default=PEER_MODULES, help=f"from {PEER_MODULES + LONG_MODULES}")
    parser.add_argument("--corpora", type=Path, default=os.environ.get("SPARSEKIT_CORPORA", "../shared/corpora"))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--in-child", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.in_child:
        measure(args.modules, args.corpora.resolve(), args.threads[0])
        return
    if missing := [name for name in ("copy-feats", "time", "sparsekit") if not shutil.which(name)]:
        parser.error(f"not on PATH: {' '.join(missing)}")
    if not (args.corpora / "an4").is_dir():
        parser.error(f"{args.corpora} has no an4; pass --corpora")
    environment = {name: value for name, value in os.environ.items() if name not in _SLOWING_VARIABLES}
    for threads in args.threads:  # BLAS reads its settings when it loads, so each count needs a process
        command = [
            sys.executable,
            __file__,
            *args.modules,
            "--in-child",
            f"--corpora={args.corpora}",
            f"--threads={threads}",
        ]
        subprocess.run(command, env=environment | dict.fromkeys(_THREAD_VARIABLES, str(threads)), check=True)


if __name__ == "__main__":
    main()
