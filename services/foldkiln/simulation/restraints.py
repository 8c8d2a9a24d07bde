"""Which residues a protocol restrains, and how hard: from a pool of models, or from per-residue error."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldkiln.errors import InvalidInput
from foldkiln.recipes import Recipe
from foldkiln.structure.geometry import close_pairs, pair_distances
from foldkiln.structure.match import match_residues, on_reference
from foldkiln.structure.model import Structure
from foldkiln.structure.residues import CA, CB
from foldkiln.structure.superpose import deviations_nm, superposed

# DeepTrajectory's rules.
_POOL_RMSD_NM = 1.0
_CONSERVED_RMSF_NM = 0.3
_PAIR_SEPARATION, _PAIR_DISTANCE_NM, _PAIR_SD_NM = 5, 0.9, 0.1
_CONTACT_NM = 0.8
# A residue with less error than this is tethered harder, up to the given factor.
_CONFIDENT_NM, _TIGHTEST = 0.07, 10.0
_HELD_KJ_MOL_NM2 = 2000


class Restraints(NamedTuple):
    stiffness: NDArray  # (n,) kJ/mol/nm² on each Cα's position
    pairs: NDArray  # (k, 2) residues whose Cα distance is held at its start
    contacts: NDArray  # (c, 2) residues of the biased contact map
    contact_nm: NDArray  # (c,) their reference distances


def plan(start: Structure, recipe: Recipe, pool: Sequence[Structure], error_nm: NDArray | None) -> Restraints:
    """`error_nm` is each residue's expected Cα error; it stands in for a pool's spread where there is no pool."""
    protocol = recipe.protocol
    no_pairs = np.zeros((0, 2), int)
    nothing = Restraints(np.zeros(len(start)), no_pairs, no_pairs, np.zeros(0))
    if protocol in ("heat", "no_rst"):
        return nothing
    if protocol == "tethered":
        tightening = 1.0 if error_nm is None else np.clip((_CONFIDENT_NM / error_nm) ** 2, 1, _TIGHTEST)
        return nothing._replace(stiffness=np.full(len(start), recipe.restraint_kj_mol_nm2) * tightening)

    pairs = close_pairs(start.ca, _PAIR_DISTANCE_NM)
    pairs = pairs[np.lexsort(pairs.T)]
    pairs = pairs[pairs[:, 1] - pairs[:, 0] >= _PAIR_SEPARATION]
    if pool:
        models = _near_models(start, pool)
        fitted = np.ma.masked_invalid(models[:, :, CA])
        conserved = np.sqrt(fitted.var(axis=0).sum(axis=1)).filled(np.inf) < _CONSERVED_RMSF_NM
        steady = np.ma.masked_invalid(pair_distances(models[:, :, CA], pairs)).std(axis=0).filled(np.inf) < _PAIR_SD_NM
    elif recipe.is_biased:
        raise InvalidInput(f"{protocol} takes its contact map from other models of the protein; give them as a pool")
    else:
        conserved = np.ones(len(start), bool) if error_nm is None else error_nm < _CONSERVED_RMSF_NM
        steady = conserved[pairs].all(axis=1)

    if protocol == "dist_rst":
        return nothing._replace(pairs=pairs[steady])
    held = nothing._replace(stiffness=recipe.restraint_kj_mol_nm2 * conserved)
    if protocol == "point_rst":
        return held
    contacts, contact_nm = _contact_map(start, models, exclusive=protocol == "cm_excl")
    return held._replace(contacts=contacts, contact_nm=contact_nm)


def holding(restraints: Restraints, held: NDArray) -> Restraints:
    """The same, with some residues (n,) held still."""
    return restraints._replace(stiffness=np.maximum(restraints.stiffness, _HELD_KJ_MOL_NM2 * held))


def contact_slots(structure: Structure) -> NDArray:
    """(n,): the atom that stands for each residue in a contact: Cβ, or glycine's Cα."""
    return np.where(structure.present[:, CB], CB, CA)


def _near_models(start: Structure, pool: Sequence[Structure]) -> NDArray:
    """(models, n, 5, 3): N, Cα, C, O and Cβ of the pool's models within 10 Å RMSD, laid on the start."""
    models = []
    for model in pool:
        xyz = on_reference(model.xyz[:, : CB + 1], match_residues(model, start))
        shared = ~np.isnan(xyz[:, CA, 0])
        if np.sqrt(np.mean(deviations_nm(xyz[shared, CA], start.ca[shared]) ** 2)) <= _POOL_RMSD_NM:
            models.append(superposed(xyz, xyz[shared, CA], start.ca[shared]))
    if len(models) < 2:
        raise InvalidInput(f"only {len(models)} of the pool's models lie within 10 Å RMSD of the start; 2 are needed")
    return np.array(models)


def _contact_map(start: Structure, models: NDArray, exclusive: bool) -> tuple[NDArray, NDArray]:
    """Contacts that only one model has, or else all contacts; each with its shortest distance in any model."""
    points = models[:, np.arange(len(start)), contact_slots(start)]
    pairs, counts = np.unique(
        np.concatenate([close_pairs(model, _CONTACT_NM) for model in points]), axis=0, return_counts=True
    )
    pairs = pairs[(pairs[:, 1] - pairs[:, 0] > 1) & ((counts == 1) | (not exclusive))]
    if not len(pairs):
        raise InvalidInput("no contact is exclusive to one of the pool's models; use cm_min, or a more varied pool")
    return pairs, np.nanmin(pair_distances(points, pairs), axis=0)
