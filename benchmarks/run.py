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

from harness import AN4, SIZES, TENFOLD, Bench, Growth, Row, Timing, time_call
lazy import numpy as np

PEER_MODULES = ("features", "archives", "gmm", "pursuit", "hmm", "codec", "labelling", "encoder")
GROWTH_MODULES = ("binaries", "stages", "estimators")
MODULES = (*PEER_MODULES, "full_size", "slow_rows", *GROWTH_MODULES)
STREAMING_MEGABYTES = 500
MOST_GROWTH = 13  # in time, for ten times the input; the rest is noise and caches
_PEER_HEADING = "| Job | sparsekit | Peer | Ratio | Of product rate | Checked |"
_GROWTH_HEADING = "| Job | One file | AN4 | AN4 x 10 | 2 hours | Fault |"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_SLOWING_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def product_rate() -> float:
    """This machine's float32 matrix product, in operations a second."""
    matrix = np.ones((3000, 3000), np.float32)
    return 2 * 3000**3 / time_call(lambda: matrix @ matrix).seconds


def _shown(timing: Timing) -> str:
    return f"{timing.seconds:.3g} s" + (f", {timing.megabytes:.0f} MB" if timing.megabytes else "")


def _cells(row: Row, peak: float) -> list[str]:
    peer = f"{row.peer_name} {_shown(row.peer)}" if row.peer else ""
    ratio = f"{row.peer.seconds / row.ours.seconds:.1f}x" if row.peer else ""
    share = f"{row.flops / row.ours.seconds / peak:.0%}" if row.flops else ""
    return [row.job, _shown(row.ours), peer, ratio, share, row.agreement]


def _growth_cells(growth: Growth) -> list[str]:
    timings, faults = growth.timings, []
    if TENFOLD in timings and timings[TENFOLD].seconds > MOST_GROWTH * timings[AN4].seconds:
        faults.append("grows faster than its input")
    if growth.streams and max(timing.megabytes or 0 for timing in timings.values()) > STREAMING_MEGABYTES:
        faults.append(f"over {STREAMING_MEGABYTES} MB")
    return [growth.job, *(_shown(timings[size]) if size in timings else "" for size in SIZES), "; ".join(faults)]


def measure(args: argparse.Namespace) -> None:
    peak, threads, shown = product_rate(), args.in_child, ""
    print(f"\nThreads: {threads}. A float32 product runs at {peak / 1e9:.0f} GFLOP/s.")
    for name in args.modules:
        heading = _GROWTH_HEADING if name in GROWTH_MODULES else _PEER_HEADING
        if heading != shown:
            print(f"\n{(shown := heading)}\n{'|---' * (heading.count('|') - 1)}|", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(
                args.corpora.resolve(), (args.keep or Path(scratch)).resolve(), threads, args.sizes, args.only
            )
            for row in importlib.import_module(name).measure(bench):
                cells = _growth_cells(row) if name in GROWTH_MODULES else _cells(row, peak)
                print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("modules", nargs="*", default=PEER_MODULES, help=f"from {MODULES}")
    parser.add_argument("--corpora", type=Path, default=os.environ.get("SPARSEKIT_CORPORA", "../shared/corpora"))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--sizes", nargs="+", default=SIZES, choices=SIZES, help=f"for {GROWTH_MODULES}")
    parser.add_argument("--only", default="", help="a pattern for their jobs; earlier jobs' outputs need --keep")
    parser.add_argument("--keep", type=Path, help="a folder to work in and keep, to profile a job or time it again")
    parser.add_argument("--in-child", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.in_child:
        measure(args)
        return
    if missing := [name for name in ("copy-feats", "time", "sparsekit") if not shutil.which(name)]:
        parser.error(f"not on PATH: {' '.join(missing)}")
    if not (args.corpora / "an4").is_dir():
        parser.error(f"{args.corpora} has no an4; pass --corpora")
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    environment = {name: value for name, value in os.environ.items() if name not in _SLOWING_VARIABLES}
    for threads in args.threads:  # BLAS reads its settings when it loads, so each count needs a process
        command = [sys.executable, sys.argv[0], f"--in-child={threads}", *sys.argv[1:]]
        subprocess.run(command, env=environment | dict.fromkeys(_THREAD_VARIABLES, str(threads)), check=True)


if __name__ == "__main__":
    main()
