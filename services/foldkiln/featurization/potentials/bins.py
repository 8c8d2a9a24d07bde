"""How a pair of sites falls into bins. Counting and scoring both go through here."""

import numpy as np
from numpy.typing import NDArray

from foldkiln.featurization.potentials.atoms import X, Y, Z
from foldkiln.jit import dot, kernel

# Distances fall in fine bins, of which four make a coarse one.
FINE_NM = 0.0125
SPLIT = 4
COARSE_BINS = 31
FINE_BINS = SPLIT * COARSE_BINS
CUTOFF_NM = FINE_BINS * FINE_NM
# GOAP's shells, as edges in coarse bins, and each coarse bin's shell; the last bin lies beyond them all.
SHELL_EDGES = np.array([0, *range(4, 16), *range(16, 31, 2)])
SHELLS = len(SHELL_EDGES) - 1
SHELL = np.searchsorted(SHELL_EDGES, np.arange(COARSE_BINS), side="right") - 1

# GOAP's bins for each angle; dDFIRE joins them in twos. A cosine that lacks a frame is one past the last bin.
ANGLE_BINS = 12
POLAR_BINS = ANGLE_BINS // 2
# The least separation in sequence, in residues, that GOAP's angular part takes.
FAR = 7

# RWplus's cells: two polar caps and three bands of eight from each side, and four torsion bins.
DIRECTIONS, TWISTS = 26, 4
BAND_COSINES = np.cos(np.radians([157.5, 112.5, 67.5, 22.5]))
SIDE_CHAIN_CUTOFF_NM = 1.0

_F = np.float32
_TAN_30 = _F(np.tan(np.pi / 6))
_FINE_MASK = 127


@kernel
def encode(site: NDArray, others: NDArray, count: int, codes: NDArray) -> None:
    """Pack into `codes` the bins of a site with each of the first `count` columns of `others`, (12, m)."""
    a = _load(site[:, None], 0)
    for k in range(count):
        nm, ax, ay, az, bx, by, bz, cosine, sine, parallel, has_a, has_b = _geometry(a, _load(others, k))
        # NaN, from a missing atom, fails the comparison too.
        fine = np.int32(nm * _F(1 / FINE_NM) if nm < _F(CUTOFF_NM) else _F(FINE_BINS))
        codes[k] = (
            fine
            | _cosine_bin(az, has_a) << 7
            | _azimuth_bin(ax, ay) << 11
            | _cosine_bin(bz, has_b) << 15
            | _azimuth_bin(bx, by) << 19
            | _azimuth_bin(cosine, sine) << 23
            | _cosine_bin(parallel, has_a & has_b) << 27
        )


@kernel
def in_range(code: int) -> bool:
    return code & _FINE_MASK < FINE_BINS


@kernel
def decode(code: int) -> tuple[int, ...]:
    """The fine bin; cosine and azimuth from one site, then the other; torsion; cosine between z axes."""
    return (
        code & _FINE_MASK,
        code >> 7 & 15,
        code >> 11 & 15,
        code >> 15 & 15,
        code >> 19 & 15,
        code >> 23 & 15,
        code >> 27 & 15,
    )


@kernel
def side_chain_cell(first: NDArray, second: NDArray) -> int:
    """Two side chains' flat index into (26, 26, 4); -1 if they are far apart or lack a frame."""
    nm, ax, ay, az, bx, by, bz, cosine, sine, _, has_a, has_b = _geometry(
        _load(first[:, None], 0), _load(second[:, None], 0)
    )
    if not (nm < SIDE_CHAIN_CUTOFF_NM and has_a and has_b):
        return -1
    twist = int(_azimuth_bin(cosine, sine)) * TWISTS // ANGLE_BINS
    return (_direction(ax, ay, az) * DIRECTIONS + _direction(bx, by, bz)) * TWISTS + twist


@kernel
def _load(s: NDArray, k: int) -> tuple:
    """Column `k` as four vectors, which stay in registers."""
    return (
        (s[0, k], s[1, k], s[2, k]),
        (s[X, k], s[X + 1, k], s[X + 2, k]),
        (s[Y, k], s[Y + 1, k], s[Y + 2, k]),
        (s[Z, k], s[Z + 1, k], s[Z + 2, k]),
    )


@kernel
def _geometry(a: tuple, b: tuple) -> tuple:
    """The distance; the direction to the other site in each frame; a multiple of the cosine and sine of the
    torsion between the z axes; the cosine between them; and whether each frame exists."""
    gap = b[0][0] - a[0][0], b[0][1] - a[0][1], b[0][2] - a[0][2]
    nm = np.sqrt(dot(gap, gap))
    scale = _F(1) / (nm + _F(1e-9))
    unit = gap[0] * scale, gap[1] * scale, gap[2] * scale
    ax, ay, az = dot(unit, a[1]), dot(unit, a[2]), dot(unit, a[3])
    bx, by, bz = -dot(unit, b[1]), -dot(unit, b[2]), -dot(unit, b[3])
    parallel = dot(a[3], b[3])
    sine = ay * dot(a[1], b[3]) - ax * dot(a[2], b[3])
    has_a, has_b = dot(a[3], a[3]) > 0, dot(b[3], b[3]) > 0
    return nm, ax, ay, az, bx, by, bz, parallel + az * bz, sine, parallel, has_a, has_b


@kernel
def _cosine_bin(cosine: float, defined: bool) -> np.int32:
    # The margin keeps a cosine of 1, give or take rounding, in the last bin.
    place = (cosine + _F(1)) * _F(ANGLE_BINS / 2 - 1e-5)
    return np.int32(place if defined & (place < _F(ANGLE_BINS)) else _F(ANGLE_BINS))


@kernel
def _azimuth_bin(x: float, y: float) -> np.int32:
    """floor(atan2(y, x) / 30°) mod 12, by comparisons, which vectorise."""
    step = _F(abs(y) > _TAN_30 * abs(x)) + _F(_TAN_30 * abs(y) > abs(x))
    step = _F(5) - step if x < 0 else step
    return np.int32(_F(11) - step if y < 0 else step)


@kernel
def _direction(x: float, y: float, z: float) -> int:
    if z < BAND_COSINES[0]:
        return 0
    if z > BAND_COSINES[3]:
        return DIRECTIONS - 1
    band = (z > BAND_COSINES[1]) + (z > BAND_COSINES[2])
    return 1 + 8 * band + 4 * (y < 0) + 2 * (x < 0) + (abs(y) > abs(x))
