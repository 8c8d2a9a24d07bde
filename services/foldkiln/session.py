"""The Python API: foldkiln's verbs on local files, run here or on a server."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from google.longrunning.operations_pb2 import ListOperationsRequest, Operation

from foldkiln import client as grpc_client
from foldkiln.errors import SimulationFailed
from foldkiln.inputs import PathLike, Paths, existing, listed
from foldkiln.requests import filled
from foldkiln.results import Campaign, Output, Ranking, Refinement, Training
from foldkiln.rows import Table
from foldkiln.uploads import Uploads
from foldkiln.v1 import campaign_pb2, featurization_pb2, files_pb2, inference_pb2, simulation_pb2, training_pb2
from foldkiln.v1.common_pb2 import Progress, Rows

Written = TypeVar("Written", bound=Output)


@contextmanager
def connect(
    server: str | None = None,
    jobs: int | None = None,
    on_progress: grpc_client.OnProgress = lambda _: None,
    *,
    token: str | None = None,
    ca: PathLike | None = None,
) -> Iterator["Session"]:
    """Work on `server` or `FOLDKILN_SERVER`; with neither, host the services in this process on `jobs` cores.

    `token` and `ca`, the file of the server's certificate authority, default to `FOLDKILN_TOKEN` and `FOLDKILN_CA`.
    """
    with ExitStack() as stack:
        if not (address := server or os.environ.get("FOLDKILN_SERVER")):
            from foldkiln.server import hosted

            address = stack.enter_context(hosted(jobs))
        yield Session(stack.enter_context(grpc_client.connect(address, token, ca)), on_progress)


class Session(Uploads):
    """`settings` are the fields of the request's settings and of its recipe, such as `effort` and `temperature_k`."""

    def __init__(self, client: grpc_client.Client, on_progress: grpc_client.OnProgress) -> None:
        super().__init__(client)
        self.on_progress = on_progress

    def rank(self, models: Paths, output: PathLike, **settings: Any) -> Ranking:
        request = campaign_pb2.RankRequest(settings=filled(campaign_pb2.RankSettings(), settings))
        request.models.extend(self.models(models, folder := self.begin(output)))
        return self._results(Ranking, self.client.campaign.Rank(request), folder)

    def refine(self, model: PathLike, output: PathLike, pool: Paths = (), **settings: Any) -> Refinement:
        folder = self.begin(output)
        request = campaign_pb2.RefineRequest(
            settings=filled(campaign_pb2.RefineSettings(), settings), model=self.model(model)
        )
        request.pool.extend(self.models(pool, folder))
        return self._results(Refinement, self.client.campaign.Refine(request), folder)

    def select(
        self, trajectories: Paths, output: PathLike, *, topology: PathLike, start: PathLike, **settings: Any
    ) -> Refinement:
        folder = self.begin(output)
        request = campaign_pb2.SelectRequest(
            settings=filled(campaign_pb2.SelectSettings(), settings),
            start=self.model(start),
            trajectories=self.trajectories(listed(trajectories), topology),
        )
        return self._results(Refinement, self.client.campaign.Select(request), folder)

    def campaign(self, file: PathLike, output: PathLike) -> Campaign:
        from foldkiln.campaign_file import read_campaign

        request = read_campaign(existing(file), self, folder := self.begin(output))
        return self._results(Campaign, self.client.campaign.RunCampaign(request), folder)

    def simulate(self, model: PathLike, output: PathLike, pool: Paths = (), **settings: Any) -> Output:
        from foldkiln.recipes import resolve
        from foldkiln.runtime.provenance import run_record
        from foldkiln.settings import fields_of

        folder = self.begin(output)
        run = simulation_pb2.Run(model=self.model(model), pool=self.models(pool))
        filled(run, {"duration_ps": 100, **settings})
        operation = self.client.simulation.Simulate(simulation_pb2.SimulateRequest(runs=[run]))
        (result,) = self.client.wait(operation, simulation_pb2.SimulateResponse(), self.on_progress).results
        if result.failure:
            raise SimulationFailed(f"{run.model.name}: {result.failure}")
        summary = f"Simulated {result.simulated_ps:g} ps at {result.ns_per_day:.0f} ns/day with {result.engine}."
        results = campaign_pb2.Results(
            files={
                "trajectory.xtc": result.trajectory.frames.digest,
                "topology.pdb": result.trajectory.topology.digest,
            },
            notes=[summary, *result.notes],
            versions={"gromacs": result.engine},
        )
        record = run_record("simulate", run, results, {"recipe": resolve(fields_of(run.recipe)).model_dump()})
        (results.files["run.json"],) = self.upload([record])
        return self._written(Output, results, folder)

    def compare(self, inputs: Paths, *, native: PathLike, topology: PathLike | None = None) -> Table:
        return Table.from_rows(self.stream_comparison(inputs, native, topology))

    def features(
        self,
        inputs: Paths,
        *,
        topology: PathLike | None = None,
        start: PathLike | None = None,
        names: Sequence[str] = (),
    ) -> Table:
        return Table.from_rows(self.stream_features(inputs, topology, start, names))

    def train(self, datasets: Paths, output: PathLike, name: str = "trained", **settings: Any) -> Training:
        request = training_pb2.TrainRequest(name=name, settings=filled(training_pb2.TrainSettings(), settings))
        folder = self.begin(output)
        request.datasets.extend(self.datasets(datasets))
        return self._results(Training, self.client.training.Train(request), folder)

    def evaluate(
        self, results: Paths, *, natives: Paths = (), labels: Paths = (), output: PathLike | None = None
    ) -> Table:
        """Measure the rankings in some folders. With no natives or labels, each needs a labels.tsv beside it."""
        from foldkiln.evaluation.results import evaluate_rankings

        folders, native_files, label_files = (
            [Path(own) for own in listed(paths)] for paths in (results, natives, labels)
        )
        return evaluate_rankings(self, folders, native_files, label_files, output)

    def evaluate_classifier(
        self, datasets: Paths, *, output: PathLike | None = None, ablations: bool = True, **settings: Any
    ) -> Table:
        """Cross-validate the classifier that `train` would make with these settings."""
        request = training_pb2.EvaluateClassifierRequest(
            settings=filled(training_pb2.TrainSettings(), settings), skip_ablations=not (ablations and output)
        )
        with tempfile.TemporaryDirectory(prefix="foldkiln-") as scratch:
            folder = self.begin(output or scratch)
            request.datasets.extend(self.datasets(datasets))
            return self._results(Output, self.client.training.EvaluateClassifier(request), folder).table("summary.tsv")

    def classifiers(self) -> Table:
        request = inference_pb2.ListClassifiersRequest()
        return Table.of(
            {
                "classifier": f"{info.name}@{info.version}",
                "feature_version": (card := json.loads(info.card))["feature_version"],
                "proteins": card["data"].get("proteins"),
                "training_frames": card["data"].get("frames"),
                "protocols": ",".join(card["protocols"]),
            }
            for page in _pages(self.client.inference.ListClassifiers, request)
            for info in page.classifiers
        )

    def add_classifier(self, folder: PathLike, name: str) -> str:
        """Keep a classifier that `train` wrote to a folder. Gives its NAME@VERSION."""
        card, network = self.upload([existing(Path(folder, file)) for file in ("card.json", "network.onnx")])
        info = self.client.inference.AddClassifier(
            inference_pb2.AddClassifierRequest(name=name, card=card, network=network)
        )
        return f"{info.name}@{info.version}"

    def operations(self) -> Table:
        rows = (
            {"operation": own.name, "state": own.error.message or progress.stage, "fraction": progress.fraction}
            for page in _pages(self.client.operations.ListOperations, ListOperationsRequest())
            for own in page.operations
            for progress in [Progress.FromString(own.metadata.value)]
        )
        return Table.of(rows) or Table(operation=[], state=[], fraction=[])

    def prune(self, unused_days: float, dry_run: bool = False) -> files_pb2.PruneResponse:
        return self.client.files.Prune(files_pb2.PruneRequest(unused_days=unused_days, dry_run=dry_run))

    def stream_comparison(self, inputs: Paths, native: PathLike, topology: PathLike | None) -> Iterable[Rows]:
        request = featurization_pb2.CompareRequest(sources=self.sources(inputs, topology), native=self.model(native))
        return self.client.featurization.Compare(request)

    def stream_features(
        self, inputs: Paths, topology: PathLike | None, start: PathLike | None, names: Sequence[str]
    ) -> Iterable[Rows]:
        request = featurization_pb2.FeaturizeRequest(
            sources=self.sources(inputs, topology), start=self.model(start) if start else None, features=names
        )
        return self.client.featurization.Featurize(request)

    def _results(self, kind: type[Written], operation: Operation, folder: Path) -> Written:
        return self._written(kind, self.client.wait(operation, campaign_pb2.Results(), self.on_progress), folder)

    def _written(self, kind: type[Written], results: campaign_pb2.Results, folder: Path) -> Written:
        self.download(results, folder)
        return kind(folder, sorted(results.files), list(results.notes))


def _pages(call: Callable[[Any], Any], request: Any) -> Iterator[Any]:
    while True:
        yield (page := call(request))
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token
