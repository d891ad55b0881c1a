import csv
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # tests run side by side


def run_command(*words, ok=True, **options):
    """Run a program and check its status. A failure must be a message, never a traceback."""
    result = subprocess.run([str(word) for word in words], capture_output=True, **{"text": True} | options)
    assert (result.returncode == 0) == ok, f"status {result.returncode}: {result.stderr}"
    assert "Traceback" not in str(result.stderr), result.stderr
    return result


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def read_results(work):
    """A recipe's results.tsv, by (system, condition, metric)."""
    with open(work / "exp" / "results.tsv", encoding="utf-8") as file:
        return {(row["system"], row["condition"], row["metric"]): row for row in csv.DictReader(file, delimiter="\t")}


@pytest.fixture
def sparsekit(tmp_path):
    """Run a binary as its own process, in the test's folder."""
    return lambda *words, **options: run_command("sparsekit", *words, **{"cwd": tmp_path} | options)


@pytest.fixture
def kaldi(tmp_path):
    """Run one of real Kaldi's binaries, in the test's folder."""
    if not shutil.which("compute-mfcc-feats"):
        pytest.skip("Kaldi's binaries are not on PATH")
    return lambda *words, **options: run_command(*words, **{"cwd": tmp_path} | options)


@pytest.fixture
def slurm():
    """The private Slurm of utils/local_slurm.sh. Tests never submit to a real cluster."""
    if not os.environ.get("SPARSEKIT_LOCAL_SLURM"):
        pytest.skip("no private Slurm: run the tests under utils/local_slurm.sh")


@pytest.fixture(scope="session")
def corpora():
    folder = Path(os.environ.get("SPARSEKIT_CORPORA", ROOT.parent / "shared" / "corpora"))
    if not folder.is_dir():
        pytest.skip("no real speech: set SPARSEKIT_CORPORA")
    return folder


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """demo(kind, speakers) gives a synthetic data directory, made once. Do not change it."""
    root = tmp_path_factory.mktemp("demo")

    def make(kind, speakers):
        folder = root / f"{kind}{speakers}"
        if not folder.exists():
            run_command("sparsekit", "make-demo-corpus", f"--kind={kind}", f"--speakers={speakers}", folder)
        return folder

    return make
