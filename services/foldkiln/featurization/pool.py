"""The static signals of a pool: each model alone, then all of them on the target's residues."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldkiln.errors import InvalidInput
from foldkiln.featurization import interface, potentials, quality
from foldkiln.featurization.confidence import plddt
from foldkiln.featurization.consensus import consensus
from foldkiln.limits import MAX_RESIDUES
from foldkiln.signals import PoolSignals, prior
from foldkiln.structure.geometry import close_pairs
from foldkiln.structure.match import match_residues, match_sequences, on_reference
from foldkiln.structure.model import Structure
from foldkiln.structure.repair import completed
from foldkiln.structure.residues import O
from foldkiln.structure.stereochemistry import clashes
from foldkiln.structure.tails import ordered

_NEIGHBOUR_NM = 1.2
_CANDIDATE_TARGETS = 4
_LABELS = ("chains", "numbers", "insertions")


class Assessed(NamedTuple):
    backbone: Structure  # N, Cα and C alone, since a pool can be large
    residues: dict[str, NDArray]


def assess(model: Structure) -> Assessed:
    """A model's own signals, per residue. Missing atoms are built first, or a potential would judge their absence."""
    if len(model) > MAX_RESIDUES:
        raise InvalidInput(f"{len(model)} residues is over the limit of {MAX_RESIDUES}")
    whole = completed(model)
    energies = dict(zip(potentials.NAMES, potentials.residue_energies(whole, whole.xyz[None])[0].T, strict=True))
    contact, orientation, torsion, outliers = quality.residue_quality(whole, whole.xyz[None])[0].T
    neighbours = np.bincount(close_pairs(model.ca, _NEIGHBOUR_NM).ravel(), minlength=len(model)).astype(float)
    residues = {
        "contact": contact,
        "orientation": orientation,
        "torsion": torsion,
        **{name: energies[name] for name in ("goap", "doop", "ddfire")},
        "clashes": np.bincount(clashes(whole).ravel(), minlength=len(model)) / 2,
        "rama_outliers": outliers,
        "plddt": plddt(model, neighbours),
        "neighbours": neighbours,
        "ordered": ordered(model),
        "binding": np.full(len(model), interface.binding(whole, energies["ddfire"].sum())),
        "linked": model.linked,
    }
    backbone = replace(model, xyz=model.xyz[:, :O].copy(), b_factors=np.empty((len(model), 0)))
    return Assessed(backbone, {name: values.astype(np.float32) for name, values in residues.items()})


def find_target(pool: Sequence[Assessed]) -> Structure:
    """The best model with the sequence that accounts for the most of the pool's residues."""
    models = [model.backbone for model in sorted(pool, key=lambda model: prior(model.residues).mean())]
    counts = Counter(model.sequence for model in models)
    examples = {model.sequence: model for model in models}
    by_length = sorted(counts, key=lambda sequence: (-len(sequence), sequence))
    by_count = sorted(by_length, key=lambda sequence: -counts[sequence])

    def matched(candidate: str) -> int:
        total = 0
        for sequence, count in counts.items():
            with suppress(InvalidInput):
                total += count * int(np.sum(match_sequences(examples[sequence], examples[candidate]) >= 0))
        return total

    return examples[max(dict.fromkeys(by_count[:_CANDIDATE_TARGETS] + by_length[:_CANDIDATE_TARGETS]), key=matched)]


def pool_signals(models: Sequence[Assessed], target: Structure, threads: int = 1) -> PoolSignals:
    """Every model must match the target. Residues that lie in a tail in most models count for none."""
    indices = np.array([match_residues(model.backbone, target) for model in models])

    def placed(name: str) -> NDArray:
        return np.array(
            [on_reference(model.residues[name], index) for model, index in zip(models, indices, strict=True)]
        )

    present = indices >= 0
    counted = 2 * np.nansum(placed("ordered"), axis=0) >= np.maximum(present.sum(axis=0), 1)
    if not present[:, counted].any(axis=1).all():
        counted[:] = True
    lengths = present[:, counted].sum(axis=1)
    means = ("contact", "orientation", "torsion", "goap", "doop", "ddfire", "plddt")
    signals = {name: placed(name)[:, counted].sum(axis=1, where=present[:, counted]) / lengths for name in means}
    signals |= {name: np.nansum(placed(name)[:, counted], axis=1) for name in ("clashes", "rama_outliers")}

    ca = np.array(
        [on_reference(model.backbone.ca, index[counted]) for model, index in zip(models, indices, strict=True)]
    )
    agreed = consensus(ca, prior(signals), threads)
    signals |= {
        "consensus": agreed.score,
        "coverage": lengths / counted.sum(),
        "weight": agreed.weight,
        "original": agreed.original,
        "counted": lengths,
        "length": np.array([len(model.backbone) for model in models]),
    }
    if target.chain_numbers[-1]:
        binding = np.array([model.residues["binding"][0] for model in models])
        signals["interface"] = binding * interface.agreement(ca, target.chain_numbers[counted], agreed.weight)
    deviations = [np.full(len(model.backbone), np.nan, np.float32) for model in models]
    for own, index, values in zip(deviations, indices[:, counted], agreed.log_deviation, strict=True):
        own[index[index >= 0]] = values[index >= 0]
    residues = {name: np.concatenate([model.residues[name] for model in models]) for name in models[0].residues}
    residues["log_deviation"] = np.concatenate(deviations)
    residues |= {name: np.concatenate([getattr(model.backbone, name) for model in models]) for name in _LABELS}
    return PoolSignals(signals, residues)
