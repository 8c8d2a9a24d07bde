"""Small structures made from the example, and the command as a user runs it."""

import csv
import http.client
import json
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path

import gemmi
import numpy as np
import platformdirs
import pyarrow
from pyarrow import parquet
from scipy.spatial.transform import Rotation

from foldkiln import conda
from foldkiln.classifier.inputs import PUBLISHED
from foldkiln.featurization.features import resolve_names
from foldkiln.signals import FEATURE_VERSION
from foldkiln.structure.model import Structure
from foldkiln.structure.residues import CB, EXISTS, LETTERS, TYPE
from foldkiln.structure.write import to_pdb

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


def processes(store, word):
    """Those that were started for this store and have the word among their arguments."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            ours = f"FOLDKILN_STORE={store}".encode() in (folder / "environ").read_bytes().split(b"\0")
            if ours and word.encode() in (folder / "cmdline").read_bytes().split(b"\0"):
                found.append(int(folder.name))
        except OSError:
            continue
    return found


@contextmanager
def serving(*arguments, stderr=None, **environment):
    """`foldkiln serve` on a free loopback port; gives its address."""
    command = [*COMMAND, "serve", "--listen", "127.0.0.1:0", *map(str, arguments)]
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=stderr, text=True
    ) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def with_hetero(structure, atoms):
    """A PDB file's text, with more atoms: (name, residue, chain, number, position in nm, element)."""
    lines = (
        f"HETATM{9000 + i:5d} {name:4} {residue:>3} {chain}{number:4d}    {10 * x:8.3f}{10 * y:8.3f}{10 * z:8.3f}"
        f"  1.00 50.00          {element:>2}\n"
        for i, (name, residue, chain, number, (x, y, z), element) in enumerate(atoms)
    )
    return to_pdb(structure).rpartition("END")[0] + "".join(lines)


def s3_environment(port):
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "tester",
        "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@contextmanager
def minio(folder):
    """A real MinIO on loopback; gives the variables that lead to it."""
    environment = s3_environment(port := free_port())
    own = {"MINIO_ROOT_USER": "tester", "MINIO_ROOT_PASSWORD": environment["AWS_SECRET_ACCESS_KEY"]}
    quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    command = [programs("minio") / "minio", "server", folder / "data", "--address", f"127.0.0.1:{port}", "-S", folder]
    with subprocess.Popen(
        command, env=os.environ | own | quiet, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:

        def is_ready():
            with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("GET", "/minio/health/cluster")
                return connection.getresponse().status == 200

        try:
            until(is_ready)
            yield environment
        finally:
            server.kill()


def synthetic_dataset(folder, proteins=6, frames=60, protocol="tethered"):
    """Datasets in which a frame is improved as far as its dDFIRE, smoothed over time, lies below the start's."""
    folder.mkdir(parents=True, exist_ok=True)
    for protein in range(proteins):
        random = np.random.default_rng(protein)
        rows = 1 + 2 * frames
        change = np.append(0, np.convolve(random.normal(0, 0.012, rows + 3), np.ones(5), "valid"))
        columns = {name: random.normal(size=rows) for name in resolve_names([])}
        columns |= {
            "ddfire": -50 * (change + random.normal(0, 0.005, rows)),
            "gdt_ts": 0.7 + change,
            "gdt_ha": 0.5 + change,
        }
        columns |= {"time_ps": np.r_[0, np.tile(2 * np.arange(1, frames + 1), 2)]}
        table = {
            "target": [f"protein{protein}"] * rows,
            "sequence": ["".join(random.choice(list(LETTERS), 50))] * rows,
            "protocol": [protocol if protein % 2 else "tethered"] * rows,
            "start_score": [0.7] * rows,
            "ca_pm": list(random.integers(100, size=(rows, 150), dtype=np.int32)),
            "run": np.repeat([0, 1, 2], [1, frames, frames]).astype(np.int16),
            "class": np.select([change >= 0.01, change >= -0.01], ["improved", "unchanged"], "decreased"),
            **{name: values.astype(np.float32) for name, values in columns.items()},
        }
        about = {"foldkiln": json.dumps({"format": 1, "features": FEATURE_VERSION})}
        parquet.write_table(pyarrow.table(table, metadata=about), folder / f"{protein}.parquet")
    return folder


def published_table():
    """Made-up rows in the layout of DeepTrajectory's table, out of order."""
    lines = [["", "TR", "RUNTYPE", "RUN", "TIME_PS", "MODELID", *PUBLISHED, "LABEL_D_GDTTS_COARSE_CRY"]]
    for row in np.random.default_rng(0).permutation(48):
        target, kind, replica, frame = np.unravel_index(row, (2, 2, 2, 6))
        lines.append(
            [
                row,
                f"TR{target}",
                ("no_rst", "cm_min")[kind],
                replica,
                2 * frame,
                "m",
                *(row + np.arange(19) / 100),
                row % 3,
            ]
        )
    return "".join(",".join(map(str, line)) + "\n" for line in lines)
