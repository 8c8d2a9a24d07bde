"""How far conformations have moved from a start."""

import mdtraj
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from foldkiln.structure.compare import best_fit
from foldkiln.structure.geometry import close_pairs, pair_distances
from foldkiln.structure.match import atoms_on_reference
from foldkiln.structure.model import Structure
from foldkiln.structure.residues import CA, SLOTS
from foldkiln.structure.superpose import superposed_on_core
from foldkiln.structure.trajectory import to_mdtraj

# Best, Hummer and Eaton (2013).
_CONTACT_NM, _CONTACT_SEPARATION, _BETA_PER_NM, _LAMBDA = 0.45, 3, 50, 1.8


class Stability:
    """Compares conformations (frames, n, 14, 3) of `structure` with `start`, over the atoms that both have."""

    def __init__(self, structure: Structure, start: Structure) -> None:
        xyz = atoms_on_reference(start, start.xyz, structure)
        self._shared = ~np.isnan(xyz[:, CA, 0])
        xyz[~structure.present] = np.nan
        self._start = structure.moved(xyz)[self._shared]

    def distances(self, xyz: NDArray) -> NDArray:
        """(frames, 2): Cα RMSD in Å, and GDT_TS."""
        ca, start_ca = xyz[:, self._shared, CA], self._start.ca
        rmsd_nm = mdtraj.rmsd(
            mdtraj.Trajectory(ca.copy(), None), mdtraj.Trajectory(start_ca.copy(), None), parallel=False
        )
        return np.column_stack([10 * rmsd_nm, [best_fit(frame, start_ca).gdt_ts for frame in ca]])

    def moves_nm(self, xyz: NDArray) -> NDArray:
        """(frames, shared, 3): each Cα's way from the start, once the rigid cores are superposed."""
        start_ca = self._start.ca
        return np.array([superposed_on_core(ca, ca, start_ca) for ca in xyz[:, self._shared, CA]]) - start_ca

    def retention(self, xyz: NDArray) -> NDArray:
        """(frames, 2): the share of residues that keep their DSSP-8 state, and the share Q of contacts kept."""
        start = self._start
        frames = np.concatenate([start.xyz[None], xyz[:, self._shared]])
        states = mdtraj.compute_dssp(to_mdtraj(start, frames), simplified=False)
        assigned = states[0] != "NA"
        retained = (states[1:] == states[0])[:, assigned].sum(axis=1) / (assigned.sum() or np.nan)

        pairs = close_pairs(start.xyz.reshape(-1, 3), _CONTACT_NM)
        first, second = (pairs // SLOTS).T
        pairs = pairs[start.places[second] - start.places[first] > _CONTACT_SEPARATION]
        distances_nm = pair_distances(frames.reshape(len(frames), -1, 3), pairs)
        kept = expit(_BETA_PER_NM * (_LAMBDA * distances_nm[0] - distances_nm[1:]))
        # A chain with no contacts has no fold to keep.
        return np.column_stack([retained, kept.sum(axis=1) / max(len(pairs), 1)])
