"""Choose a periodic box for a protein."""

from itertools import permutations, product

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from foldkiln.structure.geometry import hemisphere
from foldkiln.structure.periodic import lattice_vectors

# The two usual orientations of the rhombic dodecahedron, the densest packing.
_DODECAHEDRA = np.array(
    [
        [[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0.5**0.5]],
        [[1, 0, 0], [0.5, 0.75**0.5, 0], [0.5, 12**-0.5, (2 / 3) ** 0.5]],
    ]
)
_NEAREST_CELLS = lattice_vectors(np.eye(3), 2.5)
_STRETCHES = np.array([(1, y, z) for y, z in product(1.12 ** np.arange(-8, 9), repeat=2)])
# GROMACS needs every box height to be twice the neighbour list's radius.
_SMALLEST_HEIGHT_NM = 2.8


def cubic(atoms: NDArray, gap_nm: float) -> tuple[NDArray, NDArray]:
    """A rotation (none) and the cube whose edge is the protein's diameter plus the gap."""
    return np.eye(3), np.eye(3) * (pdist(atoms[ConvexHull(atoms).vertices]).max() + gap_nm)


def fitted(atoms: NDArray, gap_nm: float, turn_degrees: float) -> tuple[NDArray, NDArray]:
    """A rotation and a small box in which `atoms @ rotation` stays `gap_nm` from its images, even after a turn.

    The box is the smallest of many stretched dodecahedra. An image at t is far enough if along some direction u,
    u · t exceeds the protein's width by the gap.
    """
    centred = atoms - atoms.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1]
    directions = hemisphere()
    reachable = np.abs(directions @ directions.T) >= np.cos(np.radians(turn_degrees)) - 1e-9
    shapes = (_DODECAHEDRA[:, None] * _STRETCHES[None, :, None, :]).reshape(-1, 3, 3)
    along = np.abs((_NEAREST_CELLS @ shapes).astype(np.float32) @ directions.T.astype(np.float32))
    heights = shapes.diagonal(axis1=1, axis2=2)
    options = []
    for order in permutations(range(3)):
        rotation = axes[:, order] * [1, 1, np.linalg.det(axes[:, order])]
        widths = np.ptp(centred @ rotation @ directions.T, axis=0)
        needed = (np.where(reachable, widths, 0).max(axis=1) + gap_nm).astype(np.float32)
        scales = np.maximum(1 / (along / needed).max(axis=2).min(axis=1), _SMALLEST_HEIGHT_NM / heights.min(axis=1))
        for shape in np.argsort(scales**3 * heights.prod(axis=1)):
            # A needle can pass between its nearest images and still run into a farther one.
            box = scales[shape] * shapes[shape]
            if (np.abs(lattice_vectors(box, needed.max()) @ directions.T) >= 0.9999 * needed).any(axis=1).all():
                options.append((rotation, box))
                break
    return min(options, key=lambda option: np.linalg.det(option[1]))
