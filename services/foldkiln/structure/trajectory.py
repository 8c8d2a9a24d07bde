"""Read and write trajectories, a chunk of frames at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import mdtraj
import numpy as np
from numpy.typing import NDArray

from foldkiln.errors import InvalidInput
from foldkiln.limits import MAX_FRAMES
from foldkiln.structure.model import Structure
from foldkiln.structure.periodic import make_whole
from foldkiln.structure.read import from_atoms
from foldkiln.structure.residues import ATOMS, CA, NAMES

# A chunk holds about this many residues, whatever the protein's size.
_CHUNK_RESIDUES = 10_000
# Programs write a smaller box than this as a placeholder for none.
_SMALLEST_BOX_NM = 1.0
_FARTHEST_NM = 1e5


class Frames(NamedTuple):
    time_ps: NDArray  # (frames,)
    xyz: NDArray  # (frames, n, 14, 3)


class Topology:
    """The protein within a simulated system, which may also hold hydrogens, water and ions."""

    def __init__(self, path: Path) -> None:
        try:
            # Standard names would hide a stated protonation.
            options = {"standard_names": False} if ".pdb" in path.suffixes else {}
            system = mdtraj.load(str(path), **options)[0]
        except Exception as error:  # MDTraj's readers raise whatever their parsing happens to hit.
            raise InvalidInput(f"cannot read the topology ({error}); give a PDB, mmCIF or GRO file") from error
        atoms = list(system.topology.atoms)
        self.atom_count = len(atoms)
        structure, index = from_atoms(
            names=np.array([atom.name for atom in atoms]),
            residue_names=np.array([atom.residue.name for atom in atoms]),
            chains=np.array([(atom.residue.chain.chain_id or "").strip() for atom in atoms]),
            numbers=np.array([atom.residue.resSeq for atom in atoms]),
            insertions=np.array([atom.residue.index for atom in atoms]),
            xyz_nm=system.xyz[0],
            b_factors=np.zeros(len(atoms)),
            alternates=np.zeros(len(atoms), bool),
        )
        self._index = index
        # MDTraj drops insertion codes, so the file's numbers may repeat.
        numbers, blank = np.arange(1, len(structure) + 1), np.full(len(structure), "")
        self.structure = replace(structure, numbers=numbers, insertions=blank)
        self.structure = self.structure.moved(self.protein(system.xyz, system.unitcell_vectors)[0])

    def protein(self, xyz: NDArray, boxes: NDArray | None) -> NDArray:
        """(frames, atoms, 3) of the whole system -> (frames, n, 14, 3) of the protein, in one piece."""
        present = self._index >= 0
        protein = np.where(present[..., None], xyz[:, self._index], np.float32(np.nan))
        if boxes is not None:
            residues, slots = np.nonzero(present)
            for frame, box in zip(protein, boxes, strict=True):
                if box.diagonal().min() > _SMALLEST_BOX_NM:
                    frame[present] = make_whole(frame[present], residues, np.flatnonzero(slots == CA), box)
        return protein


def read_frames(path: Path, topology: Topology) -> Iterator[Frames]:
    """The protein's frames in an xtc, trr or dcd file."""
    chunk = max(1, min(_CHUNK_RESIDUES // len(topology.structure), 200 * _CHUNK_RESIDUES // topology.atom_count))
    done = 0
    try:
        with mdtraj.open(str(path)) as file:
            if len(file) > MAX_FRAMES:
                raise InvalidInput(f"{len(file)} frames is over the limit of {MAX_FRAMES}; keep every nth, or split it")
            while len((fields := file.read(n_frames=chunk))[0]):
                if path.suffix == ".dcd":
                    # DCD files are in Å and carry no time.
                    xyz, time_ps = fields[0] / 10, np.full(len(fields[0]), np.nan)
                    boxes = None if fields[1] is None else _box_vectors(fields[1] / 10, fields[2])
                else:
                    xyz, time_ps, _, boxes = fields[:4]
                if xyz.shape[1] != topology.atom_count:
                    raise InvalidInput(
                        f"the trajectory has {xyz.shape[1]} atoms and the topology {topology.atom_count}; "
                        "give the topology that it was written with"
                    )
                if not (sane := (np.abs(xyz) < _FARTHEST_NM).all(axis=(1, 2))).all():
                    raise InvalidInput(f"frame {done + sane.argmin() + 1} has blown up; cut the trajectory before it")
                yield Frames(time_ps, topology.protein(xyz, boxes))
                done += len(xyz)
    except (OSError, RuntimeError) as error:
        raise InvalidInput(f"the trajectory is damaged or cut short beyond frame {done}: {error}") from error
    if not done:
        raise InvalidInput("the trajectory has no frames")


def _box_vectors(lengths_nm: NDArray, angles_degrees: NDArray) -> NDArray:
    vectors = mdtraj.utils.lengths_and_angles_to_box_vectors(*lengths_nm.T, *angles_degrees.T)
    return np.stack(vectors, axis=1)


def write_xtc(path: Path, structure: Structure, chunks: Iterable[Frames]) -> None:
    """Write frames whose topology is `write.to_pdb(structure)`."""
    with mdtraj.formats.XTCTrajectoryFile(str(path), "w") as file:
        for time_ps, xyz in chunks:
            file.write(np.ascontiguousarray(xyz[:, structure.present], np.float32), time=time_ps.astype(np.float32))


def to_mdtraj(structure: Structure, xyz: NDArray) -> mdtraj.Trajectory:
    """Conformations (frames, n, 14, 3) of a structure, with a chain for each unbroken stretch."""
    topology = mdtraj.Topology()
    for i, (kind, present) in enumerate(zip(structure.types.tolist(), structure.present.tolist(), strict=True)):
        if not structure.linked[i - 1]:
            chain = topology.add_chain()
        residue = topology.add_residue(NAMES[kind], chain)
        for name, there in zip(ATOMS[kind], present, strict=False):
            if there:
                topology.add_atom(name, mdtraj.element.get_by_symbol(name[0]), residue)
    return mdtraj.Trajectory(xyz[:, structure.present], topology)
