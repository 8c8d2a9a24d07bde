"""A Job pod's command: `python -m foldkiln.batch JOBS OPERATION PODS TASKS`.

It does its index's share of the comma-separated tasks, JOBS at a time, so one run's preparation overlaps with the
others' use of the GPU. The Job's failure policy reads its exit status: 75 is no failure, and 78 is a final one.
"""

import os
import signal
import sys
import threading
from contextlib import closing

from foldkiln.errors import FoldkilnError, Unavailable
from foldkiln.runtime.operations import Record
from foldkiln.runtime.runner import TRY_AGAIN, LocalRunner
from foldkiln.runtime.store import Store


def main(jobs: str, name: str, pods: str, tasks: str) -> int:
    evicted = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: evicted.set())
    share = [int(task) for task in tasks.split(",")][int(os.environ["JOB_COMPLETION_INDEX"]) :: int(pods)]
    try:
        record = Record(Store(), name)
        with closing(LocalRunner(int(jobs), os.environ.get("FOLDKILN_SERVER", ""))) as runner:
            runner.queue(record, share)
            while not runner.is_idle() and not evicted.wait(0.2):
                pass
        return TRY_AGAIN if set(share) & set(record.pending()) and not record.error() else 0
    except FoldkilnError as error:
        print(error, file=sys.stderr)
        return TRY_AGAIN if isinstance(error, Unavailable) else os.EX_CONFIG


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
