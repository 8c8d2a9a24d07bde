"""Write structures as PDB files."""

from collections.abc import Sequence

import gemmi
import numpy as np

from foldkiln.structure.model import Structure
from foldkiln.structure.residues import ATOMS, NAMES


def to_pdb(structure: Structure, remarks: Sequence[str] = (), others: Sequence[gemmi.Chain] = ()) -> str:
    written = to_gemmi(structure, others)
    written.shorten_chain_names()
    written.shorten_ccd_codes()
    header = "".join(f"REMARK   1 {remark}\n" for remark in remarks)
    return header + written.make_pdb_string(gemmi.PdbWriteOptions(minimal=True, cryst1_record=False, end_record=True))


def to_gemmi(structure: Structure, others: Sequence[gemmi.Chain] = ()) -> gemmi.Structure:
    """The structure's atoms, in slot order, and then the other chains."""
    model = gemmi.Model(1)
    xyz_angstrom = (10 * structure.xyz.astype(float)).tolist()
    b_factors = np.nan_to_num(structure.b_factors).tolist()
    for i, kind in enumerate(structure.types):
        if (
            i == 0
            or structure.chain_numbers[i] != structure.chain_numbers[i - 1]
            or structure.chains[i] != structure.chains[i - 1]
        ):
            chain = model.add_chain(gemmi.Chain(str(structure.chains[i])))
        residue = gemmi.Residue()
        residue.name = NAMES[kind]
        residue.seqid = gemmi.SeqId(int(structure.numbers[i]), str(structure.insertions[i]) or " ")
        residue.het_flag = "A"
        residue.entity_type = gemmi.EntityType.Polymer
        for slot in np.flatnonzero(structure.present[i]).tolist():
            atom = gemmi.Atom()
            atom.name = ATOMS[kind][slot]
            atom.element = gemmi.Element(atom.name[0])
            atom.pos = gemmi.Position(*xyz_angstrom[i][slot])
            atom.b_iso = b_factors[i][slot]
            residue.add_atom(atom)
        chain.add_residue(residue)
    for other in others:
        model.add_chain(other)
    written = gemmi.Structure()
    written.add_model(model)
    return written
