"""A run: a chain of stored segments, each naming its parent by digest.

A run resumes or grows by following its chain to the end, so no key holds the total length.
"""

import io
import json
import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from mdtraj.formats import XTCTrajectoryFile
from numpy.typing import NDArray

from foldkiln.errors import Cancelled, InvalidInput, SimulationFailed
from foldkiln.files import chunks_of
from foldkiln.limits import MAX_SIMULATED_RESIDUES
from foldkiln.recipes import VERSION, Recipe
from foldkiln.runtime.store import Store, key_of
from foldkiln.simulation import metadynamics, restraints, system
from foldkiln.simulation.gromacs import Gromacs
from foldkiln.simulation.molecule import Molecule, parametrise
from foldkiln.simulation.topology import restrained
from foldkiln.simulation.watcher import Watcher
from foldkiln.structure.model import Structure
from foldkiln.structure.read import parse_models
from foldkiln.structure.repair import repair
from foldkiln.structure.tails import ordered
from foldkiln.structure.trajectory import Frames, write_xtc
from foldkiln.structure.write import to_pdb

# Each new box is this much roomier than the last, up to a few times.
_GAP_GROWTH_NM, _MOST_GROWTHS = 0.1, 5


@dataclass(frozen=True)
class Start:
    """The root of a chain. Strings that are not notes are digests, here and in Segment."""

    topology: str  # the repaired heavy atoms, as PDB
    kept: list[int]  # the model's residue behind each of those
    notes: list[str]
    molecule: str  # a Molecule, as JSON
    conformation: str  # all atoms, as NPY


@dataclass(frozen=True)
class Segment:
    """A stretch of a run, and the state at its end."""

    conformation: str  # all atoms in the latest frame
    frames: str = ""  # this segment's own frames, as XTC
    frame_count: int = 0  # up to this segment's end
    run_input: str = ""  # empty when the next segment must build a new box
    checkpoint: str = ""
    step: int = 0  # since this box was built
    boxes: int = 0
    hills: str = ""
    blow_up: str = ""  # why the first try failed; from then on the recipe is the gentle one
    prepare_cpu_s: float = 0.0
    mdrun_cpu_s: float = 0.0
    ns_per_day: float = 0.0


class Run:
    """One model under one recipe and seed. `name` is whatever identifies all the arguments after it.

    `held` marks the model's residues that must not move. `origin` is a frame (n, 14, 3) to begin from.
    """

    def __init__(
        self,
        store: Store,
        gromacs: Gromacs,
        recipe: Recipe,
        seed: int,
        name: Any,
        model: Structure,
        pool: Sequence[Structure] = (),
        error_nm: NDArray | None = None,
        held: NDArray | None = None,
        origin: NDArray | None = None,
    ) -> None:
        self._store, self._gromacs, self._recipe, self._seed = store, gromacs, recipe, seed
        key = "runs/" + key_of({"version": VERSION, "recipe": recipe.model_dump(), "seed": seed, "inputs": name})
        cpu_before = _cpu_s()
        record = self._stored(key, lambda: self._start(model))
        self.start = Start(**record)
        self._structure = parse_models(store.get(self.start.topology))[0]
        self._molecule = Molecule(**json.loads(store.get(self.start.molecule)))
        self._atoms = self._molecule.heavy_atoms(self._structure)
        errors = None if error_nm is None else error_nm[self.start.kept]
        self._restraints = restraints.plan(self._structure, recipe, pool, errors)
        if held is not None:
            self._restraints = restraints.holding(self._restraints, held[self.start.kept])
        self._first = Segment(self.start.conformation)
        if origin is not None:
            if origin.shape != self._structure.xyz.shape:
                raise InvalidInput("the origin is not from a run of this model and recipe")
            xyz = self._molecule.carried(self._get_array(self.start.conformation), self._structure, origin)
            self._first = Segment(self._put_array(xyz))
        self._root_key, self._start_cpu_s = key_of([key, record]), _cpu_s() - cpu_before

    def extend(self, duration_ps: float, report: Callable[[float], None]) -> list[Segment]:
        """The chain up to at least this length. Only what is not stored is simulated. `report` hears picoseconds."""
        wanted = self.frames_in(duration_ps)
        chain, key = [self._first], self._root_key
        while (last := chain[-1]).frame_count < wanted:
            record = self._stored(f"segments/{key}", partial(self._next, last, wanted, report))
            chain.append(Segment(**record))
            key = key_of([key, record])
        return chain

    def frames_in(self, duration_ps: float) -> int:
        return max(1, math.ceil(duration_ps / self._recipe.frame_interval_ps - 1e-6))

    def trajectory(self, chain: Sequence[Segment], duration_ps: float) -> str:
        """Store a chain's frames up to a time as one XTC file."""
        joined = self._gromacs.folder / "joined.xtc"
        with joined.open("wb") as file:
            for segment in chain:
                file.writelines(self._store.chunks(segment.frames) if segment.frames else ())
        if chain[-1].frame_count > self.frames_in(duration_ps):
            with XTCTrajectoryFile(str(joined)) as file:
                end = file.offsets[self.frames_in(duration_ps)]
            os.truncate(joined, end)
        return self._store.put(chunks_of(joined))

    def _stored(self, key: str, make: Callable[[], Start | Segment]) -> dict[str, Any]:
        """The record under a key, made if need be. It is written anew either way, which tells pruning of its use."""
        if (record := self._intact(key)) is None:
            made = asdict(make())
            # If another worker got there meanwhile, both go on along its chain.
            record = self._intact(key) or made
        self._store.write(key, record)
        return record

    def _intact(self, key: str) -> dict[str, Any] | None:
        """A stored record, unless a file that it names has been lost, in which case its work must be done again."""
        record = self._store.read(key)
        files = [value for name, value in (record or {}).items() if isinstance(value, str) and name != "blow_up"]
        return record if all(self._store.has(digest) for digest in files if digest) else None

    def _start(self, model: Structure) -> Start:
        if len(model) > MAX_SIMULATED_RESIDUES:
            raise InvalidInput(
                f"{len(model)} residues is over the limit of {MAX_SIMULATED_RESIDUES} for MD; split it into domains"
            )
        core = np.flatnonzero(ordered(model, flank=2)) if self._recipe.box == "fitted" else np.arange(len(model))
        structure, kept, notes = repair(model[core])
        if len(core) < len(model):
            notes.append(f"left {len(model) - len(core)} residues of disordered tails out of the simulation")
        molecule, xyz = parametrise(self._gromacs, structure, self._recipe)
        topology, parameters = (
            self._store.put(text.encode()) for text in (to_pdb(structure), json.dumps(asdict(molecule)))
        )
        return Start(topology, core[kept].tolist(), notes, parameters, self._put_array(xyz))

    def _next(self, last: Segment, wanted: int, report: Callable[[float], None]) -> Segment:
        if self._gromacs.stop.is_set():
            raise Cancelled("interrupted")
        report(last.frame_count * self._recipe.frame_interval_ps)
        for leftover in self._gromacs.folder.iterdir():
            leftover.unlink()
        recipe = self._recipe.gentler() if last.blow_up else self._recipe
        try:
            return self._sample(last, recipe, wanted, report) if last.run_input else self._new_box(last, recipe)
        except SimulationFailed as error:
            if last.blow_up:
                raise SimulationFailed(f"the run blew up, and again with half the time step: {error}") from error
            return self._without_box(replace(last, frames="", blow_up=str(error)))

    def _new_box(self, last: Segment, recipe: Recipe) -> Segment:
        cpu_before = _cpu_s() - (0 if last.boxes else self._start_cpu_s)
        xyz, first = self._get_array(last.conformation), self._get_array(self.start.conformation)
        # Frames are stored superposed on the start, which is therefore still the restraints' reference.
        gap_nm = recipe.image_gap_nm + _GAP_GROWTH_NM * min(last.boxes, _MOST_GROWTHS)
        tied = restrained(
            self._molecule, self._restraints, self._structure, recipe, last.conformation != self.start.conformation
        )
        seed = int(key_of([self._seed, last.boxes, bool(last.blow_up)])[:7], 16)
        roomier = recipe.model_copy(update={"image_gap_nm": gap_nm})
        system.prepare(self._gromacs, self._molecule, roomier, seed, xyz, first, tied)
        return replace(
            last,
            frames="",
            run_input=self._put_file("production.tpr"),
            boxes=last.boxes + 1,
            prepare_cpu_s=last.prepare_cpu_s + _cpu_s() - cpu_before,
        )

    def _sample(self, last: Segment, recipe: Recipe, wanted: int, report: Callable[[float], None]) -> Segment:
        cpu_before, folder = _cpu_s(own=False), self._gromacs.folder
        self._store.fetch(last.run_input, folder / "md.tpr")
        steps = (wanted - last.frame_count) * recipe.steps_per_frame - last.step % recipe.steps_per_frame
        # A hard kill loses at most this much work.
        segment_s = float(os.environ.get("FOLDKILN_SEGMENT_SECONDS", "30"))
        options: list[object] = ["-nsteps", steps, "-maxh", segment_s / 3600, "-noappend", "-notunepme"]
        if last.checkpoint:
            options += ["-cpi", self._store.fetch(last.checkpoint, folder / "before.cpt").name]
        if recipe.is_biased:
            if hills := self._store.get(last.hills) if last.hills else b"":
                (folder / "HILLS").write_bytes(hills)
            plumed = metadynamics.plumed_input(self._restraints, self._structure, self._atoms, recipe, bool(hills))
            (folder / "plumed.dat").write_text(plumed)
            options += ["-plumed", "plumed.dat"]

        watcher = Watcher(folder, self._molecule, self._structure, self._atoms, recipe, last.step)

        def keep_going(step: int) -> bool:
            watcher.read_until(step - 1)
            report((last.frame_count + len(watcher.frames)) * recipe.frame_interval_ps)
            return not watcher.met_image

        self._gromacs.mdrun("md", options, on_gpu=True, keep_going=keep_going)
        log = "".join(path.read_text() for path in folder.glob("md*.log"))
        if not (checkpoints := re.findall(r"Writing checkpoint, step (\d+)", log)):
            raise (
                Cancelled("interrupted")
                if self._gromacs.stop.is_set()
                else SimulationFailed("mdrun left no checkpoint")
            )
        watcher.read_until(int(checkpoints[-1]))

        segment = replace(
            last,
            frames="",
            frame_count=last.frame_count + len(watcher.frames),
            checkpoint=self._put_file("md.cpt"),
            step=int(checkpoints[-1]),
            mdrun_cpu_s=last.mdrun_cpu_s + _cpu_s(own=False) - cpu_before,
            ns_per_day=float(speed[1]) if (speed := re.search(r"Performance: +([\d.]+)", log)) else last.ns_per_day,
        )
        if watcher.frames:
            time_ps = np.arange(last.frame_count + 1, segment.frame_count + 1) * recipe.frame_interval_ps
            write_xtc(
                folder / "frames.xtc",
                self._structure,
                [Frames(time_ps, np.array(watcher.frames)[:, self._atoms])],
            )
            segment = replace(
                segment, frames=self._put_file("frames.xtc"), conformation=self._put_array(watcher.frames[-1])
            )
        if watcher.met_image:
            if not watcher.frames and not last.step and last.boxes > _MOST_GROWTHS:
                raise SimulationFailed("the protein meets its periodic image at once, even in a larger box")
            segment = self._without_box(segment)
        if recipe.is_biased:
            end_ps = (segment.frame_count + segment.step / recipe.steps_per_frame % 1) * recipe.frame_interval_ps
            hills_text = metadynamics.hills_until((folder / "HILLS").read_text(), end_ps)
            segment = replace(segment, hills=self._store.put(hills_text.encode()))
        return segment

    @staticmethod
    def _without_box(segment: Segment) -> Segment:
        return replace(segment, run_input="", checkpoint="", step=0)

    def _put_file(self, name: str) -> str:
        return self._store.put(chunks_of(self._gromacs.folder / name))

    def _put_array(self, array: NDArray) -> str:
        np.save(buffer := io.BytesIO(), array.astype(np.float32))
        return self._store.put(buffer.getvalue())

    def _get_array(self, digest: str) -> NDArray:
        return np.load(io.BytesIO(self._store.get(digest))).astype(float)


def _cpu_s(own: bool = True) -> float:
    """The CPU time of this process's finished children, and its own."""
    return sum(os.times()[0 if own else 2 : 4])
