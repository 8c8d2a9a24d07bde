"""Pair the residues of two structures by sequence. Identical chains are paired by where they lie."""

from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from foldkiln.errors import InvalidInput
from foldkiln.jit import kernel
from foldkiln.structure.model import Structure
from foldkiln.structure.residues import CB
from foldkiln.structure.superpose import deviations_nm, superposed

# The share of the shorter structure's residues that must pair with an identical residue.
_MIN_IDENTITY = 0.8
# The share of the longer chain's residues that makes two chains copies, and the distance beyond which all is far.
_SAME_CHAIN, _FAR_NM = 0.6, 3.0
# Pairing by position takes time in the square of this.
_MOST_CHAINS = 200
_MATCH, _MISMATCH = 4, -4
# Residues go missing where the backbone is broken, so a gap is nearly free there and dear elsewhere.
_GAP_AT_BREAK, _GAP_IN_CHAIN = 1, 16


def match_residues(model: Structure, reference: Structure) -> NDArray:
    """(len(reference),): the model's residue for each of the reference's, or -1.

    Raises InvalidInput if they are different proteins.
    """
    index = match_sequences(model, reference)
    are_complexes = all(0 < own.chain_numbers[-1] < _MOST_CHAINS for own in (model, reference))
    return _by_position(model, reference, index) if are_complexes else index


def match_sequences(model: Structure, reference: Structure) -> NDArray:
    """As `match_residues`, but identical chains are paired in file order."""
    if model.sequence == reference.sequence:
        return np.arange(len(reference))
    index = _pair(_chains(model), _chains(reference))
    identical = int((model.types[index] == reference.types)[index >= 0].sum())
    shorter = min(len(model), len(reference))
    if identical < _MIN_IDENTITY * shorter:
        raise InvalidInput(f"a different protein: only {identical} of {shorter} residues match by sequence")
    return index.copy()


def on_reference(values: NDArray, index: NDArray) -> NDArray:
    """A model's per-residue values in the reference's order, NaN where the model has no such residue."""
    placed = values[index].astype(np.result_type(values, np.float32))
    placed[index < 0] = np.nan
    return placed


def atoms_on_reference(model: Structure, xyz: NDArray, reference: Structure) -> NDArray:
    """A conformation (n, 14, 3) of the model in the reference's order. A residue of another type stops at Cβ."""
    index = match_residues(model, reference)
    placed = on_reference(xyz, index)
    placed[model.types[index] != reference.types, CB + 1 :] = np.nan
    return placed


Chains = tuple[tuple[bytes, bytes], ...]


def _chains(structure: Structure) -> Chains:
    """Each chain's residue types and links, in a form that can key a cache: a pool repeats them."""
    types, linked = (_by_chain(structure, column.astype(np.uint8)) for column in (structure.types, structure.linked))
    return tuple((kinds.tobytes(), links.tobytes()) for kinds, links in zip(types, linked, strict=True))


def _by_chain(structure: Structure, values: NDArray) -> list[NDArray]:
    return np.split(values, np.flatnonzero(np.diff(structure.chain_numbers)) + 1)


def _by_position(model: Structure, reference: Structure, in_order: NDArray) -> NDArray:
    """Lay each copy of one chain on the reference's in turn, and pair the other chains by their centres."""
    rows, columns = (_by_chain(own, np.arange(len(own))) for own in (reference, model))
    pairs = {}
    for (row, theirs), (column, ours) in product(enumerate(_chains(reference)), enumerate(_chains(model))):
        index = _pair((ours,), (theirs,))
        own, other = columns[column][index[index >= 0]], rows[row][index >= 0]
        if np.sum(model.types[own] == reference.types[other]) >= _SAME_CHAIN * max(len(index), len(columns[column])):
            pairs[row, column] = own, other
    if not pairs or len({row for row, _ in pairs}) == len({column for _, column in pairs}) == len(pairs):
        return in_order
    from scipy.optimize import linear_sum_assignment

    def misfit_nm(index: NDArray) -> float:
        deviations = deviations_nm(model.ca[index[index >= 0]], reference.ca[index >= 0])
        return float(np.minimum(deviations, _FAR_NM).sum() + _FAR_NM * np.sum(index < 0)) / len(index)

    centres = np.array(
        [(model.ca[own].mean(axis=0), reference.ca[other].mean(axis=0)) for own, other in pairs.values()]
    )
    anchor, options = max(pairs, key=lambda pair: len(pairs[pair][0]))[0], []
    for own, other in (pairs[pair] for pair in pairs if pair[0] == anchor):
        apart_nm = np.full((len(rows), len(columns)), 1e6)
        moved = superposed(centres[:, 0], model.ca[own], reference.ca[other])
        apart_nm[tuple(np.transpose(list(pairs)))] = np.linalg.norm(moved - centres[:, 1], axis=1)
        chosen = [pairs[pair] for pair in zip(*linear_sum_assignment(apart_nm), strict=True) if pair in pairs]
        taken, given = map(np.concatenate, zip(*chosen, strict=True))
        options.append(np.where(np.isin(in_order, taken), -1, in_order))
        options[-1][given] = taken
    best = min(options, key=misfit_nm)
    # In a symmetric complex every pairing fits, and then the files' own stands.
    return best if misfit_nm(best) < misfit_nm(in_order) - 1e-3 else in_order


@lru_cache(maxsize=1024)
def _pair(model: Chains, reference: Chains) -> NDArray:
    """Align in file order, and again with the model's chains sorted by where they fit; keep the better."""

    def joined(chains: Chains) -> tuple[NDArray, NDArray]:
        types, linked = (np.frombuffer(b"".join(column), np.uint8).copy() for column in zip(*chains, strict=True))
        return types, linked

    target = joined(reference)
    index, score = _align(*joined(model), *target)
    if len(model) == 1:
        return index
    free = target[0].copy()
    places = []
    for chain in model:
        covered = np.flatnonzero(_align(*joined((chain,)), free, target[1])[0] >= 0)
        places.append(covered[0] if len(covered) else len(free))
        free[covered] = 255
    order = np.argsort(places, kind="stable")
    residues = np.split(np.arange(sum(len(kinds) for kinds, _ in model)), np.cumsum([len(k) for k, _ in model]))
    sorted_index, sorted_score = _align(*joined(tuple(model[i] for i in order)), *target)
    if sorted_score <= score:
        return index
    return np.where(sorted_index >= 0, np.concatenate([residues[i] for i in order])[sorted_index], -1)


@kernel
def _align(a: NDArray, a_linked: NDArray, b: NDArray, b_linked: NDArray) -> tuple[NDArray, int]:
    """Gotoh's alignment, with a gap's cost set by its place, which sequence libraries do not offer."""
    n, m = len(a), len(b)
    # State 0 ends in a pair, state 1 skips a residue of a, and state 2 skips one of b.
    score = np.full((2, m + 1, 3), -(10**8))
    came_from = np.zeros((n + 1, m + 1, 3), np.uint8)
    for i in range(n + 1):
        row, above = score[i % 2], score[1 - i % 2]
        open_in_a = 0 if i == 0 or i == n else _GAP_IN_CHAIN if a_linked[i - 1] else _GAP_AT_BREAK
        for j in range(m + 1):
            open_in_b = 0 if j == 0 or j == m else _GAP_IN_CHAIN if b_linked[j - 1] else _GAP_AT_BREAK
            row[j] = 0 if i + j == 0 else -(10**8)
            for last in range(3):
                if i and j:
                    value = above[j - 1, last] + (_MATCH if a[i - 1] == b[j - 1] else _MISMATCH)
                    if value > row[j, 0]:
                        row[j, 0], came_from[i, j, 0] = value, last
                if i:
                    value = above[j, last] - (0 if last == 1 else open_in_b)
                    if value > row[j, 1]:
                        row[j, 1], came_from[i, j, 1] = value, last
                if j:
                    value = row[j - 1, last] - (0 if last == 2 else open_in_a)
                    if value > row[j, 2]:
                        row[j, 2], came_from[i, j, 2] = value, last
    index = np.full(m, -1)
    i, j, state = n, m, int(np.argmax(score[n % 2, m]))
    best = score[n % 2, m, state]
    while i or j:
        last = int(came_from[i, j, state])
        if state == 0:
            index[j - 1] = i - 1
        i -= state != 2
        j -= state != 1
        state = last
    return index, best
