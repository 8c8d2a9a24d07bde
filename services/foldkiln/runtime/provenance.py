"""Write down what reproduces a job's results."""

import json
import platform
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata
from typing import Any

from google.protobuf.message import Message

from foldkiln.runtime.operations import Record, code_digest
from foldkiln.settings import fields_of
from foldkiln.v1.campaign_pb2 import Results

_LIBRARIES = ("numpy", "scipy", "numba", "mdtraj", "gemmi", "onnxruntime")


def run_record(command: str, request: Message, results: Results, settings: Mapping[str, Any]) -> bytes:
    """`settings` are those that the request resolved to, defaults and all."""
    versions = {"python": platform.python_version()}
    for library in (*_LIBRARIES, *(("torch", "ray", "scikit-learn") if "train" in settings else ())):
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    record = {
        "foldkiln": metadata.version("foldkiln"),
        "code_digest": code_digest(),
        "versions": versions | dict(sorted(results.versions.items())),
        "command": command,
        "request": fields_of(request),
        "settings": settings,
        "ranked": [fields_of(entry.model) for entry in results.ranking if entry.HasField("score")],
        "files": sorted(results.files),
        "digests": dict(sorted(results.files.items())),
    }
    return (json.dumps(record, indent=2) + "\n").encode()


def with_run_record(record: Record, request: Message, results: Results, settings: Mapping[str, Any]) -> Results:
    results.files["run.json"] = record.store.put(run_record(record.kind, request, results, settings))
    return results
