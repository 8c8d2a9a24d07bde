"""A served process's health, Prometheus metrics and JSON logs."""

import json
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import grpc
from prometheus_client import Counter, Gauge, Histogram

from foldkiln.errors import explained

_CALLS = Counter("foldkiln_calls", "Finished calls.", ["method", "status"])
_SECONDS = Histogram(
    "foldkiln_call_seconds", "How long calls take.", ["method"], buckets=(0.01, 0.05, 0.2, 1, 5, 30, 120, 600)
)
_ACTIVE = Gauge("foldkiln_active_calls", "Calls in progress.", ["method"])
# Clients repeat these all the time, so only their failures are logged.
_ROUTINE = ("/Check", "/WaitOperation", "/GetOperation")
_log = logging.getLogger("foldkiln")


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": round(record.created, 3), "level": record.levelname, "message": record.getMessage()}
        trace = {"traceback": self.formatException(record.exc_info)} if record.exc_info else {}
        return json.dumps(line | getattr(record, "fields", {}) | trace)


def log_as_json() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Json())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    _log.setLevel(logging.INFO)


@contextmanager
def observed(method: str, context: grpc.ServicerContext) -> Iterator[None]:
    began, status, message = time.monotonic(), "CANCELLED", "call"
    try:
        with _ACTIVE.labels(method).track_inprogress():
            yield
        status = "OK"
    except Exception as error:
        if not isinstance(error, grpc.RpcError):
            status, message = explained(error).status, str(error)
        raise
    finally:
        seconds = time.monotonic() - began
        _CALLS.labels(method, status).inc()
        _SECONDS.labels(method).observe(seconds)
        if status != "OK" or not method.endswith(_ROUTINE):
            fields = {"method": method, "status": status, "seconds": round(seconds, 4), "peer": context.peer()}
            _log.log(logging.INFO if status == "OK" else logging.WARNING, message, extra={"fields": fields})
