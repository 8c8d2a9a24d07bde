"""Covalent geometry and overlaps of heavy atoms, as energies in kT.

The same terms score a conformation (the bonded features) and mend one (`relax`).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import shortest_path

from foldkiln import tables
from foldkiln.jit import dot, kernel
from foldkiln.structure.geometry import close_pairs, dihedrals, pair_distances
from foldkiln.structure.model import Structure
from foldkiln.structure.residues import BONDS, CA, CB, ELEMENTS, SLOTS, TYPE, C, N

BOND, ANGLE, DIHEDRAL, IMPROPER = range(4)
SG = 5

# 0.82 times the united-atom radii: atoms overlap when they are closer than the sum.
_RADII_NM = np.select([element == ELEMENTS for element in "CNOS"], [0.17, 0.145, 0.132, 0.172])
OVERLAP_REACH_NM = 2 * _RADII_NM.max()
_OVERLAP_SIGMA_NM = 0.005
_CLASH_NM = 0.04
_DISULFIDE_REACH_NM = 0.26


def _bond_counts(bonds: tuple[tuple[int, int], ...]) -> NDArray:
    graph = np.zeros((SLOTS, SLOTS))
    graph[tuple(np.transpose(bonds))] = 1
    return shortest_path(graph, directed=False)


# (20, 14, 14): how many bonds part two atoms of one residue.
_BONDS_APART = np.array([_bond_counts(bonds) for bonds in BONDS])


class Terms(NamedTuple):
    """Bonded terms, a row each. A term is harmonic if its periodicity is 0, and a cosine otherwise."""

    kind: NDArray
    atoms: NDArray  # (terms, 4) indices into xyz.reshape(-1, 3); short terms repeat their last atom
    ideal: NDArray
    stiffness: NDArray
    periodicity: NDArray


def bonded_terms(structure: Structure) -> Terms:
    """Every term whose atoms are present."""
    table = tables.load("geometry")
    residues, rows = applicable_terms(structure, table["residue_type"], table["atoms"])
    terms = Terms(*(table[column][rows] for column in Terms._fields))
    return terms._replace(atoms=terms.atoms + SLOTS * residues[:, None])


def applicable_terms(structure: Structure, residue_type: NDArray, slots: NDArray) -> tuple[NDArray, NDArray]:
    """Pairs of a residue and a term that it has. Negative slots belong to the residue before."""
    residues, rows = np.nonzero(structure.types[:, None] == residue_type)
    joined = np.roll(structure.linked, 1)[residues] | (slots[rows] >= 0).all(axis=1)
    usable = joined & structure.present.ravel()[slots[rows] + SLOTS * residues[:, None]].all(axis=1)
    return residues[usable], rows[usable]


def disulfides(structure: Structure) -> NDArray:
    """(k, 2): bonded cysteines. The closest sulfurs pair first, and each pairs once."""
    sulfurs = np.where((structure.types == TYPE["CYS"])[:, None], structure.xyz[:, SG], np.nan)
    pairs = close_pairs(sulfurs, _DISULFIDE_REACH_NM)
    bonded: list[int] = []
    for pair in pairs[np.argsort(pair_distances(sulfurs, pairs), kind="stable")].tolist():
        if not set(pair) & set(bonded):
            bonded += pair
    return np.array(bonded, int).reshape(-1, 2)


def nonbonded_pairs(structure: Structure, bridges: NDArray, xyz: NDArray, reach_nm: float) -> tuple[NDArray, NDArray]:
    """Atom pairs within reach and more than three bonds apart, and the distance below which each overlaps."""
    pairs = close_pairs(xyz.reshape(-1, 3), reach_nm)
    partner = np.full(len(structure), -1)
    partner[bridges] = bridges[:, ::-1]
    return _without_bonded(pairs, structure.types, structure.linked, partner)


@kernel
def _without_bonded(pairs: NDArray, types: NDArray, linked: NDArray, partner: NDArray) -> tuple[NDArray, NDArray]:
    contact_nm = np.zeros(len(pairs))
    for pair in range(len(pairs)):
        (i, a), (j, b) = divmod(pairs[pair, 0], SLOTS), divmod(pairs[pair, 1], SLOTS)
        bonds = _BONDS_APART[types[i], a, b] if i == j else np.inf
        if j == i + 1 and linked[i]:
            bonds = _BONDS_APART[types[i], a, C] + 1 + _BONDS_APART[types[j], N, b]
        if partner[i] == j:
            bonds = min(bonds, _BONDS_APART[types[i], a, SG] + 1 + _BONDS_APART[types[j], SG, b])
        if bonds > 3:
            contact_nm[pair] = _RADII_NM[types[i], a] + _RADII_NM[types[j], b]
    return pairs[contact_nm > 0], contact_nm[contact_nm > 0]


def clashes(structure: Structure, depth_nm: float = _CLASH_NM) -> NDArray:
    """(k, 2): the residues of every pair of atoms that overlap by more than `depth_nm`."""
    pairs, contact_nm = nonbonded_pairs(structure, disulfides(structure), structure.xyz, OVERLAP_REACH_NM - depth_nm)
    return pairs[pair_distances(structure.xyz.reshape(-1, 3), pairs) < contact_nm - depth_nm] // SLOTS


def d_residues(xyz: NDArray) -> NDArray:
    """(..., n, 14, 3) -> (..., n): the residues whose Cα is mirrored."""
    return dihedrals(*(xyz[..., slot, :] for slot in (CA, N, C, CB))) < 0


def cis_peptides(structure: Structure, xyz: NDArray) -> NDArray:
    """(..., n, 14, 3) -> (..., n): the residues whose bond to the one before is cis.

    A twisted bond counts as cis before proline and as trans elsewhere, where cis is a hundred times rarer.
    """
    before = np.roll(xyz, 1, axis=-3)
    omega = dihedrals(before[..., CA, :], before[..., C, :], xyz[..., N, :], xyz[..., CA, :])
    limit = np.radians(np.where(structure.types == TYPE["PRO"], 90, 30))
    return (np.abs(omega) < limit) & np.roll(structure.linked, 1)


@kernel
def overlap_energy(xyz: NDArray, pairs: NDArray, contact_nm: NDArray, gradient: NDArray) -> float:
    """One-sided harmonic repulsion among (m, 3) atoms. Adds to `gradient`."""
    energy = 0.0
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        gap = _between(xyz, j, i)
        distance = np.sqrt(dot(gap, gap)) + 1e-9
        depth = (contact_nm[pair] - distance) / _OVERLAP_SIGMA_NM
        if depth > 0:
            energy += depth * depth / 2
            _push(gradient, i, j, gap, -depth / _OVERLAP_SIGMA_NM / distance)
    return energy


@kernel
def bonded_energy(xyz: NDArray, terms: Terms, gradient: NDArray) -> tuple[NDArray, NDArray]:
    """Each term's energy and its value (nm or radians) for (m, 3) atoms. Adds to `gradient`."""
    energies, values = np.empty(len(terms.kind)), np.empty(len(terms.kind))
    for term in range(len(terms.kind)):
        i, j, k, m = terms.atoms[term, 0], terms.atoms[term, 1], terms.atoms[term, 2], terms.atoms[term, 3]
        u, v, w = _between(xyz, i, j), _between(xyz, j, k), _between(xyz, k, m)
        uu, vv = dot(u, u) + 1e-12, dot(v, v) + 1e-12
        first, second = _cross(u, v), _cross(v, w)
        area = dot(first, first) + 1e-12
        if terms.kind[term] == BOND:
            values[term] = np.sqrt(uu)
        elif terms.kind[term] == ANGLE:
            values[term] = np.arctan2(np.sqrt(area), -dot(u, v))
        else:
            values[term] = np.arctan2(np.sqrt(vv) * dot(u, second), dot(first, second))

        stiffness, periodicity = terms.stiffness[term], terms.periodicity[term]
        off = values[term] - terms.ideal[term]
        if periodicity:
            energies[term] = stiffness * (1 - np.cos(periodicity * off))
            slope = stiffness * periodicity * np.sin(periodicity * off)
        else:
            if terms.kind[term] != BOND:
                off -= 2 * np.pi * np.round(off / (2 * np.pi))
            energies[term], slope = stiffness * off * off / 2, stiffness * off

        if terms.kind[term] == BOND:
            _push(gradient, j, i, u, slope / values[term])
        elif terms.kind[term] == ANGLE:
            _push(gradient, i, j, _cross(first, u), -slope / (uu * np.sqrt(area)))
            _push(gradient, k, j, _cross(first, v), -slope / (vv * np.sqrt(area)))
        else:
            near, far = -slope * np.sqrt(vv) / area, slope * np.sqrt(vv) / (dot(second, second) + 1e-12)
            _push(gradient, i, j, first, near)
            _push(gradient, m, k, second, far)
            _push(gradient, k, j, first, near * dot(u, v) / vv)
            _push(gradient, j, k, second, far * dot(w, v) / vv)
    return energies, values


Vector = tuple[float, float, float]


@kernel
def _between(xyz: NDArray, start: int, end: int) -> Vector:
    return xyz[end, 0] - xyz[start, 0], xyz[end, 1] - xyz[start, 1], xyz[end, 2] - xyz[start, 2]


@kernel
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _push(gradient: NDArray, i: int, j: int, direction: Vector, size: float) -> None:
    for axis in range(3):
        gradient[i, axis] += size * direction[axis]
        gradient[j, axis] -= size * direction[axis]
