"""Integer operations for kernels, typed as the plain ints that they are there."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic

from daastar.search.compiled import inlined

widen = cast(Callable[[Any], int], np.int64)  # `int` would keep a narrow type narrow
leading_zeros = cast(Callable[[int], int], numbers.leading_zeros)
trailing_zeros = cast(Callable[[int], int], numbers.trailing_zeros)


@inlined
def divide(number: int, divisor: int) -> int:
    """Quicker than `//`, which allows for negative and 64-bit numbers."""
    return widen(np.uint32(number) // np.uint32(divisor))


@intrinsic
def _count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


count_bits = cast(Callable[[int], int], _count_bits)
