"""What a runner does, and the local one: an executor that starts the worker command once for each task."""

import os
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from foldkiln.errors import SetupError, WorkerDied
from foldkiln.runtime.operations import Record

# The exit status of a worker that was told to stop, or lost the store or the services. It counts as no failure.
TRY_AGAIN = os.EX_TEMPFAIL
_CAMPAIGNS_AT_ONCE = 16
_DEATHS = 3


def service_of(kind: str) -> str:
    """Whose workers do an operation of this kind."""
    return {"simulate": "simulation", "train": "training", "evaluate": "training"}.get(kind, "campaign")


class Runner(Protocol):
    def start(self, record: Record) -> None:
        """See to it that an operation's unfinished tasks are being done. Safe to repeat."""

    def stop(self, record: Record) -> None:
        """Release whatever an operation that has ended still holds."""


class LocalRunner:
    """Runs `jobs` simulations at once. Campaigns mostly wait, so they queue apart and cannot starve their own runs."""

    def __init__(self, jobs: int, server: str) -> None:
        self._server = server
        self._computing, self._campaigns = ThreadPoolExecutor(jobs), ThreadPoolExecutor(_CAMPAIGNS_AT_ONCE)
        self._lock = threading.Lock()
        self._queued: dict[tuple[str, int], Future[None]] = {}
        # Workers read this pipe. It closes when we stop or die, however that happens, and then they stop too.
        self._lifeline, self._our_end = os.pipe()
        self._closed = threading.Event()

    def start(self, record: Record) -> None:
        self.queue(record, [] if record.error() else record.pending())

    def stop(self, record: Record) -> None:
        """Workers watch their operation, and stop by themselves."""

    def queue(self, record: Record, tasks: list[int]) -> None:
        executor = self._campaigns if service_of(record.kind) == "campaign" else self._computing
        with self._lock:
            for key, future in [] if self._closed.is_set() else list(self._queued.items()):
                if future.done() and (key[0] == record.name or not future.exception()):
                    # Trouble that the store could not record, such as its being full, reaches whoever asks next.
                    self._queued.pop(key).result()
            for task in tasks:
                if (record.name, task) not in self._queued and not self._closed.is_set():
                    self._queued[record.name, task] = executor.submit(self._run, record, task)

    def is_idle(self) -> bool:
        with self._lock:
            return all(future.done() for future in self._queued.values())

    def close(self) -> None:
        """Tell the workers to save their work and stop, and wait until they have."""
        with self._lock:
            self._closed.set()
        os.close(self._our_end)
        for executor in (self._computing, self._campaigns):
            executor.shutdown(cancel_futures=True)
        os.close(self._lifeline)

    def _run(self, record: Record, task: int) -> None:
        environment = {
            **os.environ,
            "FOLDKILN_STORE": record.store.backend.location,
            "FOLDKILN_SERVER": self._server,
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        command = [sys.executable, "-P", "-m", "foldkiln.worker", record.name, str(task)]
        deaths = 0
        while not self._closed.is_set() and not record.error() and task in record.pending():
            try:
                # In its own session, a worker is spared the terminal's Ctrl-C and can stop in good order.
                status = subprocess.call(
                    command, env=environment, stdin=self._lifeline, stdout=subprocess.DEVNULL, start_new_session=True
                )
            except OSError as error:
                return record.fail(SetupError(f"cannot start a worker: {error}"))
            if status == TRY_AGAIN:
                self._closed.wait(2)
            elif status and (deaths := deaths + 1) >= _DEATHS:
                Record(record.store, record.name).fail(
                    WorkerDied(f"a worker died {_DEATHS} times, last with status {status}; is memory short?")
                )
        return None
