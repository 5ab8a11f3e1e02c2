import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from daastar.search.regions import largest_region


def regions_of(free):
    left = set(map(tuple, np.argwhere(free).tolist()))
    steps = np.vstack([np.eye(free.ndim, dtype=int), -np.eye(free.ndim, dtype=int)])
    while left:
        left.remove(first := min(left))
        region = [first]
        for cell in region:
            region += (found := left.intersection(map(tuple, (cell + steps).tolist())))
            left -= found
        yield sorted(region)


@given(
    st.integers(0, 9999),
    st.lists(st.integers(1, 8), min_size=2, max_size=3),
    st.sampled_from([0, 0.4, 0.7, 1]),
)
def test_the_largest_region_is_the_first_of_the_greatest_size(seed, shape, density):
    free = (np.random.default_rng(seed).random(shape) >= density).T
    given_free = free.copy()
    expected = max(regions_of(free), key=len, default=[])
    assert list(map(tuple, np.argwhere(largest_region(free)).tolist())) == expected
    assert np.array_equal(free, given_free)
