"""The cluster's runner: a Kubernetes Indexed Job for each attempt at an operation.

The Jobs' templates, one for each service, are in a ConfigMap that the chart writes.
"""

import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus

import urllib3
from kubernetes import client, config

from foldkiln.errors import SetupError, Unavailable, WorkerDied
from foldkiln.runtime.operations import Record
from foldkiln.runtime.runner import service_of
from foldkiln.runtime.store import key_of

_TIMEOUT_S = 20
# Clients that wait ask often; Kubernetes hears of each operation only this often.
_CHECK_EVERY_S = 10
_OPERATION = "foldkiln/operation"


class JobRunner:
    def __init__(self, templates: str) -> None:
        """`templates` is the ConfigMap's NAMESPACE/NAME."""
        self._namespace, _, self._templates = templates.partition("/")
        try:
            config.load_incluster_config()
        except config.ConfigException as error:
            raise SetupError(f"Jobs can only be started from inside a cluster: {error}") from error
        self._batch, self._core = client.BatchV1Api(), client.CoreV1Api()
        self._checked_at: dict[str, float] = {}

    def start(self, record: Record) -> None:
        name, now = self._name(record), time.monotonic()
        self._checked_at = {job: at for job, at in list(self._checked_at.items()) if now - at < _CHECK_EVERY_S}
        if name in self._checked_at or not record.is_live():
            return
        with _translated():
            found = self._batch.list_namespaced_job(
                self._namespace, field_selector=f"metadata.name={name}", _request_timeout=_TIMEOUT_S
            )
            if not found.items:
                self._create(record, name)
            for job in found.items:
                for condition in job.status.conditions or ():
                    if condition.type in ("Failed", "Complete") and condition.status == "True":
                        # This does nothing if every task's result is in.
                        record.fail(
                            WorkerDied(f"the pods of Job {name} kept failing; see their logs, and their memory")
                        )
        self._checked_at[name] = now

    def stop(self, record: Record) -> None:
        with _translated():
            self._batch.delete_collection_namespaced_job(
                self._namespace,
                label_selector=f"{_OPERATION}={self._label(record)}",
                propagation_policy="Background",
                _request_timeout=_TIMEOUT_S,
            )

    def _create(self, record: Record, name: str) -> None:
        templates = self._core.read_namespaced_config_map(self._templates, self._namespace, _request_timeout=_TIMEOUT_S)
        job, tasks = json.loads(templates.data[service_of(record.kind)]), record.pending()
        pods = math.ceil(len(tasks) / int(job["metadata"]["annotations"]["foldkiln/tasks-per-pod"]))
        job["metadata"]["name"] = name
        for metadata in (job["metadata"], job["spec"]["template"]["metadata"]):
            metadata["labels"][_OPERATION] = self._label(record)
        # So that uninstalling the chart ends the Jobs too.
        owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": self._templates, "uid": templates.metadata.uid}
        job["metadata"]["ownerReferences"] = [owner]
        job["spec"]["completions"] = pods
        job["spec"]["template"]["spec"]["containers"][0]["args"] += [record.name, str(pods), ",".join(map(str, tasks))]
        with suppress(client.exceptions.ConflictException):
            self._batch.create_namespaced_job(self._namespace, job, _request_timeout=_TIMEOUT_S)

    def _label(self, record: Record) -> str:
        return f"{self._templates[:20].rstrip('-')}-{record.kind}-{key_of([self._templates, record.name])[:12]}"

    def _name(self, record: Record) -> str:
        """At most 53 characters, which leaves room for a pod's index."""
        return f"{self._label(record)}-{record.attempt}"


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except client.exceptions.ApiException as error:
        passing = not error.status or error.status >= 500 or error.status == HTTPStatus.TOO_MANY_REQUESTS
        raise (Unavailable if passing else SetupError)(f"Kubernetes refused: {error.body or error.reason}") from error
    except urllib3.exceptions.HTTPError as error:
        raise Unavailable(f"Kubernetes does not answer: {error}") from error
