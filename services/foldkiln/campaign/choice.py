"""Which frames to believe, and how much of their mean's move to keep."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

_POTENTIALS = ("ddfire", "doop", "rw")
SHARPNESS = 1.5
# A stretch of chain whose mean moves by this much keeps half of the move, before the boost.
NOISE_NM = 0.065
_BOOST = 1.25
# No gain is expected from a start with this mean pLDDT, or from a kept move this small.
EXCELLENT_PLDDT, SMALLEST_MOVE_NM = 0.9, 0.015


def energy_merit(features: Mapping[str, NDArray]) -> NDArray:
    return -np.sum([_standardised(features[name]) for name in _POTENTIALS], axis=0)


def joint_merit(log_odds: NDArray, features: Mapping[str, NDArray]) -> NDArray:
    """The classifier favours frames near the mean, which barely move it, so the potentials have the larger say."""
    return _standardised(log_odds) / 2 + _standardised(energy_merit(features))


def frame_weights(merit: NDArray, sharpness: float = SHARPNESS) -> NDArray:
    """(frames,), summing to 1. At the default, about a quarter of the frames matter."""
    weights = np.exp(sharpness * np.minimum(_standardised(merit), 2.5))
    return weights / weights.sum()


def _standardised(values: NDArray) -> NDArray:
    return (values - values.mean()) / (values.std() + 1e-9)


def trusted_ca_move(start_ca: NDArray, move_nm: NDArray, noise_nm: float = NOISE_NM) -> NDArray:
    """The part of the mean's Cα move (n, 3) that is worth making.

    A warm protein swells a little, which is taken out. Small moves are mostly sampling noise and the force field's
    own bias, while large, concerted ones tend to lead to the native, so each stretch is damped by its size.
    """
    centred = start_ca - start_ca.mean(axis=0)
    move_nm = move_nm - centred * np.clip(np.sum(centred * move_nm) / np.sum(centred**2), 0, 0.03)
    power_nm2 = gaussian_filter1d(np.sum(move_nm**2, axis=1), 2)
    share = np.minimum(_BOOST * power_nm2 / (power_nm2 + noise_nm**2 + 1e-12), 1)
    return move_nm * share[:, None]
