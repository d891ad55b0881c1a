"""What we assume of the machine: its file systems, its Pythons and its load."""

import fcntl
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import sparsekit
from tests.helpers import ROOT, run_command


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "utils", tmp_path / "utils")
    shutil.copy(ROOT / "path.sh", tmp_path)
    (tmp_path / "pyproject.toml").touch()
    return tmp_path.resolve()


def write_program(path, status):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\nexit {status}\n")
    path.chmod(0o755)


@pytest.fixture
def install(checkout, monkeypatch):
    """Run the installer, and return the modules (venv, pip, compileall) that it would have run."""
    main, really_run = runpy.run_path(str(checkout / "utils/install.py"))["main"], subprocess.run

    def install(*extras, status=0):
        modules = []

        def run(command, **options):
            if command[1] != "-m":
                return really_run(command, **options)
            modules.append(command[2])
            for name in ("python", "pip") if command[2] == "venv" else ():
                write_program(checkout / ".venv/bin" / name, 0)
            return subprocess.CompletedProcess(command, status if command[2] == "pip" else 0)

        with monkeypatch.context() as patch:
            patch.setattr(subprocess, "run", run)
            main(list(extras))
        return modules

    return install


def test_the_installer_locks_only_what_it_has_open_for_writing(install, monkeypatch):
    modes = []
    monkeypatch.setattr(fcntl, "flock", lambda file, _: modes.append(file.writable()))
    install()
    assert modes == [True]


def test_the_installer_works_once_and_again_for_a_new_extra(install):
    assert [install(), install(), install("hf")] == [["venv", "pip", "compileall"], [], ["pip", "compileall"]]


@pytest.mark.parametrize("spoil", [lambda python: write_program(python, 1), Path.unlink], ids=["old", "gone"])
def test_a_venv_whose_python_is_old_or_gone_is_rebuilt_and_nothing_is_deleted(install, checkout, spoil):
    install()
    (checkout / ".venv/mine.txt").touch()
    spoil(checkout / ".venv/bin/python")
    assert install() == ["venv", "pip", "compileall"] and install() == []
    assert len(list(checkout.glob(".venv/old-*/mine.txt"))) == 1


def test_an_old_environment_that_venv_links_to_is_left_in_place(install, checkout):
    write_program(checkout / "shared/bin/python", 1)
    (checkout / ".venv").symlink_to("shared")
    with pytest.raises(SystemExit, match="remove the link"):
        install()
    assert (checkout / "shared/bin/python").exists()


@pytest.mark.parametrize("extra", ["test", "hf"])
def test_a_failed_install_names_the_compiler_only_where_one_is_needed_and_is_tried_again(install, extra):
    with pytest.raises(SystemExit, match="failed") as failure:
        install(extra, status=1)
    assert ("C++ compiler" in str(failure.value)) == (extra == "test") and "pip" in install(extra)


def test_with_only_an_old_python_path_sh_says_which_is_needed(checkout):
    write_program(checkout / "bin/python3", 1)
    (checkout / "bin/dirname").symlink_to(shutil.which("dirname"))
    result = run_command(shutil.which("bash"), "-c", ". ./path.sh", cwd=checkout, env={"PATH": "bin"}, ok=False)
    assert f"Python {(ROOT / '.python-version').read_text().strip()} or later" in result.stderr
    assert not (checkout / ".venv").exists()


def test_without_hmmlearn_only_its_class_is_refused_and_says_what_to_install():
    code = """import sys; sys.modules["hmmlearn"] = None
from sparsekit import *
try: LeftToRightHMM()
except SparsekitError as error: print(error)"""
    assert "pip install '.[hmm]'" in run_command(sys.executable, "-c", code).stdout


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
