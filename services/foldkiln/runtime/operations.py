"""Long-running operations. The store holds all their state, so any process can report on one or resume it.

An operation is a request split into tasks. Each task stores its part of the response, and the parts, in order,
merge into the whole.
"""

import hashlib
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from google.longrunning.operations_pb2 import Operation
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from grpc import StatusCode

from foldkiln.errors import FoldkilnError, InvalidInput, NotFound
from foldkiln.runtime.store import Store, digests_in, key_of
from foldkiln.v1.common_pb2 import Progress

_OUR_FILES = (".py", ".npz", ".json", ".onnx", ".jinja", ".js", ".css")


@cache
def code_digest() -> str:
    """Changes with any of the package's code or tables, so that no upgrade serves an older version's answers."""
    files = sorted(path for path in Path(__file__).parents[1].rglob("*") if path.suffix in _OUR_FILES)
    return key_of([hashlib.sha256(path.read_bytes()).hexdigest() for path in files])


def request_key(request: Message) -> str:
    return key_of([MessageToDict(request), code_digest()])


def stored_answer(store: Store, digest: str) -> bytes | None:
    """A serialised answer, unless it or a file that it names has been lost."""
    try:
        answer = store.get(digest)
    except NotFound:
        return None
    return None if store.missing(digests_in(answer)) else answer


class Record:
    """One operation's entries in the store."""

    def __init__(self, store: Store, name: str) -> None:
        if not name.startswith("operations/"):
            raise InvalidInput(f"{name!r} is not an operation's name, which starts with operations/")
        self.store, self.name = store, name
        plan = store.read(f"{name}/plan")
        if plan is None:
            raise NotFound(f"there is no operation {name}")
        self.kind: str = plan["kind"]
        # Rises each time a request is repeated after a failure.
        self.attempt: int = plan.get("attempt", 0)
        self._plan = plan

    @classmethod
    def create(cls, store: Store, kind: str, request: Message, weights: Sequence[float]) -> "Record":
        """The operation for a request, with a task for each weight. What failed or was lost gets a fresh chance."""
        name = f"operations/{kind}-{request_key(request)[:24]}"

        def is_final(key: str) -> bool:
            result = store.read(key)
            return bool(result and not result.get("provisional") and stored_answer(store, result["part"]))

        # The first attempt's number is the time, so that an operation that was deleted never meets its old Jobs.
        attempt, stale = int(time.time()), []
        if earlier := store.read(f"{name}/plan"):
            results = [f"{name}/results/{task}" for task in store.children(f"{name}/results")]
            stale = [key for key, final in zip(results, store.each(is_final, results), strict=True) if not final]
            stale += [f"{name}/error"] * bool(store.read(f"{name}/error"))
            attempt = earlier.get("attempt", 0) + bool(stale)
        stored = store.put(request.SerializeToString())
        store.write(f"{name}/plan", {"kind": kind, "request": stored, "weights": list(weights), "attempt": attempt})
        store.each(store.remove, stale)
        return cls(store, name)

    def request(self) -> bytes:
        return self.store.get(self._plan["request"])

    def pending(self) -> list[int]:
        finished = set(map(int, self.store.children(f"{self.name}/results")))
        return [task for task in range(len(self._plan["weights"])) if task not in finished]

    def error(self) -> dict[str, Any] | None:
        return self.store.read(f"{self.name}/error")

    def is_live(self) -> bool:
        return bool(self.pending()) and not self.error()

    def fail(self, error: FoldkilnError) -> None:
        """End this attempt, unless it has already ended. Its workers notice and stop."""
        if self.is_live() and Record(self.store, self.name).attempt == self.attempt:
            self.store.write(f"{self.name}/error", {"status": error.status, "message": str(error)})

    def adopt(self, child: str) -> None:
        """Note that this operation waits for another."""
        self.store.write(f"{self.name}/children/{child.removeprefix('operations/')}", {})
        self.store.write(f"{child}/parents/{self.name.removeprefix('operations/')}", {})

    def relatives(self, relation: str) -> list["Record"]:
        """Its `children` or its `parents`."""
        names = (f"operations/{name}" for name in self.store.children(f"{self.name}/{relation}"))
        return [Record(self.store, name) for name in names if self.store.read(f"{name}/plan")]

    def report(self, task: int, stage: str, fraction: float) -> None:
        self.store.write(f"{self.name}/progress/{task}", {"stage": stage, "fraction": fraction, "time": time.time()})

    def finish(self, task: int, part: Message, provisional: bool = False) -> None:
        """The first part to arrive stands. A provisional one stands only until the request is repeated."""
        if not self.store.read(key := f"{self.name}/results/{task}"):
            digest = self.store.put(part.SerializeToString())
            self.store.write(key, {"type": part.DESCRIPTOR.full_name, "part": digest, "provisional": provisional})

    def to_proto(self, with_response: bool = True) -> Operation:
        pending, weights = set(self.pending()), self._plan["weights"]
        operation = Operation(name=self.name, done=not pending)
        if not pending:
            operation.metadata.Pack(Progress(stage="done", fraction=1))
            if with_response:
                results = self._read("results", range(len(weights)))
                operation.response.type_url = f"type.googleapis.com/{results[0]['type']}"
                parts = self.store.each(self.store.get, [result["part"] for result in results.values()])
                operation.response.value = b"".join(parts)
            return operation
        reports = self._read("progress", sorted(pending & set(map(int, self.store.children(f"{self.name}/progress")))))
        left = sum(weights[task] * (1 - reports.get(task, {}).get("fraction", 0)) for task in pending)
        stage = max(reports.values(), key=lambda report: report["time"])["stage"] if reports else "starting"
        operation.metadata.Pack(Progress(stage=stage, fraction=1 - left / sum(weights)))
        if error := self.error():
            operation.done, operation.error.message = True, error["message"]
            operation.error.code = StatusCode[error["status"]].value[0]
        return operation

    def _read(self, entry: str, tasks: Sequence[int]) -> dict[int, dict[str, Any]]:
        def read(task: int) -> dict[str, Any]:
            if (record := self.store.read(f"{self.name}/{entry}/{task}")) is None:
                raise NotFound(f"the operation {self.name} is being deleted or repeated")
            return record

        return dict(zip(tasks, self.store.each(read, tasks), strict=True))
