"""Split a run's motion into the drift of its running mean structure, and each frame's jitter about that."""

import numpy as np
from numpy.typing import NDArray

NAMES = ("drift", "jitter")
_HALF_NM = 0.1


class Drift:
    """Takes one run's frames in order, a stretch at a time, and never looks ahead."""

    def __init__(self) -> None:
        self._seen, self._sum = 0, np.zeros(3)

    def __call__(self, moves_nm: NDArray) -> dict[str, NDArray]:
        """From Cα moves (frames, n, 3) away from the start. Each is from 0 to 1, and a residue 1 Å off counts half."""
        sums = self._sum + np.cumsum(moves_nm, axis=0, dtype=float)
        means = sums / (self._seen + 1 + np.arange(len(sums)))[:, None, None]
        self._seen, self._sum = self._seen + len(sums), sums[-1]
        squares = (np.sum(gaps**2, axis=2) for gaps in (means, moves_nm - means))
        return {name: np.mean(own / (own + _HALF_NM**2), axis=1) for name, own in zip(NAMES, squares, strict=True)}
