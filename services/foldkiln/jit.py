"""The one way in which numba kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would assume that there is no NaN, and NaN marks a missing atom.
_FASTMATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads run kernels in parallel."""
    return numba.njit(cache=True, nogil=True, fastmath=_FASTMATH, error_model="numpy")(function)


@kernel
def dot(a: Any, b: Any) -> float:
    """Of tuples or arrays of three. NumPy's would call BLAS, and takes no tuples."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
