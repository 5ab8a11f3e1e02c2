"""Integer operations for kernels, typed as the plain ints that they are there."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba.cpython.unsafe import numbers

from daastar.search.compiled import inlined

widen = cast(Callable[[Any], int], np.int64)  # `int` would keep a narrow type narrow
leading_zeros = cast(Callable[[int], int], numbers.leading_zeros)
trailing_zeros = cast(Callable[[int], int], numbers.trailing_zeros)


@inlined
def divide(number: int, divisor: int) -> int:
    """Quicker than `//`, which allows for negative and 64-bit numbers."""
    return widen(np.uint32(number) // np.uint32(divisor))


@inlined
def count_bits(word: int) -> int:
    count = 0
    while word:  # LLVM makes this one instruction.
        word, count = word & word - 1, count + 1
    return count
