"""Spread a stream of work over threads."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Result = TypeVar("Result")


def in_order(calls: Iterable[Callable[[], Result]], threads: int) -> Iterator[Result]:
    """Like `Executor.map`, but it reads only a little ahead, so memory does not grow with the stream."""
    if threads == 1:
        yield from (call() for call in calls)
        return
    with ThreadPoolExecutor(threads) as executor:
        ahead: deque[Future[Result]] = deque()
        for call in calls:
            ahead.append(executor.submit(call))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def once(make: Callable[[], Result]) -> Callable[[], Result]:
    """Like `functools.cache`, but threads that ask at the same time wait for one answer, and do not each make one."""
    lock, cached = threading.Lock(), cache(make)

    def made() -> Result:
        with lock:
            return cached()

    return made
