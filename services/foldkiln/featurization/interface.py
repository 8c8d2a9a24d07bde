"""How believable a complex's interfaces are. Its scale is set by eye, and it has not been validated."""

import numpy as np
from numpy.typing import NDArray

from foldkiln.featurization import potentials
from foldkiln.signals import SELF_GDT
from foldkiln.structure.geometry import close_pairs
from foldkiln.structure.model import Structure

_CONTACT_CA_NM = 1.0
# The dDFIRE between the chains, for each residue in contact, of a well packed interface.
_WELL_PACKED = -60.0


def binding(model: Structure, ddfire: float) -> float:
    """From 0 to 1: how well the chains pack against one another. `ddfire` is the whole model's."""
    chains = model.chain_numbers
    if not chains[-1] or not (residues := len(np.unique(_contacts(model.ca, chains)))):
        return 0.0
    parts = (model[chains == chain] for chain in range(chains[-1] + 1))
    apart = sum(potentials.energies(part, part.xyz[None])[0, potentials.NAMES.index("ddfire")] for part in parts)
    return float(np.clip((ddfire - apart) / residues / _WELL_PACKED, 0, 1))


def agreement(ca: NDArray, chains: NDArray, weights: NDArray) -> NDArray:
    """(models,): the weighted mean F1 of each model's contacts between chains against the references'.

    `ca` is (models, n, 3). As in the consensus, a model agrees with itself only as well as good ones do with natives.
    """
    contacts = [_contacts(model, chains) @ [len(chains), 1] for model in ca]
    references = np.flatnonzero(weights)
    f1 = np.array(
        [
            [
                2 * len(np.intersect1d(own, contacts[other], True)) / (len(own) + len(contacts[other]) or 1)
                for other in references
            ]
            for own in contacts
        ]
    )
    return (f1 - (1 - SELF_GDT) * f1**4) @ weights[references]


def _contacts(ca: NDArray, chains: NDArray) -> NDArray:
    pairs = close_pairs(ca, _CONTACT_CA_NM)
    return pairs[chains[pairs[:, 0]] != chains[pairs[:, 1]]]
