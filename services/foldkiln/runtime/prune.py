"""Delete work that has not been used for a while, and the files that only it names."""

import math
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from foldkiln.errors import NotFound
from foldkiln.runtime.backend import Entry
from foldkiln.runtime.operations import Record
from foldkiln.runtime.store import Store, digests_in

# These are written again whenever they are used, so their age is the time since their last use.
_REUSED = ("runs", "segments", "answers")
# Their records name a message, which names more files.
_WITH_MESSAGES = ("operations/", "answers/")
_UPLOADING_S = 60


def unused(store: Store, age_s: float) -> tuple[list[Entry], str]:
    """What may go, and the unfinished operation, if any, for whose sake older work stays. Classifiers always stay."""
    operations: dict[str, list[Entry]] = defaultdict(list)
    for entry in store.backend.walk("operations"):
        operations["/".join(entry.path.split("/")[:2])].append(entry)
    old: list[Entry] = []
    kept, limits = list(store.backend.walk("classifiers")), [(time.time() - age_s, "")]
    for name, entries in operations.items():
        with suppress(NotFound):
            if (record := Record(store, name)).is_live():
                began = min(record.attempt or math.inf, *(entry.written_at for entry in entries))
                limits.append((began - _UPLOADING_S, name))
    cutoff, holder = min(limits)
    for entries in operations.values():
        # Without its plan an operation is gone, so that goes first.
        entries.sort(key=lambda entry: not entry.path.endswith("/plan.json"))
        (old if max(entry.written_at for entry in entries) < cutoff else kept).extend(entries)
    for folder in _REUSED:
        for entry in store.backend.walk(folder):
            (old if entry.written_at < cutoff else kept).append(entry)

    def named(entry: Entry) -> set[str]:
        with suppress(FileNotFoundError, NotFound):
            digests = digests_in(b"".join(store.backend.read(entry.path)))
            messages = digests if entry.path.startswith(_WITH_MESSAGES) else ()
            return digests.union(*(digests_in(store.get(digest)) for digest in messages))
        return set()

    needed = set[str]().union(*store.each(named, [entry for entry in kept if entry.path.endswith(".json")]))
    blobs = store.backend.walk("blobs")
    old += [entry for entry in blobs if entry.written_at < cutoff and Path(entry.path).name not in needed]
    return old, holder
