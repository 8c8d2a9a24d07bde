"""The gRPC client: stubs for each service, file transfer, and waiting for operations."""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import grpc
from google.longrunning import operations_pb2, operations_pb2_grpc
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message

from foldkiln.errors import Unavailable, from_status
from foldkiln.files import CHUNK_BYTES, chunks_of, digest_of, write_whole
from foldkiln.runtime.security import open_channel, token_of
from foldkiln.runtime.statuses import RaisingChannel
from foldkiln.threads import in_order
from foldkiln.v1 import (
    campaign_pb2_grpc,
    featurization_pb2_grpc,
    files_pb2,
    files_pb2_grpc,
    inference_pb2_grpc,
    simulation_pb2_grpc,
    training_pb2_grpc,
)
from foldkiln.v1.common_pb2 import Progress

Response = TypeVar("Response", bound=Message)
Content = Path | bytes
OnProgress = Callable[[Progress], None]

# How long a wait outlasts a server's restart or the store's.
_RECONNECT_S = 300
_BATCH_FILES = 32
# Every call is safe to repeat.
_RETRIES = {
    "maxAttempts": 5,
    "initialBackoff": "0.2s",
    "maxBackoff": "2s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.dns_min_time_between_resolutions_ms", 2000),
    # Finds a server that vanished in the middle of a long call.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.service_config", json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRIES}]})),
]


class Client:
    """A failed call raises the FoldkilnError that its status stands for."""

    def __init__(self, channel: RaisingChannel) -> None:
        self.files = files_pb2_grpc.FileServiceStub(channel)
        self.operations = operations_pb2_grpc.OperationsStub(channel)
        self.simulation = simulation_pb2_grpc.SimulationServiceStub(channel)
        self.featurization = featurization_pb2_grpc.FeaturizationServiceStub(channel)
        self.training = training_pb2_grpc.TrainingServiceStub(channel)
        self.inference = inference_pb2_grpc.InferenceServiceStub(channel)
        self.campaign = campaign_pb2_grpc.CampaignServiceStub(channel)

    def upload(self, contents: Sequence[Content]) -> list[str]:
        """Send whichever of these the server lacks, and return all their digests."""

        def send(batch: Sequence[Content]) -> None:
            files = (b"".join(chunks_of(content)) for content in batch)
            self.files.UploadBatch(files_pb2.UploadBatchRequest(files=files))

        digests = [digest_of(content) for content in contents]
        by_digest, small = dict(zip(digests, contents, strict=True)), []
        for digest in self.files.FindMissing(files_pb2.FindMissingRequest(digests=by_digest)).digests:
            content = by_digest[digest]
            if (len(content) if isinstance(content, bytes) else content.stat().st_size) <= CHUNK_BYTES:
                small.append(content)
            else:
                self.files.Upload(files_pb2.UploadRequest(data=chunk) for chunk in chunks_of(content))
        list(in_order((partial(send, small[i : i + _BATCH_FILES]) for i in range(0, len(small), _BATCH_FILES)), 2))
        return digests

    def download(self, digest: str, path: Path) -> None:
        write_whole(path, (part.data for part in self.files.Download(files_pb2.DownloadRequest(digest=digest))))

    def wait(self, operation: operations_pb2.Operation, response: Response, on_progress: OnProgress) -> Response:
        """Fill in `response` once the operation is done, or raise its error."""
        request = operations_pb2.WaitOperationRequest(name=operation.name, timeout=Duration(seconds=1))
        heard_at = time.monotonic()
        while not operation.done:
            on_progress(Progress.FromString(operation.metadata.value))
            try:
                operation, heard_at = self.operations.WaitOperation(request, timeout=60), time.monotonic()
            except Unavailable:
                if time.monotonic() - heard_at > _RECONNECT_S:
                    raise
                time.sleep(0.5)
        if operation.HasField("error"):
            status = next(code for code in grpc.StatusCode if code.value[0] == operation.error.code)
            raise from_status(status.name, operation.error.message)
        response.ParseFromString(operation.response.value)
        return response


@contextmanager
def open_raising_channel(
    address: str, token: str | None = None, ca: str | os.PathLike[str] | None = None
) -> Iterator[RaisingChannel]:
    """`token` and `ca` default to `FOLDKILN_TOKEN` and `FOLDKILN_CA`."""
    with open_channel(address, ca, _OPTIONS) as channel:
        yield RaisingChannel(channel, address, token_of(token))


@contextmanager
def connect(address: str, token: str | None = None, ca: str | os.PathLike[str] | None = None) -> Iterator[Client]:
    with open_raising_channel(address, token, ca) as channel:
        yield Client(channel)
