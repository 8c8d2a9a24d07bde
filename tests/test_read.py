import gzip
import re
from dataclasses import replace

import numpy as np
import pytest

from foldkiln.errors import InvalidInput
from foldkiln.structure import read
from foldkiln.structure.read import parse_models
from foldkiln.structure.write import to_pdb
from support import NATIVE, as_mmcif, dimer

TEXT = NATIVE.read_text()
ATOMS = "".join(re.findall(r"^ATOM.*\n", TEXT, re.MULTILINE))
HYDROGEN = "ATOM      9 1HB  LEU A   1       0.000   0.000   0.000  1.00  0.00           H\n"
WATER = "HETATM 9000  O   HOH A 500       0.000   0.000   0.000  1.00  0.00           O\n"
CALCIUM = "HETATM 9001 CA    CA A 501       1.000   0.000   0.000  1.00  0.00          CA\n"


def each_atom(change):
    return "".join(change(line) + "\n" for line in ATOMS.splitlines())


SAME = {
    "gzip": gzip.compress(TEXT.encode()),
    "mmcif": as_mmcif(TEXT).encode(),
    "gzipped mmcif": gzip.compress(as_mmcif(TEXT).encode()),
    "windows": ("\ufeff" + ATOMS.replace("\n", "\r\n")).encode(),
    "pasted from a web page": ATOMS.replace(" ", "\xa0").encode(),
    "old mac": ATOMS.replace("\n", "\r").encode(),
    "latin-1 remark": b"REMARK 1.5 \xc5\n" + TEXT.encode(),
    "casp": f"PFRMAT TS\nTARGET T0001\nAUTHOR 1\nMETHOD x\nMODEL  1\nPARENT N/A\n{ATOMS}TER\nEND\n".encode(),
    "text in columns 73-80": each_atom(lambda line: line[:72] + "1SG  123").encode(),
    "no columns after z": each_atom(lambda line: line[:54]).encode(),
    "stray text": f"Dear all,\nATOM records follow.\n{ATOMS}#BEGIN_POSE_ENERGIES_TABLE\nlabel fa_atr\n".encode(),
    "hydrogens, water and ions": (HYDROGEN + ATOMS + WATER + CALCIUM).encode(),
    "selenomethionine": each_atom(
        lambda line: "HETATM" + line[6:].replace("MET", "MSE").replace(" SD ", "SE  ") if "MET" in line else line
    ).encode(),
    "alternate locations": each_atom(
        lambda line: f"{line[:16]}A{line[17:]}\n{line[:16]}B{line[17:30]}   0.000{line[38:]}"
    ).encode(),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_users_save_it_reads_like_the_clean_one(form, villin):
    (structure,) = parse_models(SAME[form])
    assert structure.sequence == "LSDEDFKAVFGMTRSAFANLPLWKQQHLKKEKGLF"
    np.testing.assert_array_equal(structure.xyz, villin.xyz)


@pytest.mark.parametrize(
    ("name", "form"), [("HID ", "HID"), ("HSE ", "HIE"), ("HISE", "HIE"), ("HSP ", "HIP"), ("HIS ", "")]
)
def test_histidine_keeps_its_stated_protonation(name, form, villin):
    (structure,) = parse_models(ATOMS.replace("HIS ", name).encode())
    assert structure.sequence == villin.sequence
    assert set(structure.chains) == {"A"}
    assert structure.protonation[villin.sequence.index("H")] == form


@pytest.mark.parametrize("ending", ["ENDMDL", "END", "TER"])
def test_every_model_of_a_file_is_read(ending):
    text = "".join(f"MODEL     {number}\n{ATOMS}{ending}\n" for number in (1, 2, 3))
    assert [len(model) for model in parse_models(text.encode())] == [35, 35, 35]


def test_ter_parts_unnamed_chains_with_the_same_numbers(villin):
    text = re.sub(r"^(ATOM.{17}).", r"\1 ", to_pdb(dimer(villin)), flags=re.MULTILINE)
    (structure,) = parse_models(text.encode())
    assert np.bincount(structure.fragments).tolist() == [35, 35]
    assert len(parse_models(to_pdb(structure).encode())[0]) == 70


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no atoms"),
        (bytes(range(256)), "no atoms"),
        (TEXT.encode("utf-16"), "UTF-8"),
        (WATER.encode(), "no amino acid"),
        (gzip.compress(TEXT.encode())[:-40], "gzip file is damaged"),
        (ATOMS[: 81 * 20 + 40].encode(), "no coordinates"),
        ((ATOMS[:30] + "********" + ATOMS[38:]).encode(), "no coordinates"),
        (ATOMS.replace("      ", "\t", 1).encode(), "no coordinates"),
        ((ATOMS + ATOMS).encode(), "appears twice"),
        (as_mmcif(TEXT)[:-60].encode(), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_models(data)


def test_a_gzip_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(read, "MAX_MODEL_BYTES", 2**20)
    with pytest.raises(InvalidInput, match="more than 1 MiB"):
        parse_models(gzip.compress(bytes(2**22)))


def test_writing_keeps_chains_numbers_and_insertion_codes(villin):
    original = dimer(villin)
    original = replace(original, numbers=original.numbers // 2 - 3, insertions=np.where(original.numbers % 2, "A", ""))
    (copy,) = parse_models(to_pdb(original).encode())
    for column in ("types", "chains", "numbers", "insertions"):
        np.testing.assert_array_equal(getattr(copy, column), getattr(original, column))
    np.testing.assert_allclose(copy.xyz, original.xyz, atol=1e-4)
