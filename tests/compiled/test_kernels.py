"""Compiled kernels: their cache, their bounds, other processors, and the notice of a first run."""

import os
import platform
import sys

import numpy as np
import pytest

from sparsekit.compiled import compiler, machine_code
from sparsekit.compiled.intrinsics import bit_length
from sparsekit.compiled.kernel import Int32s, Kernel, kernel
from sparsekit.features.frontends import Mfcc, Plp
from sparsekit.sparse.omp import omp
from sparsekit.sparse.spherical import unit_rows
from tests.helpers import ROOT, run_command


def total_bits(values: Int32s, count: int) -> int:
    total = 0
    for index in range(count):
        total += bit_length(values[index])
    return total


@pytest.fixture
def call(monkeypatch, tmp_path):
    """Call a new kernel, as a new process would, and tell whether it had to be compiled."""
    compile_kernel, compiled = compiler.compile_kernel, []
    monkeypatch.setattr(machine_code, "_cache_folders", lambda: [str(tmp_path / "cache")])
    monkeypatch.setattr(compiler, "compile_kernel", lambda *a, **k: compiled.append(1) or compile_kernel(*a, **k))

    def call():
        compiled.clear()
        assert kernel(total_bits)(np.array([0, 1, 255, 256], np.int32), 4) == 18
        return bool(compiled)

    return call


def test_machine_code_is_reused_until_it_is_damaged_or_the_sources_change(call, monkeypatch, tmp_path):
    assert call() and not call()

    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert call() and not call()

    monkeypatch.setattr(machine_code, "_source_checksum", lambda home: 1)
    assert call()


def test_with_nowhere_to_keep_it_a_short_job_is_interpreted(call, tmp_path):
    (tmp_path / "cache").touch()

    assert not call()


def test_an_array_of_the_wrong_width_never_reaches_machine_code(call):
    with pytest.raises(TypeError, match="4 bytes, not 8"):
        kernel(total_bits)(np.zeros(4, np.int64), 4)


def vector_results():
    """From every kernel that uses vectors, on sizes that fill none of them."""
    rng = np.random.default_rng(0)
    samples, atoms = rng.normal(0, 300, 230), unit_rows(rng.normal(size=(70, 80)))
    small = {"sample_frequency": 1000, "frame_shift": 17, "num_mel_bins": 5, "num_ceps": 4}
    front_ends = [
        Mfcc(**small, frame_length=61),
        Mfcc(**small, frame_length=45, round_to_power_of_two=False),
        Plp(**small, frame_length=32, lpc_order=4, raw_energy=False),
    ]
    results = [front_end.compute(samples) for front_end in front_ends]
    results += [omp(samples[None, :80], atoms, sparsity) for sparsity in (7, 70)]
    return np.concatenate(results, axis=None)


def test_vector_kernels_stay_within_their_arrays_and_do_what_their_python_says(monkeypatch):
    compiled = vector_results()
    monkeypatch.setattr(Kernel, "__call__", Kernel.interpret)
    np.testing.assert_allclose(vector_results(), compiled, atol=1e-4)


@pytest.mark.slow
def test_a_processor_with_no_wide_vectors_gives_the_same_results(tmp_path):
    code = "import sys, numpy, tests.compiled.test_kernels as t; numpy.save(sys.argv[1], t.vector_results())"
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    plain["NUMBA_DISABLE_JIT"] = "1"  # which kernels do not heed
    run_command(sys.executable, "-c", code, tmp_path / "plain.npy", cwd=ROOT, env=os.environ | plain)
    np.testing.assert_allclose(np.load(tmp_path / "plain.npy"), vector_results(), atol=1e-4)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
def test_each_processor_gets_its_own_machine_code(call, monkeypatch, tmp_path):
    monkeypatch.setattr(machine_code, "_processor", machine_code._processor.__wrapped__)
    for name in ("x86-64", "x86-64-v2"):
        monkeypatch.setenv("NUMBA_CPU_NAME", name)
        monkeypatch.setenv("NUMBA_CPU_FEATURES", "")
        assert call()
    assert len({file.read_bytes() for file in (tmp_path / "cache").iterdir()}) == 2


FIRST_RUN = """import numpy
from sparsekit.compiled import machine_code, notice
from sparsekit.encoder.levels import envelope
from sparsekit.features.kernels.tables import Matrix
notice.PATIENCE_SECONDS, machine_code._cache_folders = {patience}, lambda: ["{cache}"]
{work}"""
BY_NUMBA = "envelope(numpy.ones(9), 0.5, 1.0); envelope(numpy.ones(9), 1, 1)"
BY_KERNEL = "Matrix.pack(numpy.eye(1)).times(numpy.ones((1, 8), 'f'))"


@pytest.mark.slow
@pytest.mark.parametrize("work", [BY_NUMBA, BY_KERNEL], ids=["numba", "kernel"])
def test_a_slow_first_run_says_so_once_and_the_next_is_silent(work, tmp_path):
    def notices(patience, cache):
        code = FIRST_RUN.format(patience=patience, cache=cache, work=work)
        result = run_command(sys.executable, "-c", code, cwd=tmp_path, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        return result.stderr.count("Compiling")

    assert [notices(1e-3, "cache"), notices(1e-3, "cache"), notices(600, "another")] == [1, 0, 0]
