"""Tokens and TLS, for servers and clients. A token never crosses a network in the clear."""

import hmac
import ipaddress
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import grpc

from foldkiln.errors import InvalidInput, Unauthenticated
from foldkiln.runtime.statuses import Wrapper

_SHORTEST_TOKEN = 16


def token_of(given: str | None = None) -> str:
    token = (given or os.environ.get("FOLDKILN_TOKEN", "")).strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise InvalidInput("a token has only printable ASCII characters, and no spaces")
    return token


def is_local(address: str) -> bool:
    name = address.rpartition(":")[0]
    try:
        return address.startswith("unix:") or name == "localhost" or ipaddress.ip_address(name.strip("[]")).is_loopback
    except ValueError:
        return False


def open_channel(address: str, ca: str | os.PathLike[str] | None, options: Sequence[tuple[str, Any]]) -> grpc.Channel:
    """TLS, unless the address is local and no certificate authority is named. Without one, public ones are trusted."""
    ca = ca or os.environ.get("FOLDKILN_CA")
    if address.startswith("unix:") or (is_local(address) and not ca):
        return grpc.insecure_channel(address, options)
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(Path(ca).read_bytes() if ca else None), options)


def server_security(listen: str) -> tuple[grpc.ServerCredentials | None, list[Wrapper]]:
    """From the environment. Beyond loopback, both a certificate and a token are needed."""
    token, certificate, key = token_of(), os.environ.get("FOLDKILN_TLS_CERT"), os.environ.get("FOLDKILN_TLS_KEY")
    port = listen.rpartition(":")[2]
    if not port.isdecimal() or int(port) > 65535 or listen.startswith("unix:"):
        raise InvalidInput(f"{listen}: give HOST:PORT, such as the loopback address 127.0.0.1:7457")
    if not is_local(listen) and not (token and certificate and key):
        raise InvalidInput(
            f"{listen} is beyond loopback, so set FOLDKILN_TOKEN, FOLDKILN_TLS_CERT and FOLDKILN_TLS_KEY"
        )
    if bool(certificate) != bool(key):
        raise InvalidInput("set both FOLDKILN_TLS_CERT and FOLDKILN_TLS_KEY, or neither")
    if token and len(token) < _SHORTEST_TOKEN:
        raise InvalidInput(f"FOLDKILN_TOKEN needs {_SHORTEST_TOKEN} characters or more")
    pairs = [(Path(key).read_bytes(), Path(certificate).read_bytes())] if certificate and key else []
    return grpc.ssl_server_credentials(pairs) if pairs else None, [partial(_authenticated, token)] if token else []


@contextmanager
def _authenticated(token: str, method: str, context: grpc.ServicerContext) -> Iterator[None]:
    given = str(dict(context.invocation_metadata()).get("authorization", ""))
    if not method.startswith("/grpc.health.v1.Health/") and not hmac.compare_digest(
        given.encode(), f"Bearer {token}".encode()
    ):
        raise Unauthenticated(f"the token is {'wrong' if given else 'missing'}; set FOLDKILN_TOKEN to the server's")
    yield
