"""The featurization service. Each handler imports its own science, which a short command may never need."""

from collections.abc import Iterator
from functools import partial

from grpc import ServicerContext

from foldkiln.errors import about
from foldkiln.limits import require_pool_size
from foldkiln.runtime.host import Host
from foldkiln.v1 import featurization_pb2 as messages
from foldkiln.v1.common_pb2 import Rows
from foldkiln.v1.featurization_pb2_grpc import FeaturizationServiceServicer


class FeaturizationService(FeaturizationServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host

    def Featurize(self, request: messages.FeaturizeRequest, context: ServicerContext) -> Iterator[Rows]:
        from foldkiln.featurization.features import Featurizer, resolve_names
        from foldkiln.featurization.sources import measured
        from foldkiln.runtime.models import load_model

        names = resolve_names(request.features)
        with about(request.start.name):
            start = load_model(self._host.store, request.start) if request.HasField("start") else None
        return measured(
            self._host, request.sources, lambda structure: Featurizer(structure, start or structure, names).begin
        )

    def Compare(self, request: messages.CompareRequest, context: ServicerContext) -> Iterator[Rows]:
        from foldkiln.featurization.sources import measured
        from foldkiln.runtime.models import load_model
        from foldkiln.structure.compare import Native

        with about(request.native.name):
            native = Native(load_model(self._host.store, request.native))
        return measured(self._host, request.sources, lambda own: lambda xyz: partial(native.compare_frames, own, xyz))

    def AssessPool(self, request: messages.AssessPoolRequest, context: ServicerContext) -> messages.AssessPoolResponse:
        from foldkiln.featurization.assessment import assessed

        require_pool_size(len(request.models))
        self._host.require(request.models)
        return assessed(self._host, request.models)
