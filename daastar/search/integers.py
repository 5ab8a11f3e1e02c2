"""Integer operations for kernels, typed as the plain ints that they are there."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import boolean
from numba.extending import intrinsic

from daastar.search.compiled import inlined

widen = cast(Callable[[Any], int], np.int64)  # `int` would keep a narrow type narrow


@inlined
def divide(number: int, divisor: int) -> int:
    """Divide numbers below 2**32. It is quicker than `//`, which allows for negative and 64-bit ones."""
    return widen(np.uint32(number) // np.uint32(divisor))


def _instruction(name: str, *flags: bool) -> Callable[[int], int]:
    """One of LLVM's instructions on the bits of a word, for kernels to call."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, name)(*arguments, *(context.get_constant(boolean, flag) for flag in flags))

    return cast(Callable[[int], int], intrinsic(lambda _, word: (word(word), generate)))


count_bits = _instruction("ctpop")
leading_zeros = _instruction("ctlz", False)  # False: a word of 0 has a defined result
trailing_zeros = _instruction("cttz", False)
