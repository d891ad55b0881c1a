"""The Discrete Rajan Transform."""

import numpy as np
import pytest
from scipy.linalg import hadamard

from sparsekit.codec.drt import drt, inverse_drt, keyless_drt
from sparsekit.errors import SparsekitError

SIZES = [1, 2, 4, 8, 64, 1024]


def drt_by_matrices(block):
    """The paper's equations 1 to 3, one segment at a time."""
    if len(block) == 1:
        return list(block)
    half = len(block) // 2
    key, identity = -1 if block[half] < block[0] else 1, np.eye(half, dtype=int)
    stage = np.block([[identity, identity], [-key * identity, key * identity]]) @ block
    return drt_by_matrices(stage[:half]) + drt_by_matrices(stage[half:])


def test_the_published_vector_and_its_two_kept_values():
    spectrum, keys = drt(np.array([3, 8, 5, 6, 0, 2, 9, 6]))

    assert spectrum.tolist() == [39, 5, 13, 9, 5, 7, 13, 1]
    assert inverse_drt(spectrum * [1, 0, 0, 0, 1, 0, 0, 0], keys).tolist() == [5.5] * 4 + [4.25] * 4


@pytest.mark.parametrize("size", SIZES[:-1])
def test_spectra_follow_the_papers_matrices_even_on_ties(size):
    blocks = np.random.default_rng(size).integers(-2, 3, (30, size))

    assert drt(blocks)[0].tolist() == [drt_by_matrices(block) for block in blocks]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("outer", [(), (0,), (7,), (2, 3)])
@pytest.mark.parametrize("dtype", [np.int16, np.uint8, np.int32])
def test_the_round_trip_is_exact_over_the_whole_range_of_integers(size, outer, dtype):
    limits = np.iinfo(dtype)
    rng = np.random.default_rng(size)
    blocks = rng.choice([limits.min, limits.max, *rng.integers(limits.min, limits.max, 6)], (*outer, size)).astype(
        dtype
    )

    np.testing.assert_array_equal(inverse_drt(*drt(blocks)), blocks)


@pytest.mark.parametrize("size", SIZES)
def test_without_keys_it_is_the_hadamard_transform_with_the_same_magnitudes(size):
    blocks = np.random.default_rng(size).integers(-999, 999, (5, size))

    np.testing.assert_array_equal(keyless_drt(blocks), blocks @ hadamard(size))
    np.testing.assert_array_equal(abs(keyless_drt(blocks)), abs(drt(blocks)[0]))


def test_other_sizes_and_missing_keys_are_refused():
    with pytest.raises(SparsekitError, match="power of two, not 6"):
        drt(np.zeros((2, 6)))
    with pytest.raises(SparsekitError, match="need 7 keys"):
        inverse_drt(np.zeros((2, 8)), np.ones((2, 3)))
