import logging
import os
import shutil
import sys
from pathlib import Path

import pytest

from sparsekit.cli._main import main
from tests.helpers import ROOT, run_command

os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # tests run side by side
logging.getLogger("sparsekit.compiled.notice").disabled = True  # it would land in whichever test compiles first


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(ROOT / "tests" / "recipes"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Run a binary in this process, which saves its start, and give what it printed. One string is split at spaces."""
    monkeypatch.chdir(tmp_path)

    def run(*words, ok=True):
        capfd.readouterr()
        status = main(words[0].split() if len(words) == 1 else [str(word) for word in words])
        printed = capfd.readouterr()
        assert (status == 0) == ok, printed.err
        return printed

    return run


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
