"""A KORP-style potential on the distance and orientation of backbone frames (López-Blanco and Chacón 2019).

A pair scores ln P(a | b, geometry) / P(a), for a residue of type a that sees one of type b. The full table
would be almost empty, so P is a product of smaller factors, each a row of 20 odds.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d

from foldkiln.featurization.quality.frames import local_axes
from foldkiln.jit import dot, kernel
from foldkiln.structure.geometry import close_pairs
from foldkiln.structure.model import Structure
from foldkiln.structure.residues import CA, NAMES, C, N

_TYPES = len(NAMES)
_FIRST_SHELL_NM, _SHELL_NM, _SHELLS = 0.4, 0.1, 12
_CUTOFF_NM = _FIRST_SHELL_NM + _SHELLS * _SHELL_NM
# Sequence separations of 2, 3, 4 and more are counted apart.
_SEPARATIONS = 4
_TWISTS = 8
# The sphere in cells of equal area: each ring's number of cells, from pole to pole. A ring is as many equal
# bands of the polar cosine high as it has cells.
_RING_CELLS = np.array([1, 6, 11, 11, 6, 1])
_RING_STARTS = np.append(0, np.cumsum(_RING_CELLS))
_CELLS = int(_RING_STARTS[-1])
_RING_OF_BAND = np.repeat(np.arange(len(_RING_CELLS)), _RING_CELLS)

# What describes a pair, in the order of `_describe`'s columns.
_SIZES = {
    "separation": _SEPARATIONS,
    "shell": _SHELLS,
    "partner": _TYPES,
    "direction": _CELLS,
    "reverse": _CELLS,
    "twist": _TWISTS,
}
# Each factor is fitted to what those before it leave unexplained. All depend on separation and shell too.
_FACTORS = (
    ("direction",),
    ("partner",),
    ("direction", "twist"),
    ("direction", "reverse"),
    ("partner", "direction"),
    ("partner", "reverse"),
    ("partner", "twist"),
)
_PRIOR_PAIRS = 60.0
# The larger factors borrow counts from the shells on either side.
_SHELL_WEIGHTS = (0.5, 1.0, 0.5)
# Log-odds are stored as int8 multiples of this.
_STEP = 1 / 32


def _layout() -> tuple[NDArray, NDArray]:
    """Each factor's strides by column, and where its rows start in the one table that holds them all."""
    strides, starts = np.zeros((len(_FACTORS), len(_SIZES)), int), [0]
    for row, factor in zip(strides, _FACTORS, strict=True):
        size = 1
        for name in (*factor, "shell", "separation"):
            row[list(_SIZES).index(name)] = size
            size *= _SIZES[name]
        starts.append(starts[-1] + size)
    return strides, np.array(starts)


_STRIDES, _STARTS = _layout()


class Orientations:
    """A structure's backbone, prepared once for many conformations."""

    def __init__(self, structure: Structure) -> None:
        self._types, self._places = structure.types, structure.places
        self._has_n, self._has_c = structure.present[:, N, None], structure.present[:, C, None]
        # The neighbouring Cα stands in for a missing N or C. A residue with neither has no frame.
        linked = structure.linked
        self._framed = (self._has_n[:, 0] | np.roll(linked, 1)) & (self._has_c[:, 0] | linked)

    def pairs(self, xyz: NDArray) -> tuple[NDArray, NDArray]:
        """Every pair from both sides: the residue that looks, and its (pairs, factors) rows of the table."""
        ca = np.ascontiguousarray(xyz[:, CA])
        before = np.where(self._has_n, xyz[:, N], np.roll(ca, 1, axis=0))
        after = np.where(self._has_c, xyz[:, C], np.roll(ca, -1, axis=0))
        pairs = close_pairs(ca, _CUTOFF_NM)
        first, second = pairs.T
        wanted = (abs(self._places[first] - self._places[second]) > 1) & self._framed[first] & self._framed[second]
        pairs = pairs[wanted]
        rows = _describe(pairs, ca, local_axes(ca, before, after), self._types, self._places)
        return pairs.ravel(), rows

    def score(self, xyz: NDArray, tables: Mapping[str, NDArray]) -> NDArray:
        """(n,): the sum of each residue's log-odds."""
        residues, rows = self.pairs(xyz)
        return _STEP * _sum_by_residue(residues, rows, self._types, tables["orientation"])


def derive_orientation(chains: Sequence[Structure]) -> dict[str, NDArray]:
    shares = 1.0 + np.bincount(np.concatenate([chain.types for chain in chains]), minlength=_TYPES)
    odds = np.ones((_STARTS[-1], _TYPES), np.float32)
    for factor in range(len(_FACTORS)):
        observed, expected = np.zeros((2, *odds.shape))
        for chain in chains:
            residues, rows = Orientations(chain).pairs(chain.xyz)
            _count(chain.types[residues], rows, factor, shares, odds, observed, expected)
        own = slice(_STARTS[factor], _STARTS[factor + 1])
        counts = np.stack([observed[own], expected[own]]).reshape(2, _SEPARATIONS, _SHELLS, -1)
        if len(_FACTORS[factor]) > 1:
            counts = convolve1d(counts, _SHELL_WEIGHTS, axis=2, mode="constant")
        odds[own] = np.divide(*(counts + _PRIOR_PAIRS)).reshape(-1, _TYPES)
    return {"orientation": np.clip(np.rint(np.log(odds) / _STEP), -127, 127).astype(np.int8)}


@kernel
def _describe(pairs: NDArray, ca: NDArray, axes: NDArray, types: NDArray, places: NDArray) -> NDArray:
    """(2 × pairs, factors): each pair's rows of the table, from its first residue and then its second."""
    rows = np.empty((2 * len(pairs), len(_STRIDES)), np.int32)
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        x, y, z = ca[j, 0] - ca[i, 0], ca[j, 1] - ca[i, 1], ca[j, 2] - ca[i, 2]
        distance_nm = np.sqrt(x * x + y * y + z * z) + 1e-9
        line = x / distance_nm, y / distance_nm, z / distance_nm
        separation = min(abs(places[i] - places[j]) - 2, _SEPARATIONS - 1)
        shell = _bin((distance_nm - _FIRST_SHELL_NM) / (_SHELLS * _SHELL_NM), _SHELLS)
        directions = _direction(axes[i], line, 1.0), _direction(axes[j], line, -1.0)
        twist = _twist(axes[i, 2], axes[j, 2], line)
        for side in range(2):
            columns = (
                separation,
                shell,
                types[pairs[pair, 1 - side]],
                directions[side],
                directions[1 - side],
                twist,
            )
            for factor in range(len(_STRIDES)):
                row = _STARTS[factor]
                for column in range(len(columns)):
                    row += _STRIDES[factor, column] * columns[column]
                rows[2 * pair + side, factor] = row
    return rows


@kernel
def _bin(share: float, bins: int) -> int:
    return min(max(int(share * bins), 0), bins - 1)


@kernel
def _direction(axes: NDArray, line: tuple[float, float, float], sign: float) -> int:
    """The cell of a residue's sphere that the line, or its opposite, passes through."""
    ring = _RING_OF_BAND[_bin((1 + sign * dot(axes[2], line)) / 2, _CELLS)]
    azimuth = np.arctan2(sign * dot(axes[1], line), sign * dot(axes[0], line))
    return _RING_STARTS[ring] + _bin(azimuth / (2 * np.pi) + 0.5, _RING_CELLS[ring])


@kernel
def _twist(a: NDArray, b: NDArray, line: tuple[float, float, float]) -> int:
    """The bin of the torsion between two axes about the line."""
    cosine = a[0] * b[0] + a[1] * b[1] + a[2] * b[2] - dot(a, line) * dot(b, line)
    x, y, z = line
    sine = dot(b, (y * a[2] - z * a[1], z * a[0] - x * a[2], x * a[1] - y * a[0]))
    return _bin(np.arctan2(sine, cosine) / (2 * np.pi) + 0.5, _TWISTS)


@kernel
def _sum_by_residue(residues: NDArray, rows: NDArray, types: NDArray, table: NDArray) -> NDArray:
    sums = np.zeros(len(types), np.int64)
    for pair in range(len(rows)):
        for factor in range(rows.shape[1]):
            sums[residues[pair]] += table[rows[pair, factor], types[residues[pair]]]
    return sums


@kernel
def _count(
    types: NDArray,
    rows: NDArray,
    factor: int,
    shares: NDArray,
    odds: NDArray,
    observed: NDArray,
    expected: NDArray,
) -> None:
    """Add up, in one factor's rows, the types seen and those that the earlier factors predict."""
    weights = np.empty(_TYPES)
    for pair in range(len(rows)):
        for kind in range(_TYPES):
            weights[kind] = shares[kind]
        for earlier in range(factor):
            for kind in range(_TYPES):
                weights[kind] *= odds[rows[pair, earlier], kind]
        row, total = rows[pair, factor], weights.sum()
        observed[row, types[pair]] += 1
        for kind in range(_TYPES):
            expected[row, kind] += weights[kind] / total
