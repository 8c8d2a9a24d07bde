"""Host the services: all of them on a private socket for a local command, or any of them on a port for `serve`."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from typing import NamedTuple

import grpc
from google.longrunning.operations_pb2_grpc import add_OperationsServicer_to_server

from foldkiln.client import open_raising_channel
from foldkiln.errors import InvalidInput, SetupError, needing_extra
from foldkiln.limits import MAX_REQUEST_BYTES
from foldkiln.runtime.forward import forwarder
from foldkiln.runtime.host import Host
from foldkiln.runtime.runner import LocalRunner, Runner
from foldkiln.runtime.security import is_local, server_security
from foldkiln.runtime.service import FileService, OperationService
from foldkiln.runtime.statuses import Interceptor, Wrapper
from foldkiln.runtime.store import Store
from foldkiln.v1.files_pb2_grpc import add_FileServiceServicer_to_server

# The campaign service brings files and operations with it.
SERVICES = ("campaign", "simulation", "featurization", "training", "inference")
_OPTIONS = [
    # A second server on the same port would silently take half the calls.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
    # Clients then look again for replicas. Calls in progress run on.
    ("grpc.max_connection_age_ms", 120_000),
]
_GRACE_S = 5


class Serving(NamedTuple):
    """What a process serves on a port."""

    listen: str
    services: Sequence[str] = SERVICES
    forwards: Mapping[str, str] = {}  # other services' addresses
    job_templates: str = ""  # if given, Kubernetes runs the work
    probe_listen: str = ""  # for health alone, without TLS, which Kubernetes' probes do not speak
    metrics_listen: str = ""


@contextmanager
def hosted(jobs: int | None = None) -> Iterator[str]:
    """Serve this user alone until the block ends, and give the address."""
    with ExitStack() as stack:
        server, address = _server(stack, jobs, SERVICES, [], "")
        server.start()
        yield address


@contextmanager
def served(serving: Serving, jobs: int | None = None) -> Iterator[str]:
    """Serve on a port until the block ends, and give the address."""
    from grpc_health.v1.health import HealthServicer
    from grpc_health.v1.health_pb2 import HealthCheckResponse
    from grpc_health.v1.health_pb2_grpc import add_HealthServicer_to_server
    from grpc_reflection.v1alpha.reflection import enable_server_reflection
    from prometheus_client import start_http_server

    from foldkiln.runtime.monitoring import observed

    offered = [*serving.services, *serving.forwards]
    if set(offered) - set(SERVICES) or len(set(offered)) < len(offered):
        raise InvalidInput(f"serve or forward each of {', '.join(SERVICES)} at most once, not {', '.join(offered)}")
    credentials, guards = server_security(serving.listen)
    with ExitStack() as stack:
        server, _ = _server(stack, jobs, serving.services, [observed, *guards], serving.job_templates)
        descriptors = {
            name: import_module(f"foldkiln.v1.{name}_pb2").DESCRIPTOR.services_by_name[f"{name.title()}Service"]
            for name in offered
        }
        for name, upstream in serving.forwards.items():
            channel = stack.enter_context(open_raising_channel(upstream))
            server.add_generic_rpc_handlers([forwarder(descriptors[name], channel)])
        names = [descriptor.full_name for descriptor in descriptors.values()]
        names += ["foldkiln.v1.FileService", "google.longrunning.Operations"] * ("campaign" in serving.services)
        health = HealthServicer(experimental_non_blocking=False)
        for name in names:
            health.set(name, HealthCheckResponse.SERVING)
        add_HealthServicer_to_server(health, server)
        enable_server_reflection([*names, "grpc.health.v1.Health"], server)
        address = _bound(server, serving.listen, credentials)
        server.start()
        if serving.probe_listen:
            probes = grpc.server(ThreadPoolExecutor(4), options=_OPTIONS[:1])
            add_HealthServicer_to_server(health, probes)
            _bound(probes, serving.probe_listen, None)
            probes.start()
            stack.callback(probes.stop, 0)
        if serving.metrics_listen:
            name, _, port = serving.metrics_listen.rpartition(":")
            if not port.isdecimal():
                raise InvalidInput(f"{serving.metrics_listen}: give HOST:PORT")
            stack.callback(start_http_server(int(port), name.strip("[]"))[0].shutdown)
        if not is_local(serving.listen):
            stack.callback(lambda: server.stop(_GRACE_S).wait())
        stack.callback(health.enter_graceful_shutdown)
        yield address


def _server(
    stack: ExitStack, jobs: int | None, services: Sequence[str], wrappers: Sequence[Wrapper], job_templates: str
) -> tuple[grpc.Server, str]:
    """A server that is not started yet, and the private address at which its local workers reach it."""
    if jobs is None:
        jobs = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if jobs < 1:
        raise InvalidInput(f"jobs must be 1 or more, got {jobs}")
    server = grpc.server(ThreadPoolExecutor(512), interceptors=[Interceptor(wrappers)], options=_OPTIONS)
    # A socket's path must be short, which a user's TMPDIR need not be.
    address = f"unix:{stack.enter_context(tempfile.TemporaryDirectory(prefix='foldkiln-', dir='/tmp'))}/socket"
    server.add_insecure_port(address)
    stack.callback(server.stop, 0)
    runner: Runner
    if job_templates:
        with needing_extra("cluster"):
            from foldkiln.runtime.jobs import JobRunner
        runner = JobRunner(job_templates)
    else:
        runner = stack.enter_context(closing(LocalRunner(jobs, address)))
    host = Host(Store(), runner, jobs)
    for name in services:
        servicer = getattr(import_module(f"foldkiln.{name}.service"), f"{name.title()}Service")
        add = getattr(import_module(f"foldkiln.v1.{name}_pb2_grpc"), f"add_{servicer.__name__}Servicer_to_server")
        add(servicer(host), server)
    if "campaign" in services:
        add_FileServiceServicer_to_server(FileService(host), server)
        add_OperationsServicer_to_server(OperationService(host), server)
    return server, address


def _bound(server: grpc.Server, listen: str, credentials: grpc.ServerCredentials | None) -> str:
    try:
        port = server.add_secure_port(listen, credentials) if credentials else server.add_insecure_port(listen)
    except RuntimeError as error:
        doubt = "is the port in use, or the certificate not that key's?" if credentials else "is the port in use?"
        raise SetupError(f"cannot listen on {listen}; {doubt}") from error
    return f"{listen.rpartition(':')[0]}:{port}"
