"""Tell a membrane protein by the oily belt around it."""

import numpy as np
from numpy.typing import NDArray

from foldkiln.structure.geometry import close_pairs, hemisphere, unit
from foldkiln.structure.model import Structure
from foldkiln.structure.residues import CB, LETTERS

# How much better off an exposed residue is among lipids than in water, roughly in kcal/mol.
_LIKING = {"FILW": 0.7, "MV": 0.5, "AY": 0.3, "C": 0.2, "GT": 0.0, "S": -0.1, "HNP": -0.8, "DEQ": -1.2, "KR": -1.5}
_BY_TYPE = np.array([next(value for letters, value in _LIKING.items() if letter in letters) for letter in LETTERS])
_STEP_NM, _STEPS_THICK = 0.2, 12
_LEAST_GAIN, _LEAST_MEAN_GAIN = 5.5, 0.25


def belt(structure: Structure) -> tuple[NDArray, float, float]:
    """The 2.4 nm slab that suits the surface best: its residues (n,), their gain, and that per exposed residue."""
    sites = np.where(structure.present[:, CB, None], structure.xyz[:, CB], structure.ca)
    neighbours = np.bincount(close_pairs(sites, 1.0).ravel(), minlength=len(sites))
    exposure = np.clip((22 - neighbours) / 10, 0, 1)
    best = np.zeros(len(sites), bool), 0.0, 0.0
    centred = structure.ca - structure.ca.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1]
    # Axes of its own, with signs of its own, make the answer independent of how the model is turned.
    axes *= np.where(np.sum((centred @ axes) ** 3, axis=0) < 0, -1, 1)
    for normal in hemisphere() @ axes.T:
        heights = centred @ normal
        # What faces inwards lines a pore, as in a barrel, and never meets a lipid.
        outwards = unit(centred - heights[:, None] * normal)
        facing = exposure * (np.sum(outwards * unit(sites - structure.ca), axis=1) > -0.3)
        layers = ((heights - heights.min()) / _STEP_NM).astype(int)
        if layers.max() >= _STEPS_THICK:
            gains, exposed = (
                np.convolve(np.bincount(layers, weights), np.ones(_STEPS_THICK), "valid")
                for weights in (facing * _BY_TYPE[structure.types], facing)
            )
            if gains[first := gains.argmax()] > best[1]:
                best = (layers >= first) & (layers < first + _STEPS_THICK), gains[first], gains[first] / exposed[first]
    return best


def in_membrane(structure: Structure, certain: bool | None = None) -> NDArray:
    """(n,): the residues that lie in a membrane, if it is a membrane protein. `certain` overrules that judgement."""
    residues, gain, mean_gain = belt(structure)
    return residues & (gain >= _LEAST_GAIN and mean_gain >= _LEAST_MEAN_GAIN if certain is None else certain)
