"""Read PDB, mmCIF and CASP TS files, plain or gzipped."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import filterfalse
from pathlib import Path

import gemmi
import numpy as np
from numpy.typing import NDArray

from foldkiln.errors import InvalidInput
from foldkiln.limits import MAX_MODEL_BYTES
from foldkiln.structure.model import LINKED_PEPTIDE_NM, Structure
from foldkiln.structure.residues import ATOMS, CA, LETTERS, SLOTS, TYPE

# PDB columns hold up to 9999.999 Å.
_MAX_COORDINATE_NM = 1000.0

# Force fields' residue names: the parent, and the protonation that the name states.
_VARIANTS = {
    **dict.fromkeys(["HID", "HSD", "HISD", "HISA"], ("HIS", "HID")),
    **dict.fromkeys(["HIE", "HSE", "HISE", "HISB"], ("HIS", "HIE")),
    **dict.fromkeys(["HIP", "HSP", "HISH"], ("HIS", "HIP")),
    **dict.fromkeys(["ASH", "ASPH", "ASPP"], ("ASP", "ASH")),
    **dict.fromkeys(["GLH", "GLUH", "GLUP"], ("GLU", "GLH")),
    **dict.fromkeys(["LYN", "LSN", "LYSN"], ("LYS", "LYN")),
    **dict.fromkeys(["CYX", "CYM", "CYS2", "CYSH"], ("CYS", "")),
    "LYSH": ("LYS", ""),
}
_OXYGEN_NAMES = ("O1", "OC1", "OT1", "OCT1")
_RENAMED = {"ILE": {"CD": "CD1"}, "MET": {"SE": "SD"}}

_MMCIF = re.compile(r"^_atom_site\.", re.MULTILINE)
_MODEL_EDGE = re.compile(r"^(?:MODEL|ENDMDL|END)\b.*", re.MULTILINE)
# After column 66 only a ligand's element is needed, and CASP servers put free text there.
_RECORD = re.compile(
    r"^(?:(?=(?:ATOM|HETATM)(?:\s*\d|.*\d\.\d{3}))(?:H.{65} {10}[ A-Z][A-Za-z]|.{1,66})|TER\b)", re.MULTILINE
)
_LONG_RESIDUE_NAME = re.compile(rf"^(.{{17}})({'|'.join(name for name in _VARIANTS if len(name) == 4)})", re.MULTILINE)
_COORDINATES = re.compile(r"TER|[ -~]{30}(?: *-?\d*\.\d+){3}")


def read_model(path: Path | str) -> Structure:
    """A file's first model."""
    return parse_models(Path(path).read_bytes())[0]


def parse_models(data: bytes) -> list[Structure]:
    """The protein of every model in a file. Hydrogens, water, ligands and nucleic acids are left out."""
    models = []
    for structure in gemmi_structures(data):
        for chain in (chain for model in structure for chain in model):
            for place in reversed(free_amino_acids(chain)):
                del chain[place]
        with _as_damage():
            atoms = gemmi.FlatStructure(structure)
        models += [_from_gemmi(atoms, atoms.model_num == number) for number in dict.fromkeys(atoms.model_num.tolist())]
    if not models:
        raise InvalidInput("the file has no atoms; give a PDB, mmCIF or CASP TS file in plain (UTF-8) text")
    return models


def gemmi_structures(data: bytes) -> list[gemmi.Structure]:
    """All that a file holds. Each has one model or several."""
    text = unpack(data)
    with _as_damage():
        if _MMCIF.search(text):
            blocks = (block for block in gemmi.cif.read_string(text) if block.find_values("_atom_site.Cartn_x"))
            return [gemmi.make_structure_from_block(block) for block in blocks]
        return [_parse_pdb(records) for part in _MODEL_EDGE.split(text) if (records := _RECORD.findall(part))]


def free_amino_acids(chain: gemmi.Chain) -> list[int]:
    """The places of those that are ligands: HETATM residues with a whole carboxylate, and no bond to the one before."""

    def is_free(place: int) -> bool:
        own = chain[place]
        nitrogen, carbon = own.find_atom("N", "*"), place and chain[place - 1].find_atom("C", "*")
        bonded = nitrogen and carbon and nitrogen.pos.dist(carbon.pos) < 10 * LINKED_PEPTIDE_NM
        return slot_of(own.name, "CA") >= 0 and bool(own.find_atom("OXT", "*")) and not bonded

    return [place for place, residue in enumerate(chain) if residue.het_flag == "H" and is_free(place)]


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise InvalidInput(f"the file is damaged: {' '.join(str(error).split())}") from error


def unpack(data: bytes) -> str:
    """A file's text, after gunzipping if need be."""
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_MODEL_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InvalidInput(f"the gzip file is damaged: {error}") from error
    if len(data) > MAX_MODEL_BYTES:
        raise InvalidInput(f"the file holds more than {MAX_MODEL_BYTES // 2**20} MiB; split it")
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace").read().replace("\xa0", " ")


def _parse_pdb(records: list[str]) -> gemmi.Structure:
    # gemmi would read a damaged number as 0.
    if damaged := next(filterfalse(_COORDINATES.match, records), None):
        raise InvalidInput(f"no coordinates in columns 31-54 of {damaged!r}")
    # gemmi would take the fourth letter of a residue's name for part of the chain's name, and it needs a
    # 55th column.
    text = _LONG_RESIDUE_NAME.sub(lambda found: found[1] + _short_name(found[2]), " \n".join([*records, ""]))
    return gemmi.read_pdb_string(text, split_chain_on_ter=True)


def _short_name(name: str) -> str:
    parent, protonation = _VARIANTS[name]
    return f"{protonation or parent} "


def _from_gemmi(atoms: gemmi.FlatStructure, chosen: NDArray) -> Structure:
    def text(column: NDArray) -> NDArray:
        characters = np.ascontiguousarray(column[chosen]).reshape(int(chosen.sum()), -1).view(np.uint8)
        # gemmi leaves stale bytes after a string's terminating zero.
        characters = characters * np.cumprod(characters != 0, axis=1, dtype=np.uint8)
        return np.char.strip(characters.astype(np.uint32).view(f"U{characters.shape[1]}")[:, 0])

    return from_atoms(
        names=text(atoms.atom_names),
        residue_names=text(atoms.residue_names),
        chains=text(atoms.chain_ids),
        numbers=atoms.resnums[chosen],
        insertions=text(atoms.icodes),
        xyz_nm=atoms.pos[chosen] / 10,
        b_factors=atoms.b_iso[chosen],
        alternates=atoms.altlocs[chosen] != 0,
    )[0]


def from_atoms(
    *,
    names: NDArray,
    residue_names: NDArray,
    chains: NDArray,
    numbers: NDArray,
    insertions: NDArray,
    xyz_nm: NDArray,
    b_factors: NDArray,
    alternates: NDArray,
) -> tuple[Structure, NDArray]:
    """The protein among a list of atoms, and (n, 14) indices of its atoms in that list (-1 where missing).

    Of an atom's or a residue's alternate locations, the first is kept.
    """
    changes = (chains[1:] != chains[:-1]) | (numbers[1:] != numbers[:-1]) | (insertions[1:] != insertions[:-1])
    changes |= (residue_names[1:] != residue_names[:-1]) & ~alternates[1:]
    starts = np.flatnonzero(np.append(True, changes))
    residue = np.cumsum(np.append(0, changes))
    slot = np.array(list(map(slot_of, residue_names.tolist(), names.tolist())))
    used = np.flatnonzero((slot >= 0) & (residue_names == residue_names[starts][residue]))

    index = np.full((len(starts), SLOTS), -1)
    index[residue[used[::-1]], slot[used[::-1]]] = used[::-1]
    repeats = used[(slot[used] == CA) & (index[residue[used], CA] != used) & ~alternates[used]]
    if len(repeats):
        raise InvalidInput(
            f"residue {residue_names[repeats[0]]} {numbers[repeats[0]]} appears twice in one chain; "
            "give each chain its own name, and put MODEL records between models"
        )
    starts, index = starts[index[:, CA] >= 0], index[index[:, CA] >= 0]
    if not len(starts):
        raise InvalidInput("the file has no amino acid with a CA atom")
    if not (np.abs(xyz_nm[index[index >= 0]]) < _MAX_COORDINATE_NM).all():
        raise InvalidInput("some coordinates are not numbers, or lie beyond 10,000 Å")

    parents, protonation = zip(*map(_parent, residue_names[starts].tolist()), strict=True)
    structure = Structure(
        types=np.array([TYPE[parent] for parent in parents]),
        xyz=np.where(index[..., None] >= 0, xyz_nm[index], np.nan).astype(np.float32),
        chains=chains[starts],
        numbers=numbers[starts].astype(int),
        insertions=insertions[starts],
        protonation=np.array(protonation),
        b_factors=np.where(index >= 0, b_factors[index], np.nan).astype(np.float32),
    )
    return structure, index


@cache
def _parent(residue_name: str) -> tuple[str, str]:
    """The standard residue behind a name ("" if none), and the protonation that the name states."""
    if residue_name in _VARIANTS:
        return _VARIANTS[residue_name]
    known = gemmi.find_tabulated_residue(residue_name)
    letter = known.one_letter_code.upper()
    if known.is_amino_acid() and letter in LETTERS:
        return list(TYPE)[LETTERS.index(letter)], ""
    return "", ""


@cache
def slot_of(residue_name: str, atom_name: str) -> int:
    """Where a heavy atom goes in its residue, under any force field's names; -1 for other atoms."""
    parent, _ = _parent(residue_name)
    if not parent:
        return -1
    name = "O" if atom_name in _OXYGEN_NAMES else _RENAMED.get(parent, {}).get(atom_name, atom_name)
    atoms = ATOMS[TYPE[parent]]
    return atoms.index(name) if name in atoms else -1
