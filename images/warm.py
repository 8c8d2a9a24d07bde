"""Compile the kernels on the example, so that no pod has to."""

import os
import sys
import tempfile
from pathlib import Path

import mdtraj

import foldkiln

example = Path(sys.argv[1])
models, native = sorted((example / "models").iterdir()), example / "native.pdb"
with tempfile.TemporaryDirectory() as folder:
    os.environ["FOLDKILN_STORE"] = f"{folder}/store"
    mdtraj.load(models).save(f"{folder}/frames.xtc")
    with foldkiln.connect() as kiln:
        kiln.compare(models, native=native)
        kiln.rank(models, f"{folder}/ranked", static=True)
        kiln.select(f"{folder}/frames.xtc", f"{folder}/selected", topology=models[0], start=models[1])
