"""Split a run's motion into the drift of its running mean structure, and each frame's jitter about that."""

import numpy as np
from numpy.typing import NDArray

NAMES = ("drift", "jitter", "settled")
_HALF_NM = 0.1
# A mean of this many frames is half believed.
_FEW_FRAMES = 5


class Drift:
    """Takes one run's frames in order, a stretch at a time, and never looks ahead."""

    def __init__(self) -> None:
        self._seen, self._sum, self._jitter_sum = 0, np.zeros(3), np.zeros(1)

    def __call__(self, moves_nm: NDArray) -> dict[str, NDArray]:
        """From Cα moves (frames, n, 3) away from the start. Each is from 0 to 1, and a residue 1 Å off counts half."""
        counts = self._seen + 1 + np.arange(len(moves_nm))[:, None]
        sums = self._sum + np.cumsum(moves_nm, axis=0, dtype=float)
        means = sums / counts[..., None]
        drift_nm2, jitter_nm2 = (np.sum(gaps**2, axis=2) for gaps in (means, moves_nm - means))
        jitter_sums = self._jitter_sum + np.cumsum(jitter_nm2, axis=0)
        self._seen, self._sum, self._jitter_sum = counts[-1, 0], sums[-1], jitter_sums[-1]
        # A residue has settled if it has moved further than it shakes.
        settled = _share(drift_nm2 * (counts / (counts + _FEW_FRAMES)) ** 2) - _share(jitter_sums / counts)
        shares = _share(drift_nm2), _share(jitter_nm2), np.maximum(settled, 0)
        return {name: own.mean(axis=1) for name, own in zip(NAMES, shares, strict=True)}


def _share(squared_nm2: NDArray) -> NDArray:
    return squared_nm2 / (squared_nm2 + _HALF_NM**2)
