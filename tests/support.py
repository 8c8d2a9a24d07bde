"""Small structures made from the example, and the command as a user runs it."""

import csv
import os
import socket
import subprocess
import sys
import time
from dataclasses import fields, replace
from pathlib import Path

import gemmi
import numpy as np
import platformdirs
from scipy.spatial.transform import Rotation

from foldkiln import conda
from foldkiln.structure.model import Structure
from foldkiln.structure.residues import CB, EXISTS, TYPE

ROOT = Path(__file__).parent.parent
NATIVE = ROOT / "examples/villin/native.pdb"
MODELS = ROOT / "examples/villin/models"
PEPTIDE = ROOT / "services/foldkiln/doctor.pdb"
COMMAND = [sys.executable, "-m", "foldkiln"]


def run(*arguments, status=0, **environment):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, env={**os.environ, **environment}, check=False
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def rows(text):
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


def turned(structure, seed=0):
    """The structure after a random rigid motion."""
    random = np.random.default_rng(seed)
    return structure.moved(structure.xyz @ Rotation.random(rng=random).as_matrix() + random.uniform(-5, 5, 3))


def shaken(structure, sd_nm, seed=0):
    """Each residue shifted at random."""
    return structure.moved(structure.xyz + np.random.default_rng(seed).normal(0, sd_nm, (len(structure), 1, 3)))


def joined(*structures):
    return Structure(
        *(np.concatenate([getattr(part, field.name) for part in structures]) for field in fields(Structure))
    )


def renamed(structure, chain, first_number=1):
    return replace(structure, chains=np.full(len(structure), chain), numbers=first_number + np.arange(len(structure)))


def dimer(structure):
    """Two chains that touch."""
    shift = np.array([np.ptp(structure.ca[:, 0]) + 0.45, 0, 0])
    return joined(renamed(structure, "A"), renamed(structure.moved(structure.xyz + shift), "B"))


def mutated(structure, residues, name):
    """Other residue types, whose side chains are missing beyond Cβ."""
    types, xyz = structure.types.copy(), structure.xyz.copy()
    types[residues], xyz[residues, CB + 1 :] = TYPE[name], np.nan
    return replace(structure, types=types, xyz=np.where(EXISTS[types][..., None], xyz, np.float32(np.nan)))


def with_tail(structure, length=25):
    """The structure with a straight run of glycines from its last carbon, pointing away from its centre."""
    along = structure.xyz[-1, 2] - structure.ca.mean(axis=0)
    along /= np.linalg.norm(along)
    across = np.cross(along, [0, 0, 1]) / np.linalg.norm(np.cross(along, [0, 0, 1]))
    steps = np.arange(1, 3 * length + 1)[:, None]
    xyz = np.full((length, 14, 3), np.nan, np.float32)
    xyz[:, :3] = (structure.xyz[-1, 2] + 0.12 * steps * along + 0.075 * (steps % 2) * across).reshape(length, 3, 3)
    tail = replace(structure[np.zeros(length, int)], types=np.full(length, TYPE["GLY"]), xyz=xyz)
    return joined(structure, renamed(tail, structure.chains[-1], structure.numbers[-1] + 1))


def as_mmcif(pdb_text):
    structure = gemmi.read_pdb_string(pdb_text)
    structure.setup_entities()
    return structure.make_mmcif_document().as_string()


_PROGRAMS = {
    "kubernetes": ("kubernetes-server", "kubernetes-node", "kubernetes-client", "etcd", "cni-plugins", "coredns"),
    "helm": ("kubernetes-helm",),
    "minio": ("minio-server",),
    "weed": ("seaweedfs",),
    "buf": ("buf",),
    "grpcurl": ("grpcurl",),
}


def programs(name):
    """The folder of some programs from conda-forge, which are fetched once."""
    return conda.installed(platformdirs.user_cache_path("foldkiln-tests") / name, _PROGRAMS[name]) / "bin"


def until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(timeout_s / 2000)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
