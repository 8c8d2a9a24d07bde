"""Average conformations, and rebuild an average to sound geometry."""

import numpy as np
from numpy.typing import NDArray

from foldkiln.structure.compare import TWIN
from foldkiln.structure.model import Structure
from foldkiln.structure.repair import untangled
from foldkiln.structure.residues import CA, TYPE
from foldkiln.structure.stereochemistry import cis_peptides, clashes, d_residues
from foldkiln.structure.superpose import superposed_on_core

# An atom's tether to its mean position is this slack, plus a share of its spread.
_SLACK_NM, _SLACK_PER_SPREAD = 0.015, 0.3
_UNSAMPLED_SLACK_NM, _CA_SLACK_NM, _PINNED_SLACK_NM = 0.2, 0.006, 0.003


def laid_on(frames: NDArray, reference: NDArray) -> NDArray:
    """Frames (frames, n, 14, 3), each superposed by its core on `reference` (n, 3), which is NaN where unknown."""
    known = ~np.isnan(reference[:, 0])
    return np.array([superposed_on_core(frame, frame[known, CA], reference[known]) for frame in frames])


class Mean:
    """The weighted mean and spread of each atom over frames that are superposed on `start`."""

    def __init__(self, start: Structure) -> None:
        self._start = start
        self._total = 0.0
        self._sum, self._squares = np.zeros(start.xyz.shape), np.zeros(start.xyz.shape[:2])

    def add(self, frames: NDArray, weights: NDArray) -> None:
        frames, weights = frames[weights > 0], weights[weights > 0]
        # A ring that has flipped is the same ring; averaged as named, it would collapse.
        twinned = frames[:, np.arange(len(self._start))[:, None], TWIN[self._start.types]]
        as_named, swapped = (np.nansum((xyz - self._start.xyz) ** 2, axis=(2, 3)) for xyz in (frames, twinned))
        flat = ~np.isin(self._start.types, [TYPE["LEU"], TYPE["VAL"]])
        moves = np.where(((swapped < as_named) & flat)[..., None, None], twinned, frames) - self._start.xyz
        self._total += weights.sum()
        self._sum += np.tensordot(weights, moves, 1)
        self._squares += np.tensordot(weights, np.sum(moves**2, axis=-1), 1)

    @property
    def move_nm(self) -> NDArray:
        """(n, 14, 3): from the start to the mean; NaN for atoms that the frames lack."""
        return self._sum / self._total

    @property
    def spread_nm(self) -> NDArray:
        """(n, 14): the root mean square fluctuation."""
        return np.sqrt(np.maximum(self._squares / self._total - np.sum(self.move_nm**2, axis=-1), 0))


def rebuilt(start: Structure, move_nm: NDArray, spread_nm: NDArray, pinned: NDArray | None = None) -> Structure | None:
    """The sound conformation nearest to `start` plus a move, or None if there is none.

    Atoms whose move is NaN follow the nearest residue that has one, and `pinned` residues (n,) stay where they are.
    `start` must be sound itself.
    """
    sampled = np.flatnonzero(~np.isnan(move_nm[:, CA, 0]))
    nearest = sampled[np.abs(np.arange(len(start))[:, None] - sampled).argmin(axis=1)]
    target = start.xyz + np.where(np.isnan(move_nm), move_nm[nearest, CA, None], move_nm)
    slack_nm = np.nan_to_num(_SLACK_NM + _SLACK_PER_SPREAD * spread_nm, nan=_UNSAMPLED_SLACK_NM)
    slack_nm[sampled, CA] = _CA_SLACK_NM
    if pinned is not None:
        target[pinned], slack_nm[pinned] = start.xyz[pinned], _PINNED_SLACK_NM
    # A mean over distant conformations can be tangled; the second try pulls the start towards it instead.
    for origin, loosening in ((start.moved(target), 1), (start, 1), (start, 4), (start, 16)):
        model = untangled(origin, target, loosening * slack_nm, like=start)
        if is_sound(model, start):
            return model
    return None


def is_sound(model: Structure, start: Structure) -> bool:
    """No D residue, no new cis peptide, no new break, and no more clashes than the start."""
    new_cis = cis_peptides(start, model.xyz) & ~cis_peptides(start, start.xyz)
    faults = d_residues(model.xyz) | new_cis | (start.linked & ~model.linked)
    return not faults.any() and len(clashes(model)) <= len(clashes(start))
