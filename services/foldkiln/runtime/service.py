"""The services that come with the campaign service: files and operations."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from google.longrunning import operations_pb2, operations_pb2_grpc
from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from foldkiln.errors import Cancelled, InvalidInput, NotFound
from foldkiln.limits import MAX_MODELS, MAX_PAGE, MAX_UPLOAD_BYTES
from foldkiln.runtime.host import Host
from foldkiln.runtime.operations import Record
from foldkiln.runtime.prune import unused
from foldkiln.v1 import files_pb2, files_pb2_grpc

_LONGEST_WAIT_S = 30


class FileService(files_pb2_grpc.FileServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host, self._store = host, host.store
        self._most_bytes = int(os.environ.get("FOLDKILN_MAX_UPLOAD_BYTES", MAX_UPLOAD_BYTES))

    def FindMissing(
        self, request: files_pb2.FindMissingRequest, context: ServicerContext
    ) -> files_pb2.FindMissingResponse:
        missing = self._store.missing(request.digests)
        self._host.saw(set(request.digests) - set(missing))
        return files_pb2.FindMissingResponse(digests=missing)

    def Upload(
        self, request_iterator: Iterator[files_pb2.UploadRequest], context: ServicerContext
    ) -> files_pb2.UploadResponse:
        def chunks() -> Iterator[bytes]:
            size = 0
            for request in request_iterator:
                self._require_size(size := size + len(request.data))
                yield request.data

        return files_pb2.UploadResponse(digest=self._store.put(chunks()))

    def UploadBatch(
        self, request: files_pb2.UploadBatchRequest, context: ServicerContext
    ) -> files_pb2.UploadBatchResponse:
        if len(request.files) > MAX_MODELS:
            raise InvalidInput(f"a batch holds at most {MAX_MODELS} files")
        self._require_size(max(map(len, request.files), default=0))
        self._host.saw(digests := self._store.each(self._store.put, request.files))
        return files_pb2.UploadBatchResponse(digests=digests)

    def Download(
        self, request: files_pb2.DownloadRequest, context: ServicerContext
    ) -> Iterator[files_pb2.DownloadResponse]:
        return (files_pb2.DownloadResponse(data=chunk) for chunk in self._store.chunks(request.digest))

    def Prune(self, request: files_pb2.PruneRequest, context: ServicerContext) -> files_pb2.PruneResponse:
        if not request.HasField("unused_days") or not request.unused_days >= 0:
            raise InvalidInput("unused_days must be given, and 0 or more")
        entries, holder = unused(self._store, request.unused_days * 24 * 3600)
        if not request.dry_run:
            self._store.each(self._store.backend.remove, [entry.path for entry in entries])
        return files_pb2.PruneResponse(files=len(entries), bytes=sum(entry.size for entry in entries), held_by=holder)

    def _require_size(self, size: int) -> None:
        if size > self._most_bytes:
            raise InvalidInput(f"the upload is over this server's limit of {self._most_bytes / 2**20:,.0f} MiB")


class OperationService(operations_pb2_grpc.OperationsServicer):
    def __init__(self, host: Host) -> None:
        self._store, self._runner = host.store, host.runner

    def GetOperation(
        self, request: operations_pb2.GetOperationRequest, context: ServicerContext
    ) -> operations_pb2.Operation:
        """Also resumes an operation that an earlier server left unfinished."""
        record = Record(self._store, request.name)
        self._runner.start(record)
        return record.to_proto()

    def WaitOperation(
        self, request: operations_pb2.WaitOperationRequest, context: ServicerContext
    ) -> operations_pb2.Operation:
        record = Record(self._store, request.name)
        self._runner.start(record)
        timeout_s = min(request.timeout.ToTimedelta().total_seconds() or _LONGEST_WAIT_S, _LONGEST_WAIT_S)
        deadline = time.monotonic() + min(timeout_s, context.time_remaining() - 1)
        while record.is_live() and time.monotonic() < deadline and context.is_active():
            time.sleep(self._store.backend.poll_s)
        return record.to_proto()

    def CancelOperation(self, request: operations_pb2.CancelOperationRequest, context: ServicerContext) -> Empty:
        self._cancel(Record(self._store, request.name))
        return Empty()

    def ListOperations(
        self, request: operations_pb2.ListOperationsRequest, context: ServicerContext
    ) -> operations_pb2.ListOperationsResponse:
        """Responses are left out, since they can be large."""
        if request.filter or request.page_size < 0:
            raise InvalidInput("there are no filters, and page_size cannot be negative")

        def summary(name: str) -> operations_pb2.Operation | None:
            with suppress(NotFound):
                return Record(self._store, f"operations/{name}").to_proto(with_response=False)
            return None

        names = [name for name in self._store.children("operations") if name > request.page_token]
        page = names[: min(request.page_size or MAX_PAGE, MAX_PAGE)]
        return operations_pb2.ListOperationsResponse(
            operations=filter(None, self._store.each(summary, page)),
            next_page_token=page[-1] if len(page) < len(names) else "",
        )

    def _cancel(self, record: Record) -> None:
        """With the operations that it started, unless another is waiting for them too."""
        record.fail(Cancelled("the operation was cancelled"))
        self._runner.stop(record)
        for child in record.relatives("children"):
            if child.is_live() and not any(parent.is_live() for parent in child.relatives("parents")):
                self._cancel(child)
