"""The cache of compiled kernels."""

import numpy as np
import pytest

from sparsekit.codec.kernels import compiler, machine_code
from sparsekit.codec.kernels.intrinsics import bit_length
from sparsekit.codec.kernels.kernel import Int32s, kernel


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

    monkeypatch.setattr(machine_code, "_source_checksum", lambda: 1)
    assert call()


def test_with_nowhere_to_keep_it_a_short_job_is_interpreted(call, tmp_path):
    (tmp_path / "cache").touch()

    assert not call()


def test_an_array_of_the_wrong_width_never_reaches_machine_code(call):
    with pytest.raises(TypeError, match="4 bytes, not 8"):
        kernel(total_bits)(np.zeros(4, np.int64), 4)
