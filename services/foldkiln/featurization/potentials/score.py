"""Score conformations with every potential."""

import numpy as np
from numpy.typing import NDArray

from foldkiln import tables
from foldkiln.featurization.potentials import layout
from foldkiln.featurization.potentials.bins import ANGLE_BINS, FAR, SHELL, SPLIT, decode
from foldkiln.featurization.potentials.layout import LEVELS, Tables
from foldkiln.featurization.potentials.pairs import Block, blocks
from foldkiln.featurization.potentials.prefetch import prefetch
from foldkiln.jit import kernel
from foldkiln.structure.model import Structure
from foldkiln.threads import once

NAMES = (
    *("ddfire", "ddfire_1", "ddfire_2", "ddfire_3", "ddfire_4"),
    *("dope", "dope_hr", "doop", "rw", "rwplus", "goap", "goap_ag", "dfire"),
)
_SIDE_CHAIN_WEIGHT = 0.1
_SHELL = SHELL.astype(np.uint8)
# The tables outgrow the processor's cache, so rows are asked for this many pairs before they are read.
_AHEAD = np.uint64(32)


def energies(structure: Structure, xyz: NDArray) -> NDArray:
    """(frames, 13), in kT and in the order of NAMES, for conformations `xyz` (frames, n, 14, 3) in nm."""
    totals = np.empty((len(xyz), len(NAMES)))
    for frame in range(len(xyz)):
        totals[frame] = residue_energies(structure, xyz[frame : frame + 1])[0].sum(axis=0)
    return totals


def residue_energies(structure: Structure, xyz: NDArray) -> NDArray:
    """(frames, n, 13): `energies` by residue. Each of a pair's residues gets half of its energy."""
    shares = np.zeros((len(xyz), len(structure), len(NAMES)))
    for frame, conformation in zip(shares, xyz, strict=True):
        for block in blocks(structure, conformation):
            _add(block, _shipped(), frame)
    return shares


@once
def _shipped() -> Tables:
    return layout.expand(tables.load("potentials"))


@kernel
def _address(table: NDArray, row: int, column: int) -> np.intp:
    return np.intp(table.ctypes.data) + row * table.strides[0] + column * table.strides[1]


@kernel
def _add(block: Block, table: Tables, shares: NDArray) -> None:
    residues, types, separations, cells, ends, type_pairs, codes = block
    records, angular, side_chains = table
    last = np.uint64(ends[len(residues)] - 1)
    for k in range(len(residues)):
        ddfire = sides = polar_sides = parallel = dope = dope_hr = doop = rw = dfire = np.float32(0)
        steps = 0
        far = separations[k] >= FAR
        for p in range(np.uint64(ends[k]), np.uint64(ends[k + 1])):
            ahead = min(p + _AHEAD, last)
            pair, coarse = type_pairs[ahead], decode(codes[ahead])[0] // SPLIT
            prefetch(_address(records, pair, coarse))
            prefetch(_address(angular, pair, _SHELL[coarse]))
            fine, cos_a, azimuth_a, cos_b, azimuth_b, torsion, cos_ab = decode(codes[p])
            pair, coarse = type_pairs[p], fine // SPLIT
            ddfire += LEVELS[records[pair, coarse, layout.DDFIRE]]
            dope += LEVELS[records[pair, coarse, layout.DOPE]]
            dope_hr += LEVELS[records[pair, coarse, layout.DOPE_HR + fine % SPLIT]]
            doop += LEVELS[records[pair, coarse, layout.DOOP]]
            rw += LEVELS[records[pair, coarse, layout.RW]]
            dfire += LEVELS[records[pair, coarse, layout.DFIRE]]
            side = LEVELS[records[pair, coarse, layout.FIRST_SIDE + cos_a // 2]]
            side += LEVELS[records[pair, coarse, layout.SECOND_SIDE + cos_b // 2]]
            both = np.float32(records[pair, coarse, layout.BOTH_POLAR])
            sides += side - both * side
            polar_sides += both * side
            parallel += LEVELS[records[pair, coarse, layout.PARALLEL + cos_ab // 2]]
            if far and cos_ab < ANGLE_BINS:
                shell = _SHELL[coarse]
                for angle, place in enumerate((cos_a, azimuth_a, torsion, cos_b, azimuth_b)):
                    steps += angular[pair, shell, angle * ANGLE_BINS + place]
        goap_ag = layout.ANGULAR_STEP * steps
        orientation = 0.0
        if cells[k] >= 0:
            orientation = LEVELS[side_chains[types[k, 0], types[k, 1], cells[k]]] * (ends[k + 1] - ends[k])
        if separations[k] == 1:
            dope = dope_hr = doop = np.float32(0)
        terms = (
            np.float64(ddfire) + sides + polar_sides + parallel,
            np.float64(ddfire),
            np.float64(sides),
            np.float64(polar_sides),
            np.float64(parallel),
            np.float64(dope),
            np.float64(dope_hr),
            np.float64(doop),
            np.float64(rw),
            rw + _SIDE_CHAIN_WEIGHT * orientation,
            dfire + goap_ag,
            goap_ag,
            np.float64(dfire),
        )
        i, j = residues[k, 0], residues[k, 1]
        for column in range(len(terms)):
            shares[i, column] += terms[column] / 2
            shares[j, column] += terms[column] / 2
