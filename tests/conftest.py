import os
from pathlib import Path

import mdtraj
import numpy as np
import pytest

import foldkiln
from foldkiln.structure.read import read_model
from foldkiln.structure.write import to_pdb
from support import NATIVE, ROOT, shaken, turned


@pytest.fixture(scope="session")
def shared():
    """The folder of real benchmark data, which is not part of the repository."""
    folder = Path(os.environ.get("FOLDKILN_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no benchmark data; set FOLDKILN_DATA")
    return folder


@pytest.fixture(scope="session")
def villin():
    """The villin headpiece, 35 residues."""
    return read_model(NATIVE)


@pytest.fixture(scope="session", autouse=True)
def private_store(tmp_path_factory):
    """No test touches the user's own store or server."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOLDKILN_STORE", str(tmp_path_factory.mktemp("store")))
        patch.delenv("FOLDKILN_SERVER", raising=False)
        yield


@pytest.fixture(scope="session")
def kiln(private_store):
    """A session on services hosted in this process."""
    with foldkiln.connect() as session:
        yield session


@pytest.fixture
def save(tmp_path):
    """Write a structure, or text, to a file."""

    def write(content, name="model.pdb"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else to_pdb(content))
        return path

    return write


@pytest.fixture
def own_run(tmp_path, villin):
    """A user's trajectory: noisy, tumbling copies of the native, wrapped into a box."""
    frames = mdtraj.load(NATIVE)
    xyz = np.array([turned(shaken(villin, 0.03, seed), seed).xyz[villin.present] for seed in range(24)])
    run = mdtraj.Trajectory(xyz % 6, frames.topology, 2.0 * np.arange(1, 25), [[6] * 3] * 24, [[90] * 3] * 24)
    run.save(tmp_path / "run.xtc")
    run[0].save(tmp_path / "run.gro")
    return tmp_path / "run.xtc", tmp_path / "run.gro"
