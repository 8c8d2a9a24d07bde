"""A worker's part of a Simulate operation: one run."""

import tempfile
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldkiln.errors import InvalidInput, SimulationFailed
from foldkiln.recipes import resolve
from foldkiln.runtime.models import load_ligands, load_model, load_models
from foldkiln.runtime.store import Store
from foldkiln.runtime.task import Task
from foldkiln.runtime.trajectories import open_trajectory
from foldkiln.settings import fields_of
from foldkiln.simulation import install
from foldkiln.simulation.gromacs import Gromacs
from foldkiln.simulation.run import Run
from foldkiln.v1 import simulation_pb2
from foldkiln.v1.common_pb2 import Trajectory, TypedFile


def work(task: Task) -> simulation_pb2.SimulateResponse:
    request = simulation_pb2.SimulateRequest.FromString(task.record.request()).runs[task.index]
    engine = install.find(task.report)
    with tempfile.TemporaryDirectory(prefix="foldkiln-") as folder:
        try:
            result = _simulate(task, request, Gromacs(engine, Path(folder), task.stop))
        except (InvalidInput, SimulationFailed) as error:
            result = simulation_pb2.RunResult(failure=str(error))
    result.engine = str(engine)
    return simulation_pb2.SimulateResponse(results=[result])


def _simulate(task: Task, request: simulation_pb2.Run, gromacs: Gromacs) -> simulation_pb2.RunResult:
    store = task.record.store
    settings = fields_of(request.recipe)
    recipe = resolve(settings)
    if request.duration_ps < recipe.frame_interval_ps:
        recipe = resolve(
            {**settings, "frame_interval_ps": recipe.steps(request.duration_ps) * recipe.timestep_fs / 1000}
        )
    model = load_model(store, request.model)
    pool = [structure for file in request.pool for _, structure in load_models(store, file)]
    error_nm = np.array(request.error_nm) if request.error_nm else None
    if error_nm is not None and (len(error_nm) != len(model) or not (error_nm > 0).all()):
        raise InvalidInput(f"error_nm needs a positive value for each of the model's {len(model)} residues")
    name: list[Any] = [
        (request.model.digest, request.model.index),
        sorted((m.digest, m.index) for m in request.pool),
        [*request.error_nm],
    ]
    ligands = load_ligands(store, request.model)
    held = (np.isin(np.arange(len(model)), request.held) | ligands.near(model.xyz)) & (recipe.protocol != "no_rst")
    origin = _frame(store, request.origin) if request.HasField("origin") else None
    name += [np.flatnonzero(held).tolist()] * bool(held.any())
    name += [[request.origin.trajectory.frames.digest, request.origin.frame]] * (origin is not None)

    task.report("simulating")
    run = Run(store, gromacs, recipe, request.seed, name, model, pool, error_nm, held, origin)
    chain = run.extend(
        request.duration_ps, lambda done_ps: task.report("simulating", min(done_ps / request.duration_ps, 1))
    )
    last = chain[-1]
    return simulation_pb2.RunResult(
        trajectory=Trajectory(
            name=request.model.name,
            frames=TypedFile(digest=run.trajectory(chain, request.duration_ps), suffix=".xtc"),
            topology=TypedFile(digest=run.start.topology, suffix=".pdb"),
        ),
        simulated_ps=run.frames_in(request.duration_ps) * recipe.frame_interval_ps,
        residues=run.start.kept,
        notes=run.start.notes
        + [f"simulated without {ligands}, with {held.sum()} residues held"] * bool(ligands)
        + [f"blew up once and went on with half the time step ({last.blow_up})"] * bool(last.blow_up),
        prepare_cpu_s=last.prepare_cpu_s,
        mdrun_cpu_s=last.mdrun_cpu_s,
        boxes=last.boxes,
        ns_per_day=last.ns_per_day,
    )


def _frame(store: Store, snapshot: simulation_pb2.Snapshot) -> NDArray:
    with open_trajectory(store, snapshot.trajectory) as (_, chunks):
        for frame in islice((frame for chunk in chunks for frame in chunk.xyz), snapshot.frame, None):
            return frame
    raise InvalidInput(f"the origin's trajectory has no frame {snapshot.frame}")
