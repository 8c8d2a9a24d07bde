"""Which frames to believe, and how much of their mean's move to keep."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from foldkiln.structure.geometry import close_pairs, pair_distances

_POTENTIALS = ("ddfire", "doop", "rw")
SHARPNESS, LEANING = 2.0, 0.55
# Fewer frames are weighted more evenly, or their mean would be mostly thermal noise.
_ENOUGH_FRAMES = 256
# A mean whose repacking, or a stretch whose move, is this large keeps half of its move.
NOISE_NM, _STRETCH_NOISE_NM = 0.023, 0.05
# Residues this far apart in the chain are never in contact within one helix.
_CONTACT_NM, _SEPARATION = 1.0, 8
_REPACKING_PER_MOVE = 0.6
# No gain is expected from a start with this mean pLDDT, or from less repacking than the noise.
EXCELLENT_PLDDT = 0.9


def energy_merit(features: Mapping[str, NDArray]) -> NDArray:
    return -np.sum([_standardised(features[name]) for name in _POTENTIALS], axis=0)


def joint_merit(log_odds: NDArray, features: Mapping[str, NDArray]) -> NDArray:
    """The classifier favours frames near the mean, which barely move it, so the potentials have the larger say."""
    return _standardised(log_odds) / 2 + _standardised(energy_merit(features))


def leaning(features: Mapping[str, NDArray]) -> NDArray:
    """Towards well-packed frames that are far from the start, which makes up for the restraints' pull."""
    contact, orientation, nearness = (
        _standardised(features[name]) for name in ("contact", "orientation", "start_gdt_ts")
    )
    return contact + orientation - nearness


def frame_weights(merit: NDArray, sharpness: float = SHARPNESS) -> NDArray:
    """(frames,), summing to 1. At the default, about an eighth of the frames matter."""
    sharpness *= min(1, np.sqrt(len(merit) / _ENOUGH_FRAMES))
    weights = np.exp(sharpness * np.minimum(_standardised(merit), 2.5))
    return weights / weights.sum()


def _standardised(values: NDArray) -> NDArray:
    return (values - values.mean()) / (values.std() + 1e-9)


def repacking_nm(start_ca: NDArray, move_nm: NDArray) -> float:
    """The median change in the Cα distances of the start's tertiary contacts, swelling aside.

    A chain without a core, such as a lone helix, gets what its median move would come to in one.
    """
    if not len(start_ca):
        return 0.0
    pairs, move_nm = close_pairs(start_ca, _CONTACT_NM), _unswollen(start_ca, move_nm)
    if len(pairs := pairs[pairs[:, 1] - pairs[:, 0] >= _SEPARATION]) < len(start_ca) / 4:
        return _REPACKING_PER_MOVE * float(np.median(np.linalg.norm(move_nm, axis=1)))
    before, after = (pair_distances(ca, pairs) for ca in (start_ca, start_ca + move_nm))
    return float(np.median(np.abs(after - before)))


def trusted_ca_move(start_ca: NDArray, move_nm: NDArray, noise_nm: float = NOISE_NM) -> NDArray:
    """The part of the mean's Cα move (n, 3) that is worth making.

    A core that MD leaves as it is was right, and its move is mostly noise and the force field's own bias. One that
    repacks tends to near the native.
    """
    return _unswollen(start_ca, move_nm) * _share(np.square(repacking_nm(start_ca, move_nm)), noise_nm)


def large_ca_moves(start_ca: NDArray, move_nm: NDArray) -> NDArray:
    """Each stretch of chain damped by the size of its own move, for a model that is wrong in only one place."""
    move_nm = _unswollen(start_ca, move_nm)
    return move_nm * _share(gaussian_filter1d(np.sum(move_nm**2, axis=1), 2), _STRETCH_NOISE_NM)[:, None]


def _unswollen(start_ca: NDArray, move_nm: NDArray) -> NDArray:
    """A warm protein swells a little."""
    centred = start_ca - start_ca.mean(axis=0)
    return move_nm - centred * np.clip(np.sum(centred * move_nm) / (np.sum(centred**2) + 1e-12), 0, 0.03)


def _share(power_nm2: NDArray, noise_nm: float) -> NDArray:
    return power_nm2 / (power_nm2 + noise_nm**2 + 1e-12)
