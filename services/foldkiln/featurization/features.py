"""Every per-frame feature, by name."""

from collections.abc import Callable, Sequence
from functools import partial

import mdtraj
import numpy as np
from numpy.typing import NDArray

from foldkiln.errors import InvalidInput
from foldkiln.featurization import bonded, potentials, quality
from foldkiln.featurization.stability import Stability
from foldkiln.structure import drift
from foldkiln.structure.geometry import close_pairs
from foldkiln.structure.model import Structure
from foldkiln.structure.stereochemistry import clashes
from foldkiln.structure.trajectory import to_mdtraj


class Featurizer:
    """Computes features of conformations (frames, n, 14, 3) of one structure."""

    def __init__(self, structure: Structure, start: Structure, names: Sequence[str]) -> None:
        self._structure, self._names = structure, names
        self._stability, self._drift = Stability(structure, start), drift.Drift()

    def __call__(self, xyz: NDArray) -> dict[str, NDArray]:
        return self.begin(xyz)()

    def begin(self, xyz: NDArray) -> Callable[[], dict[str, NDArray]]:
        """Take a run's next frames. Most of the work is left to the answer, which any thread may call."""
        wanted = set(drift.NAMES) & set(self._names)
        return partial(self._finish, xyz, self._drift(self._stability.moves_nm(xyz)) if wanted else {})

    def _finish(self, xyz: NDArray, columns: dict[str, NDArray]) -> dict[str, NDArray]:
        for group, compute in _GROUPS.items():
            if set(group) & set(self._names):
                columns |= zip(group, compute(self, xyz).T, strict=True)
        return {name: columns[name] for name in self._names}

    def _potentials(self, xyz: NDArray) -> NDArray:
        return potentials.energies(self._structure, xyz)

    def _bonded(self, xyz: NDArray) -> NDArray:
        return bonded.energies(self._structure, xyz)

    def _distances(self, xyz: NDArray) -> NDArray:
        return self._stability.distances(xyz)

    def _retention(self, xyz: NDArray) -> NDArray:
        return self._stability.retention(xyz)

    def _quality(self, xyz: NDArray) -> NDArray:
        by_residue = quality.residue_quality(self._structure, xyz)
        return np.column_stack([by_residue[..., :-1].mean(axis=1), by_residue[..., -1].sum(axis=1)])

    def _clashes(self, xyz: NDArray) -> NDArray:
        return np.array([[len(clashes(self._structure.moved(frame)))] for frame in xyz])

    def _shape(self, xyz: NDArray) -> NDArray:
        frames = to_mdtraj(self._structure, xyz)
        return np.column_stack([mdtraj.compute_rg(frames), _surface_nm2(frames)])


def _surface_nm2(frames: mdtraj.Trajectory) -> NDArray:
    # MDTraj ends the whole process if two atoms share a spot.
    stacked = [len(close_pairs(frame, 1e-4)) > 0 for frame in frames.xyz]
    return np.array([np.nan if bad else mdtraj.shrake_rupley(frames[i]).sum() for i, bad in enumerate(stacked)])


_ON_REQUEST = ("radius_of_gyration_nm", "sasa_nm2")
_GROUPS: dict[tuple[str, ...], Callable[[Featurizer, NDArray], NDArray]] = {
    potentials.NAMES: Featurizer._potentials,
    bonded.NAMES: Featurizer._bonded,
    ("start_rmsd_angstrom", "start_gdt_ts"): Featurizer._distances,
    ("dssp_retained", "contacts_retained"): Featurizer._retention,
    ("contact", "orientation", "torsion", "rama_outliers"): Featurizer._quality,
    ("clashes",): Featurizer._clashes,
    _ON_REQUEST: Featurizer._shape,
}
_ALL = [name for group in (*_GROUPS, drift.NAMES) for name in group]
_SETS = {
    "default": [name for name in _ALL if name not in (*_ON_REQUEST, *drift.NAMES)],
    "classifier": [name for name in _ALL if name not in _ON_REQUEST],
    "deeptrajectory": [name for name in _ALL[: _ALL.index("dssp_retained")] if name != "dfire"],
    "all": _ALL,
}


def resolve_names(requested: Sequence[str]) -> list[str]:
    """Feature names, with the sets spelled out."""
    names = [name for given in requested or ["default"] for name in _SETS.get(given, [given])]
    if unknown := [name for name in names if name not in _ALL]:
        raise InvalidInput(f"there is no feature {unknown[0]!r}; choose from {', '.join([*_SETS, *_ALL])}")
    return list(dict.fromkeys(names))
