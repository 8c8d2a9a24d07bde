"""Measure every model and frame that a request names, as a stream of rows."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from foldkiln.errors import about
from foldkiln.rows import to_rows
from foldkiln.runtime.host import Host
from foldkiln.runtime.models import load_models, numbered
from foldkiln.runtime.trajectories import open_trajectory
from foldkiln.structure.model import Structure
from foldkiln.structure.trajectory import Frames
from foldkiln.threads import in_order
from foldkiln.v1.common_pb2 import Rows
from foldkiln.v1.featurization_pb2 import Sources

Work = Callable[[], Mapping[str, NDArray]]
# Is given conformations (frames, n, 14, 3) in order, and gives the work that makes their columns.
Measure = Callable[[NDArray], Work]


def measured(host: Host, sources: Sources, measure_for: Callable[[Structure], Measure]) -> Iterator[Rows]:
    """If there is any trajectory, every row gets a `time_ps` too."""

    def rows(name: str, first: int, frames: Frames, work: Work) -> Rows:
        with about(name):
            columns = ({"time_ps": frames.time_ps} if sources.trajectories else {}) | dict(work())
        names = [numbered(name, first + i) for i in range(len(frames.xyz))]
        return to_rows(names, columns)

    def calls() -> Iterator[Callable[[], Rows]]:
        for file in sources.models:
            with about(file.name):
                for model, structure in load_models(host.store, file):
                    frames = Frames(np.full(1, np.nan), structure.xyz[None])
                    yield partial(rows, model.name, 0, frames, measure_for(structure)(frames.xyz))
        for trajectory in sources.trajectories:
            with about(trajectory.name), open_trajectory(host.store, trajectory) as (structure, chunks):
                measure, done = measure_for(structure), 0
                for frames in chunks:
                    yield partial(rows, trajectory.name, done, frames, measure(frames.xyz))
                    done += len(frames.xyz)

    return in_order(calls(), host.jobs)
