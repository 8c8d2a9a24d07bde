"""The inference service. Each handler imports its own science, which a short command may never need."""

from collections.abc import Iterator

from grpc import ServicerContext

from foldkiln.errors import InvalidInput
from foldkiln.limits import MAX_PAGE
from foldkiln.rows import Table, to_rows
from foldkiln.runtime.host import Host
from foldkiln.v1 import inference_pb2 as messages
from foldkiln.v1.inference_pb2_grpc import InferenceServiceServicer


class InferenceService(InferenceServiceServicer):
    def __init__(self, host: Host) -> None:
        self._store = host.store

    def ScoreModels(
        self, request: messages.ScoreModelsRequest, context: ServicerContext
    ) -> messages.ScoreModelsResponse:
        from foldkiln.inference.ranker import Ranker
        from foldkiln.inference.scoring import EVEN_WEIGHTS, contenders, score_table, term_table
        from foldkiln.signals import PoolSignals

        pool = PoolSignals.from_bytes(self._store.get(request.signals))
        heatings = {heating.model: Table.from_rows(heating.frames).numbers() for heating in request.heatings}
        weights = {name: getattr(request.paper, name) for name in EVEN_WEIGHTS} if request.HasField("paper") else None
        try:
            table = score_table(Ranker.shipped(), pool, heatings, weights)
            terms = {} if weights else term_table(Ranker.shipped(), pool, heatings)
        except (KeyError, IndexError) as error:
            raise InvalidInput(f"a heating lacks a feature or names no model: {error}") from error
        return messages.ScoreModelsResponse(
            scores=to_rows([], table),
            terms=to_rows([], terms),
            contenders=contenders(pool, table["score"]),
        )

    def EstimateErrors(
        self, request: messages.EstimateErrorsRequest, context: ServicerContext
    ) -> Iterator[messages.ResidueErrors]:
        from foldkiln.inference.ranker import Ranker
        from foldkiln.signals import PoolSignals

        pool, ranker = PoolSignals.from_bytes(self._store.get(request.signals)), Ranker.shipped()
        for model, model_logit in enumerate(ranker.static_logits(pool)):
            residues = pool.residues_of(model)
            yield messages.ResidueErrors(
                error_nm=ranker.errors_nm(residues, model_logit).tolist(),
                chains=residues["chains"].tolist(),
                numbers=map("{}{}".format, residues["numbers"], residues["insertions"]),
            )

    def ClassifyRuns(
        self, request: messages.ClassifyRunsRequest, context: ServicerContext
    ) -> messages.ClassifyRunsResponse:
        from foldkiln.inference import snapshots

        return messages.ClassifyRunsResponse(runs=snapshots.classify_runs(self._store, request))

    def ClassifyStream(
        self, request_iterator: Iterator[messages.ClassifyStreamRequest], context: ServicerContext
    ) -> Iterator[messages.Classes]:
        from foldkiln.inference import snapshots

        return snapshots.classify_stream(self._store, request_iterator)

    def ListClassifiers(
        self, request: messages.ListClassifiersRequest, context: ServicerContext
    ) -> messages.ListClassifiersResponse:
        from foldkiln.classifier import registry
        from foldkiln.inference.snapshots import described

        every = [saved for name in registry.names(self._store) for saved in registry.versions(self._store, name)]
        tokens = ["", *map(str, every)]
        if request.page_token not in tokens:
            raise InvalidInput(f"{request.page_token!r} is not a page token")
        page = every[tokens.index(request.page_token) :][: min(request.page_size or MAX_PAGE, MAX_PAGE)]
        more = page and page[-1] is not every[-1]
        return messages.ListClassifiersResponse(
            classifiers=map(described, page), next_page_token=str(page[-1]) if more else ""
        )

    def AddClassifier(
        self, request: messages.AddClassifierRequest, context: ServicerContext
    ) -> messages.ClassifierInfo:
        from foldkiln.inference import snapshots

        return snapshots.add(self._store, request)
