"""What we assume of the machine: its file systems, its Pythons and its load."""

import fcntl
import os
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import sparsekit
from tests.helpers import ROOT, run_command


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Run the installer under a given Python version, and return the commands that it would start."""
    shutil.copytree(ROOT / "utils", tmp_path / "utils")
    (tmp_path / "pyproject.toml").touch()
    main, commands = runpy.run_path(str(tmp_path / "utils/install.py"))["main"], []

    def install(version, on_path=(), status=0):
        def run(command, **_):
            commands.append(command)
            return subprocess.CompletedProcess(command, status)

        with monkeypatch.context() as patch:
            patch.setattr(sys, "version_info", version)
            patch.setattr(shutil, "which", lambda name: name if name in on_path else None)
            patch.setattr(subprocess, "run", run)
            assert main([]) == status
        return commands

    return install


def test_the_installer_locks_only_what_it_has_open_for_writing(install, monkeypatch):
    modes = []
    monkeypatch.setattr(fcntl, "flock", lambda file, _: modes.append(file.writable()))
    install((3, 12))
    assert modes == [True]


def test_a_python_with_wheels_is_preferred(install):
    *_, venv, pip, _ = install((3, 14), ["python3.11", "python3.12"])
    assert venv[:3] == ["python3.12", "-m", "venv"] and "--prefer-binary" in pip


def test_with_no_such_python_a_failure_says_what_is_needed(install, capsys):
    install((3, 14), status=1)
    assert "C++ compiler" in capsys.readouterr().err


def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    """Files stand where the folders would go, which stops root too."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "loop.py").write_text(
        "from sparsekit.linear.jit import cached_njit\nprint(cached_njit()(lambda x: x + 1)(1))\n"
    )
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "__pycache__"))
    assert run_command(sys.executable, tmp_path / "loop.py", env=os.environ | nowhere).stdout == "2\n"


def test_a_binary_gives_blas_one_thread_and_the_e_step_the_rest():
    code = """from sparsekit.cli._main import main; main(); import os, numpy, threadpoolctl
print({each["num_threads"] for each in threadpoolctl.threadpool_info()} - {1}, os.environ["SPARSEKIT_NUM_THREADS"])"""
    result = run_command(sys.executable, "-c", code, "--version", env=os.environ | {"OPENBLAS_NUM_THREADS": "2"})
    assert result.stdout.endswith("set() 2\n")


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("DictionaryCoder", "sparsekit.sparse.estimator.learn"),
        ("LeftToRightHMM", "sparsekit.hmm.estimator.train_chain"),
    ],
)
def test_an_estimator_fits_on_one_thread_and_gives_the_others_back(monkeypatch, name, step):
    def counts():
        return {each["num_threads"] for each in threadpool_info()}

    def stop(*_, **__):
        raise InterruptedError(counts())

    monkeypatch.setattr(step, stop)
    with threadpool_limits(2):
        before = counts()
        with pytest.raises(InterruptedError, match=r"^\{1\}$"):
            getattr(sparsekit, name)().fit(np.eye(8))
        assert counts() == before
