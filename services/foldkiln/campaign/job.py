"""What the steps of a job share: the other services, the store and a way to report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from foldkiln.client import Client
from foldkiln.rows import Table
from foldkiln.runtime.store import Store
from foldkiln.runtime.task import Task
from foldkiln.v1 import simulation_pb2
from foldkiln.v1.common_pb2 import Model, Rows
from foldkiln.v1.featurization_pb2 import CompareRequest, FeaturizeRequest, Sources


@dataclass(frozen=True)
class Job:
    client: Client
    task: Task
    # Takes a stage and the share that is done. Raises Cancelled when the job should stop.
    report: Callable[[str, float], None]

    @property
    def store(self) -> Store:
        return self.task.record.store

    def part(self, start: float, end: float) -> Self:
        """The same job, for a step that takes it from one share of its work to another."""
        return replace(self, report=lambda stage, done: self.report(stage, start + done * (end - start)))

    def simulate(self, runs: Iterable[simulation_pb2.Run], stage: str) -> Sequence[simulation_pb2.RunResult]:
        self.report(stage, 0)
        operation = self.client.simulation.Simulate(simulation_pb2.SimulateRequest(runs=runs))
        self.task.record.adopt(operation.name)
        return self.client.wait(
            operation,
            simulation_pb2.SimulateResponse(),
            lambda progress: self.report(
                progress.stage if progress.stage.startswith("fetching") else stage, progress.fraction
            ),
        ).results

    def featurize(self, sources: Sources, features: Sequence[str] = (), start: Model | None = None) -> list[Rows]:
        return list(
            self.client.featurization.Featurize(FeaturizeRequest(sources=sources, features=features, start=start))
        )

    def compare(self, sources: Sources, native: Model) -> Table:
        return Table.from_rows(self.client.featurization.Compare(CompareRequest(sources=sources, native=native)))

    def put(self, text: str) -> str:
        return self.store.put(text.encode())
