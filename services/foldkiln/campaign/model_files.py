"""Write a model, its ligands and our confidence in it, as PDB and as ModelCIF."""

import io
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from itertools import groupby
from typing import Any, NamedTuple

import gemmi
import ihm
import modelcif.dumper
import modelcif.model
import modelcif.qa_metric
import numpy as np
from numpy.typing import NDArray

from foldkiln.structure.ligands import Ligands
from foldkiln.structure.model import Structure
from foldkiln.structure.write import to_gemmi, to_pdb


class Finished(NamedTuple):
    structure: Structure
    error_nm: NDArray  # each residue's expected Cα error
    origin: str  # how it was made

    @property
    def confidence(self) -> NDArray:
        """0-100, on the scale on which predictors' pLDDT tracks Cα error: 70 at 1.5 Å, and 25 less per e-fold."""
        return np.clip(70 - 25 * np.log(self.error_nm / 0.15), 0, 100)

    def labelled(self, values: NDArray) -> Structure:
        """With a value for each residue in the B-factor column."""
        return replace(self.structure, b_factors=np.broadcast_to(values[:, None], self.structure.b_factors.shape))


def with_confidence(model: Finished, ligands: Ligands) -> str:
    remarks = [model.origin.upper(), "B-FACTORS ARE FOLDKILN'S CONFIDENCE, 0-100; HIGH IS GOOD"]
    return to_pdb(model.labelled(model.confidence), remarks, ligands.chains)


def to_model_cif(model: Finished, ligands: Ligands, score: float) -> str:
    """`score` is the expected GDT_TS."""
    ours = modelcif.Software(
        "foldkiln", "model building", "Ranks and refines protein models", None, version=metadata.version("foldkiln")
    )

    class ExpectedGdtTs(modelcif.qa_metric.Global, modelcif.qa_metric.NormalizedScore):
        """The expected GDT_TS of the model as it was given"""

        name, software = "foldkiln score", ours

    class Confidence(modelcif.qa_metric.Local, modelcif.qa_metric.NormalizedScore):
        """0.7 - 0.25 ln(expected C-alpha error / 1.5 angstrom)"""

        name, software = "foldkiln confidence", ours

    entities: dict[tuple[str, ...], Any] = {}
    units: dict[Any, list[gemmi.Residue]] = {}
    whole = to_gemmi(model.labelled(model.confidence), ligands.chains)
    for chain, residues in _units(whole[0]):
        names = tuple(residue.name for residue in residues)
        if names not in entities:
            entities[names] = modelcif.Entity([_component(name, len(names) > 1) for name in names])
        numbers = {place: (own.seqid.num, own.seqid.icode.strip() or None) for place, own in enumerate(residues, 1)}
        units[modelcif.AsymUnit(entities[names], auth_seq_id_map=numbers, strand_id=chain or None)] = residues

    written = modelcif.model.Model(modelcif.Assembly(units), name=model.origin)
    written.get_atoms = lambda: (
        modelcif.model.Atom(
            unit,
            place if len(residues) > 1 else None,
            atom.name,
            atom.element.name.upper(),
            *(round(value, 3) for value in atom.pos.tolist()),
            het=len(residues) == 1,
            biso=round(atom.b_iso, 2),
            occupancy=1.0,
        )
        for unit, residues in units.items()
        for place, residue in enumerate(residues, 1)
        for atom in residue
    )
    # The protein's residues come first.
    places = (unit.residue(place) for unit, residues in units.items() for place in range(1, len(residues) + 1))
    written.qa_metrics += [ExpectedGdtTs(score), *map(Confidence, places, (model.confidence / 100).tolist())]
    system = modelcif.System(title="A model from foldkiln")
    system.model_groups.append(modelcif.model.ModelGroup([written]))
    modelcif.dumper.write(text := io.StringIO(), [system])
    return text.getvalue()


def _units(model: gemmi.Model) -> Iterator[tuple[str, list[gemmi.Residue]]]:
    """Polymers whole, and other residues one at a time."""

    def is_polymer(residue: gemmi.Residue) -> bool:
        return residue.entity_type == gemmi.EntityType.Polymer or _kind(residue.name) in _LINKING

    for chain in model:
        for polymer, group in groupby(chain, is_polymer):
            residues = list(group)
            yield from ((chain.name, unit) for unit in ([residues] if polymer else [[own] for own in residues]))


_LINKING = {gemmi.ResidueKind.DNA: ihm.DNAChemComp, gemmi.ResidueKind.RNA: ihm.RNAChemComp}
_STANDARD = {
    own.id: own for kind in (ihm.LPeptideAlphabet, ihm.DNAAlphabet, ihm.RNAAlphabet) for _, own in kind().items
}


def _kind(name: str) -> gemmi.ResidueKind:
    return gemmi.find_tabulated_residue(name).kind


def _component(name: str, in_polymer: bool) -> Any:
    if not in_polymer:
        return ihm.NonPolymerChemComp(name)
    return _STANDARD.get(name) or _LINKING.get(_kind(name), ihm.LPeptideChemComp)(name, name, "X")
