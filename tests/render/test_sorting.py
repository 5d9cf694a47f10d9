import numpy as np
import pytest

from splatrender.render.stages.numpy_sorts import SORTS, depth_keys

every_sort = pytest.mark.parametrize("sort", SORTS.values(), ids=SORTS)


def random_floats(count, seed):
    """Every kind of float32 but NaN: both signs, subnormal, huge."""
    floats = np.random.default_rng(seed).integers(0, 2**32, count, np.uint32).view(np.float32)
    return floats[~np.isnan(floats)]


def test_keys_rise_with_depth():
    depths = [-np.inf, -3e38, -1.0000001, -1, -1e-45, 0, 1e-45, 1, 1.0000001, 3e38, np.inf]
    keys = depth_keys(np.array(depths, np.float32))
    assert keys.dtype == np.uint32
    assert (keys[1:] > keys[:-1]).all()


def test_both_zeros_have_one_key():
    assert depth_keys(np.array([-0.0, 0.0], np.float32)).tolist() == [2**31, 2**31]


@every_sort
@pytest.mark.parametrize("count", [0, 1, 2, 255, 256, 257, 2047, 2048, 2049, 70_000])
def test_order_is_that_of_the_depths_with_ties_by_row(sort, count):
    values = np.append(random_floats(count // 3, seed=count), np.float32([0.0, -0.0]))
    depths = np.random.default_rng(count).choice(values, count)
    order = sort(depth_keys(depths))
    assert order.dtype == np.uint32
    assert order.tolist() == sorted(range(count), key=depths.tolist().__getitem__)


@every_sort
def test_every_bit_of_a_key_counts(sort):
    keys = np.append(np.uint32(1) << np.arange(31, -1, -1, dtype=np.uint32), np.uint32(0))
    assert sort(keys).tolist() == list(range(32, -1, -1))


@every_sort
def test_keys_may_be_a_read_only_view(sort):
    keys = np.array([2**32 - 1, 9, 5, 9, 2**32 - 1, 9, 0, 9], np.uint32)[::2]
    keys.flags.writeable = False
    assert sort(keys).tolist() == [3, 1, 0, 2]
