"""A protein as a force field sees it: all atoms and a topology."""

import re
import string
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from foldkiln.errors import SimulationFailed
from foldkiln.recipes import Recipe
from foldkiln.simulation.gromacs import Gromacs
from foldkiln.structure.model import Structure
from foldkiln.structure.read import slot_of
from foldkiln.structure.residues import NAMES, SLOTS
from foldkiln.structure.superpose import superposed
from foldkiln.structure.write import to_pdb

# pdb2gmx's own names for the stated protonations.
_BUILDING_BLOCKS = {"HID": "HISD", "HIE": "HISE", "HIP": "HISH", "ASH": "ASPH", "GLH": "GLUH", "LYN": "LYSN"}
# GROMACS ships TIP3P's molecule for GROMOS, but not its atom types.
_GROMOS_TIP3P = "[ atomtypes ]\nOWT3 8 15.9994 0 A 2.4898e-3 2.4352e-6\nHW 1 1.008 0 A 0 0\n"


@dataclass(frozen=True)
class Molecule:
    topology: str  # GROMACS's text, for the protein as one molecule
    atom_names: list[str]
    atom_residues: list[int]
    charge: int

    def heavy_atoms(self, structure: Structure) -> NDArray:
        """(n, 14): the number, from 0, of the atom in each of the structure's slots; -1 where there is none."""
        index = np.full((len(structure), SLOTS), -1)
        for atom, (name, residue) in enumerate(zip(self.atom_names, self.atom_residues, strict=True)):
            if (slot := slot_of(NAMES[structure.types[residue]], name)) >= 0:
                index[residue, slot] = atom
        return index

    def carried(self, xyz: NDArray, structure: Structure, frame: NDArray) -> NDArray:
        """All atoms `xyz` in another conformation (n, 14, 3). Each hydrogen goes with the heavy atoms around it."""
        heavy, moved = self.heavy_atoms(structure), xyz.copy()
        moved[heavy[heavy >= 0]] = frame[heavy >= 0]
        for atom in np.setdiff1d(np.arange(len(xyz)), heavy):
            own = heavy[self.atom_residues[atom]]
            own = own[own >= 0]
            parent = own[np.linalg.norm(xyz[own] - xyz[atom], axis=1).argmin()]
            around = own[np.argsort(np.linalg.norm(xyz[own] - xyz[parent], axis=1))[:3]]
            moved[atom] = (
                moved[parent] + np.diff(superposed(xyz[[parent, atom]], xyz[around], moved[around]), axis=0)[0]
            )
        return moved


def parametrise(gromacs: Gromacs, structure: Structure, recipe: Recipe) -> tuple[Molecule, NDArray]:
    """Add hydrogens and a topology to a repaired structure. Also returns all atoms' positions."""
    # A chain for each unbroken stretch keeps pdb2gmx from bonding across a break.
    chains = np.array(list(string.ascii_letters))[structure.fragments % len(string.ascii_letters)]
    plain = replace(
        structure,
        chains=chains,
        numbers=np.arange(len(structure)) % 9999 + 1,
        insertions=np.full(len(chains), ""),
    )
    centred = plain.moved(plain.xyz - plain.ca.mean(axis=0))
    inner = structure.linked & np.roll(structure.linked, 1)
    # Amber has no neutral acids or lysine at a chain's end.
    blocks = [
        _BUILDING_BLOCKS[form] if form and (inside or form.startswith("HI")) else NAMES[kind]
        for kind, form, inside in zip(structure.types, structure.protonation, inner, strict=True)
    ]
    lines = [
        f"{line[:17]}{block:4}{line[21:]}"
        for line, block in zip(
            re.findall(r"^ATOM.*\n", to_pdb(centred), re.MULTILINE),
            np.repeat(blocks, structure.present.sum(axis=1)),
            strict=True,
        )
    ]
    (gromacs.folder / "model.pdb").write_text("".join(lines))
    options = ("-ff", recipe.force_field, "-water", recipe.water, "-ignh", "-merge", "all", "-chainsep", "id")
    printed = gromacs.tool("pdb2gmx", "-f", "model.pdb", "-o", "protein.gro", "-p", "protein.top", *options)

    atoms = (gromacs.folder / "protein.gro").read_text().splitlines()[2:-1]
    residues = np.cumsum([0, *(before[:5] != line[:5] for before, line in pairwise(atoms))])
    if residues[-1] + 1 != len(structure):
        raise SimulationFailed(f"gmx pdb2gmx kept {residues[-1] + 1} of {len(structure)} residues")
    # Comments hold the user's name and paths.
    topology = re.sub(r" *;.*", "", (gromacs.folder / "protein.top").read_text())
    if (recipe.force_field, recipe.water) == ("gromos54a7", "tip3p"):
        topology = topology.replace("[ moleculetype ]", f"{_GROMOS_TIP3P}[ moleculetype ]", 1)
    charge = round(float(re.findall(r"Total charge (?:in system )?(-?[\d.]+) e", printed)[-1]))
    molecule = Molecule(topology, [line[10:15].strip() for line in atoms], residues.tolist(), charge)
    return molecule, gro_positions(atoms) + structure.ca.mean(axis=0)


def gro_positions(lines: list[str]) -> NDArray:
    return np.array([(line[20:28], line[28:36], line[36:44]) for line in lines], float).reshape(-1, 3)
