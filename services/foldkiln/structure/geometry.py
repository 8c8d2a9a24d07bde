"""Angles and neighbours of points."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from foldkiln.structure.residues import CA, C, N


def dihedrals(a: NDArray, b: NDArray, c: NDArray, d: NDArray) -> NDArray:
    """Torsions in radians about b-c: four (..., 3) arrays -> (...)."""
    axis = c - b
    first, second = np.cross(b - a, axis), np.cross(axis, d - c)
    sine = np.linalg.norm(axis, axis=-1) * np.sum((b - a) * second, axis=-1)
    return np.arctan2(sine, np.sum(first * second, axis=-1))


def close_pairs(points: NDArray, cutoff_nm: float) -> NDArray:
    """(k, 2): the pairs i < j of (m, 3) points that lie within the cut-off. NaN points are in none."""
    real = np.flatnonzero(~np.isnan(points[:, 0]))
    tree = cKDTree(points[real], balanced_tree=False)
    return real[tree.query_pairs(cutoff_nm, output_type="ndarray")]


def pair_distances(points: NDArray, pairs: NDArray) -> NDArray:
    """(..., m, 3) points and (k, 2) pairs -> (..., k)."""
    gaps = points[..., pairs[:, 0], :] - points[..., pairs[:, 1], :]
    return np.sqrt(np.einsum("...i,...i", gaps, gaps))


def backbone_frames(xyz: NDArray) -> NDArray:
    """(n, 14, 3) -> (n, 3, 3): orthonormal rows; the first runs from Cα to C, and N lies in the plane of two."""
    along = unit(xyz[:, C] - xyz[:, CA])
    normal = unit(np.cross(along, xyz[:, N] - xyz[:, CA]))
    return np.stack([along, np.cross(normal, along), normal], axis=1)


def unit(vectors: NDArray) -> NDArray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def hemisphere(count: int = 200) -> NDArray:
    """Unit vectors spread evenly over a hemisphere, each standing for its opposite too."""
    height = (np.arange(count) + 0.5) / count
    turn = np.pi * (3 - 5**0.5) * np.arange(count)
    return np.column_stack([np.sqrt(1 - height**2) * np.cos(turn), np.sqrt(1 - height**2) * np.sin(turn), height])
