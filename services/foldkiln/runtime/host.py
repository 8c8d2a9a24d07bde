"""What the servicers of one process share."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from google.longrunning.operations_pb2 import Operation
from google.protobuf.message import Message

from foldkiln.errors import NotFound
from foldkiln.runtime.operations import Record
from foldkiln.runtime.runner import Runner
from foldkiln.runtime.store import Store

_TRUST_S = 300


class Uploaded(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def digest(self) -> str: ...


@dataclass
class Host:
    store: Store
    runner: Runner
    jobs: int
    # When each file was last seen. A request mostly names files that have just been sent or asked about.
    _seen_at: dict[str, float] = field(default_factory=dict)

    def submit(self, kind: str, request: Message, weights: Sequence[float] = (1,)) -> Operation:
        record = Record.create(self.store, kind, request, weights)
        self.runner.start(record)
        return record.to_proto()

    def saw(self, digests: Iterable[str]) -> None:
        now = time.monotonic()
        if len(self._seen_at) > 200_000:
            self._seen_at = {}
        self._seen_at |= dict.fromkeys(digests, now)

    def require(self, files: Iterable[Uploaded]) -> None:
        since = time.monotonic() - _TRUST_S
        names = {file.digest: file.name for file in files if self._seen_at.get(file.digest, since) <= since}
        if missing := self.store.missing(names):
            raise NotFound(f"{names[missing[0]] or missing[0]} was never uploaded")
