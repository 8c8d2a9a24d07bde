"""The worker command: `python -m foldkiln.worker OPERATION TASK`.

It exits with 0 once the task's outcome is stored, good or bad. Any other status asks the runner to try again.
"""

import importlib
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress

from google.protobuf.message import Message

from foldkiln.errors import FoldkilnError, Unavailable, explained
from foldkiln.runtime.operations import Record
from foldkiln.runtime.runner import TRY_AGAIN, service_of
from foldkiln.runtime.store import Store
from foldkiln.runtime.task import Task

_GRACE_S = 60


def main(name: str, index: str) -> int:
    try:
        return _do(Task(Record(Store(), name), int(index)))
    except FoldkilnError as error:
        print(f"foldkiln: {name}: {error}", file=sys.stderr)
        return TRY_AGAIN if isinstance(error, Unavailable) else 1


def _do(task: Task) -> int:
    signal.signal(signal.SIGTERM, lambda *_: task.stop.set())
    for watch in (_until_runner_ends, _until_operation_ends):
        threading.Thread(target=watch, args=(task,), daemon=True).start()
    try:
        work: Callable[[Task], Message] = importlib.import_module(f"foldkiln.{service_of(task.record.kind)}.work").work
        task.record.finish(task.index, work(task), task.provisional)
    except Unavailable:
        raise
    except Exception as error:
        if task.stop.is_set():
            return TRY_AGAIN
        if not isinstance(error, FoldkilnError | OSError):
            traceback.print_exc()
        task.record.fail(explained(error))
    return 0


def _until_runner_ends(task: Task) -> None:
    os.read(sys.stdin.fileno(), 1)
    task.stop.set()
    # Work that waits on the runner's own server would never see the stop.
    time.sleep(_GRACE_S)
    os._exit(TRY_AGAIN)


def _until_operation_ends(task: Task) -> None:
    while not task.stop.wait(1):
        with suppress(Unavailable):
            if task.record.error():
                task.stop.set()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
