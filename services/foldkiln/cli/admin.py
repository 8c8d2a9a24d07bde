"""The commands that look after an install."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from foldkiln.cli import options
from foldkiln.cli.options import parsed, session
from foldkiln.errors import InvalidInput


def serve(
    listen: Annotated[str, Option(metavar="HOST:PORT", help="Port 0 picks a free one.")] = "127.0.0.1:7457",
    service: Annotated[list[str] | None, Option(metavar="NAME", help="Serve only this; repeatable.")] = None,
    forward: Annotated[
        list[str] | None, Option(metavar="NAME=HOST:PORT", help="Pass a service's calls on; repeatable.")
    ] = None,
    job_templates: Annotated[
        str, Option(metavar="NAMESPACE/NAME", help="Run work as Kubernetes Jobs from this ConfigMap.")
    ] = "",
    probe_listen: Annotated[str, Option(metavar="HOST:PORT", help="Also serve health alone, without TLS.")] = "",
    metrics_listen: Annotated[str, Option(metavar="HOST:PORT", help="Serve Prometheus metrics.")] = "",
    jobs: options.Jobs = None,
) -> None:
    """Run the services for --server to use.

    Beyond loopback this needs FOLDKILN_TOKEN, FOLDKILN_TLS_CERT and FOLDKILN_TLS_KEY.
    """
    from foldkiln.runtime.monitoring import log_as_json
    from foldkiln.server import SERVICES, Serving, served

    log_as_json()
    forwards = parsed(forward, "--forward")
    own = service or [name for name in SERVICES if name not in forwards]
    with served(Serving(listen, own, forwards, job_templates, probe_listen, metrics_listen), jobs) as address:
        print(f"Listening on {address}", flush=True)
        with suppress(KeyboardInterrupt):
            signal.pause()


def operations(
    action: Annotated[str, Argument(metavar="[list|watch|cancel]")] = "list",
    name: Annotated[str, Argument(metavar="[OPERATION]")] = "",
    server: options.Server = None,
) -> None:
    """List, watch or cancel long-running work."""
    from google.longrunning import operations_pb2
    from google.protobuf.empty_pb2 import Empty

    from foldkiln.rows import to_tsv

    if action not in ("list", "watch", "cancel") or (action == "list") == bool(name):
        raise InvalidInput("give `list`, `watch OPERATION` or `cancel OPERATION`")
    with session(server, None) as kiln:
        if action == "list":
            print(to_tsv(kiln.operations()), end="")
        elif action == "cancel":
            kiln.client.operations.CancelOperation(operations_pb2.CancelOperationRequest(name=name))
        else:
            operation = kiln.client.operations.GetOperation(operations_pb2.GetOperationRequest(name=name))
            kiln.client.wait(operation, Empty(), kiln.on_progress)


def classifiers(
    add: Annotated[Path | None, Option(metavar="DIR", help="First keep the one that `train` wrote there.")] = None,
    name: options.Name = "trained",
    server: options.Server = None,
) -> None:
    """List the snapshot classifiers."""
    from foldkiln.rows import to_tsv

    with session(server, None) as kiln:
        if add:
            print(f"Added {kiln.add_classifier(add, name)}", file=sys.stderr)
        print(to_tsv(kiln.classifiers()), end="")


def prune(
    unused_days: Annotated[float, Option(min=0, help="Delete what has not been used for this long.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only say how much that is.")] = False,
    server: options.Server = None,
) -> None:
    """Delete old work from the store. Classifiers, and whatever unfinished work may need, stay."""
    with session(server, None) as kiln:
        pruned = kiln.prune(unused_days, dry_run)
    print(f"{'Would delete' if dry_run else 'Deleted'} {pruned.files} files, {pruned.bytes / 2**20:.1f} MiB.")
    if pruned.held_by:
        print(f"All that was used since {pruned.held_by} began stays until that is finished or cancelled.")


def doctor(jobs: options.Jobs = None, server: options.Server = None) -> None:
    """Check the install with a tiny real run."""
    from foldkiln.doctor import check

    with session(server, jobs) as kiln:
        findings = check(kiln)
    print(*findings, sep="\n")


def derive(
    chains: Annotated[list[Path], Argument(metavar="CHAINS...", help="Experimental structures: files or folders.")],
    output: options.Folder,
) -> None:
    """Derive the geometry and potential tables from experimental chains."""
    from foldkiln.featurization.derive import derive_tables

    derive_tables(chains, output)
    print(f"The tables are in {output}", file=sys.stderr)
