"""What a model holds besides protein and water: ligands, ions and nucleic acids. They are carried, never simulated."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import gemmi
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from foldkiln.structure.read import free_amino_acids, gemmi_structures, slot_of

TOUCHING_NM = 0.45
# MD programs' names for water, some of them cut to three letters.
_WATER = ("SOL", "TIP", "TP3", "T3P", "SPC", "OPC")


@dataclass(frozen=True, eq=False)
class Ligands:
    chains: list[gemmi.Chain] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.chains)

    def __str__(self) -> str:
        """Such as "DNA, 2 × CA, HEM"."""
        residues = [residue for chain in self.chains for residue in chain]
        kinds = {gemmi.ResidueKind.DNA: "DNA", gemmi.ResidueKind.RNA: "RNA"}
        counts = Counter(kinds.get(gemmi.find_tabulated_residue(own.name).kind, own.name) for own in residues)
        return ", ".join(name if n == 1 or name in kinds.values() else f"{n} × {name}" for name, n in counts.items())

    @cached_property
    def _tree(self) -> cKDTree:
        atoms = [atom.pos.tolist() for chain in self.chains for residue in chain for atom in residue]
        return cKDTree(np.reshape(atoms, (-1, 3)) / 10)

    def near(self, xyz: NDArray, reach_nm: float = TOUCHING_NM) -> NDArray:
        """(n, 14, 3) -> (n,): the residues with an atom within reach."""
        present = ~np.isnan(xyz[..., 0])
        close = np.zeros(present.shape, bool)
        close[present] = np.isfinite(self._tree.query(xyz[present], distance_upper_bound=reach_nm)[0])
        return close.sum(axis=1) > 0


def parse_ligands(data: bytes, index: int = 0) -> Ligands:
    """Those of one of a file's models: heavy atoms, in their first alternate location."""
    structure, place = [(own, place) for own in gemmi_structures(data) for place in range(len(own))][index]
    structure.remove_alternative_conformations()
    structure.remove_hydrogens()
    chains = []
    for chain in structure[place]:
        others, free = gemmi.Chain(chain.name), free_amino_acids(chain)
        for number, residue in enumerate(chain):
            is_protein = slot_of(residue.name, "CA") >= 0 and number not in free
            if not is_protein and not residue.is_water() and residue.name not in _WATER:
                # mmCIF lets an atom have no coordinates.
                for atom in reversed(range(len(residue))):
                    if not residue[atom].pos.length() < 1e5:
                        del residue[atom]
                if len(residue):
                    others.add_residue(residue)
        chains += [others] * bool(len(others))
    return Ligands(chains)
