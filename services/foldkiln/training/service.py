"""The training service: checks a request, and leaves the training to a worker."""

from google.longrunning.operations_pb2 import Operation
from grpc import ServicerContext

from foldkiln.errors import InvalidInput
from foldkiln.limits import MAX_DATASET_FILES
from foldkiln.runtime.host import Host
from foldkiln.settings import fields_of
from foldkiln.v1 import training_pb2 as messages
from foldkiln.v1.training_pb2_grpc import TrainingServiceServicer


class TrainingService(TrainingServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host

    def Train(self, request: messages.TrainRequest, context: ServicerContext) -> Operation:
        from foldkiln.classifier.registry import require_name

        require_name(request.name)
        return self._submit("train", request)

    def EvaluateClassifier(self, request: messages.EvaluateClassifierRequest, context: ServicerContext) -> Operation:
        return self._submit("evaluate", request)

    def _submit(self, kind: str, request: messages.TrainRequest | messages.EvaluateClassifierRequest) -> Operation:
        from foldkiln.training.plan import resolve

        resolve(fields_of(request.settings))
        if not 0 < len(request.datasets) <= MAX_DATASET_FILES:
            raise InvalidInput(f"give 1 to {MAX_DATASET_FILES} dataset files, not {len(request.datasets)}")
        self._host.require(request.datasets)
        return self._host.submit(kind, request)
