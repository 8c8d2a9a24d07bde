"""What a worker gives the function that does one task."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from foldkiln.errors import Cancelled, Unavailable
from foldkiln.runtime.operations import Record

_REPORT_EVERY_S = 1


@dataclass
class Task:
    """`stop` is set when the task should save what it can and raise Cancelled."""

    record: Record
    index: int
    stop: threading.Event = field(default_factory=threading.Event)
    # Set this if the answer holds failures that a second try might not meet.
    provisional: bool = False
    _last_report: tuple[str, float] = ("", 0.0)

    def report(self, stage: str, fraction: float = 0.0) -> None:
        last_stage, last_time = self._last_report
        if stage != last_stage or time.monotonic() - last_time > _REPORT_EVERY_S:
            self._last_report = stage, time.monotonic()
            with suppress(Unavailable):
                self.record.report(self.index, stage, fraction)

    def proceed(self, stage: str, fraction: float = 0.0) -> None:
        """Report, for work that has nothing to save before it stops."""
        if self.stop.is_set():
            raise Cancelled("interrupted")
        self.report(stage, fraction)
