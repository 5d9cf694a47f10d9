import numpy as np
import pytest

from splatrender.render.stages.numpy_sorts import SORTS

every_sort = pytest.mark.parametrize("sort", SORTS.values(), ids=SORTS)


@every_sort
@pytest.mark.parametrize("count", [0, 1, 2, 255, 256, 257, 2047, 2048, 2049, 70_000])
def test_order_is_that_of_the_keys_with_ties_by_row(sort, count):
    random = np.random.default_rng(count)
    keys = random.choice(random.integers(0, 2**32, count // 3 + 2, np.uint32), count)
    order = sort(keys)
    assert order.dtype == np.uint32
    assert order.tolist() == sorted(range(count), key=keys.tolist().__getitem__)


@every_sort
def test_every_bit_of_a_key_counts(sort):
    keys = np.append(np.uint32(1) << np.arange(31, -1, -1, dtype=np.uint32), np.uint32(0))
    assert sort(keys).tolist() == list(range(32, -1, -1))


@every_sort
def test_keys_may_be_a_read_only_view(sort):
    keys = np.array([2**32 - 1, 9, 5, 9, 2**32 - 1, 9, 0, 9], np.uint32)[::2]
    keys.flags.writeable = False
    assert sort(keys).tolist() == [3, 1, 0, 2]
