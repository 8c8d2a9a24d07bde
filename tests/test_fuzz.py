"""Damaged input gives a result or a clear error, promptly. FOLDKILN_FUZZ_CASES sets how many cases each reader gets."""

import os
import re
import time

import numpy as np
import pytest

from foldkiln import uploads
from foldkiln.campaign.model_files import Finished, to_model_cif, with_confidence
from foldkiln.campaign_file import read_campaign
from foldkiln.errors import InvalidInput
from foldkiln.labels import read_labels
from foldkiln.structure.ligands import parse_ligands
from foldkiln.structure.read import parse_models, read_model
from foldkiln.training.dataset import read_samples
from support import NATIVE, PEPTIDE, as_mmcif, published_table, with_hetero

CASES = int(os.environ.get("FOLDKILN_FUZZ_CASES", "150"))
OTHERS = [
    ("ZN", "ZN", "A", 90, (0, 0, 0), "ZN"),
    (" P", "DA", "D", 1, (1, 0, 0), "P"),
    (" P", "DT", "D", 2, (2, 0, 0), "P"),
]
MODEL = "TARGET T1\nMODEL 1\n" + with_hetero(read_model(PEPTIDE)[:3], OTHERS) + "END\n"
WORDS = [
    b"",
    b"\n",
    b"\0",
    b"\xff",
    b"\xc3\xa9",
    b'"',
    b"nan",
    b"-",
    b"1e999",
    b"9" * 30,
    b"[",
    b"{",
    b"&a",
    b"*a",
    b"?",
    b"TER\n",
    b": ",
    b"~",
]


def damaged(data, random):
    for _ in range(random.integers(1, 4)):
        at, source = random.integers(len(data) + 1, size=2)
        copied, word = data[source : source + random.integers(90)], WORDS[random.integers(len(WORDS))]
        piece = (random.bytes(1), word, copied)[random.integers(3)]
        data = data[:at] + piece + data[at + random.choice([0, len(piece), random.integers(40)]) :]
    return data


def read_and_write(path, kiln):
    (model, *_), ligands = parse_models(path.read_bytes()), parse_ligands(path.read_bytes())
    assert np.isfinite(model.ca).all() and not re.search(r"[\0-\x1f]", str(ligands))
    ligands.near(model.xyz)
    finished = Finished(model, np.ones(len(model)), "")
    assert "ATOM" in with_confidence(finished, ligands) and "_atom_site" in to_model_cif(finished, ligands, 0.5)


READERS = {
    "pdb": (MODEL, read_and_write),
    "mmcif": (re.sub(r"(?s)\n.*?(?=loop_\n_atom_site\.)", "\n", as_mmcif(MODEL), count=1), read_and_write),
    "labels": ('title\nmodel;gdt_ts\na.pdb;"0,5"\nb;71%\n', lambda path, _: read_labels(path, ["a.pdb", "b"])),
    "table": ("".join(published_table().splitlines(True)[:4]), lambda path, _: read_samples(path)),
    "campaign": (
        f"root: {NATIVE.parent}\nrank: {{effort: 2, paper_weights: {{rmsd: 1}}}}\nbudget_ns: 1\ncasp: {{round: 14}}\n"
        "variants:\n  a: {refine_best: 1}\ntargets:\n  - name: t\n    models: [nat*.pdb]\n    priority: 3\n",
        lambda path, kiln: read_campaign(path, kiln, path.parent / "out"),
    ),
}


@pytest.mark.parametrize("reader", READERS)
def test_no_crash_and_no_hang(reader, kiln, tmp_path, monkeypatch):
    # A damaged path must not lead the campaign's reader through the whole disk.
    listing = uploads.model_files
    monkeypatch.setattr(
        uploads, "model_files", lambda paths, output: listing([own for own in paths if not own.is_dir()], output)
    )
    (text, read), random, outcomes = READERS[reader], np.random.default_rng(0), set()
    for _ in range(CASES):
        (tmp_path / "input").write_bytes(damaged(text.encode(), random))
        began = time.process_time()
        try:
            read(tmp_path / "input", kiln)
            outcomes.add("read")
        except (InvalidInput, OSError):
            outcomes.add("refused")
        assert time.process_time() - began < 60
    assert outcomes == {"read", "refused"}
