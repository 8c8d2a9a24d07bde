"""The store: blobs named by their SHA-256, and small JSON records named by a key."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from foldkiln.errors import InvalidInput, NotFound, SetupError, needing_extra
from foldkiln.files import scratch_file, write_whole
from foldkiln.runtime.backend import Backend, Directory
from foldkiln.threads import in_order

FORMAT = 1
Item = TypeVar("Item")
Result = TypeVar("Result")
_DIGEST = re.compile(r"[0-9a-f]{64}")
_KEY = re.compile(r"[a-z0-9-]{1,100}(/[a-z0-9-]{1,100})*")


def key_of(value: Any) -> str:
    """The digest of a value's canonical JSON."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, allow_nan=False).encode()).hexdigest()


def digests_in(data: bytes) -> set[str]:
    """Every string in JSON or in a serialised message that could name a blob. "@" is protobuf's length of 64."""
    return {digest.decode() for digest in re.findall(rb'["@]([0-9a-f]{64})', data)}


class Store:
    def __init__(self, location: str | Path | None = None) -> None:
        """A folder or `s3://BUCKET/PREFIX`; by default `FOLDKILN_STORE`, or else the user's data folder."""
        location = str(location or os.environ.get("FOLDKILN_STORE") or platformdirs.user_data_dir("foldkiln"))
        self.backend: Backend
        if location.startswith("s3://"):
            with needing_extra("cluster"):
                from foldkiln.runtime.s3 import Bucket
            self.backend = Bucket(location)
        else:
            self.backend = Directory(Path(location).absolute())

    def put(self, content: bytes | Iterable[bytes]) -> str:
        """Store a blob and return its digest."""
        return self._publish([content] if isinstance(content, bytes) else content, _blob)

    def has(self, digest: str) -> bool:
        return self.backend.exists(_blob(digest))

    def missing(self, digests: Iterable[str]) -> list[str]:
        distinct = list(dict.fromkeys(digests))
        return [digest for digest, there in zip(distinct, self.each(self.has, distinct), strict=True) if not there]

    def get(self, digest: str) -> bytes:
        return b"".join(self.chunks(digest))

    def chunks(self, digest: str) -> Iterator[bytes]:
        """A blob's content. A damaged blob raises at its end, and is removed so that it can be sent again."""
        seen = hashlib.sha256()
        try:
            for chunk in self.backend.read(_blob(digest)):
                seen.update(chunk)
                yield chunk
        except FileNotFoundError:
            raise NotFound(f"the store has no file {digest}; upload it, or run the command again") from None
        if seen.hexdigest() != digest:
            raise self._damaged(_blob(digest))

    def fetch(self, digest: str, path: Path) -> Path:
        write_whole(path, self.chunks(digest))
        return path

    def write(self, key: str, record: dict[str, Any]) -> None:
        stored = {"format": FORMAT, "record": record, "check": key_of(record)[:16]}
        self._publish([json.dumps(stored).encode()], lambda _: _record(key))

    def read(self, key: str) -> dict[str, Any] | None:
        try:
            stored = json.loads(b"".join(self.backend.read(_record(key))))
            if stored["format"] > FORMAT:
                raise SetupError(f"a newer foldkiln wrote the store {self.backend.location}; upgrade this one")
            if key_of(stored["record"]).startswith(stored.get("check", "")):
                return stored["record"]
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            pass
        raise self._damaged(_record(key))

    def remove(self, key: str) -> None:
        self.backend.remove(_record(key))

    def children(self, prefix: str) -> list[str]:
        """The names directly under a key prefix, sorted."""
        folder = _record(prefix).removesuffix(".json")
        return sorted({name.removesuffix(".json") for name in self.backend.names(folder)})

    def each(self, request: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Make many small requests, as many at once as pays."""
        return list(in_order((partial(request, item) for item in items), self.backend.threads))

    def _publish(self, chunks: Iterable[bytes], path_for: Callable[[str], str]) -> str:
        digest = hashlib.sha256()
        try:
            with scratch_file(self.backend.scratch()) as staged:
                with staged.open("wb") as file:
                    staged.chmod(0o600)
                    for chunk in chunks:
                        digest.update(chunk)
                        file.write(chunk)
                self.backend.publish(staged, path_for(digest.hexdigest()))
        except OSError as error:
            raise SetupError(f"cannot write to the store {self.backend.location}: {error.strerror}") from error
        return digest.hexdigest()

    def _damaged(self, path: str) -> SetupError:
        self.backend.remove(path)
        return SetupError(
            f"{self.backend.location}/{path} was damaged and is now removed; check the disk, and run the command again"
        )


def _blob(digest: str) -> str:
    if not _DIGEST.fullmatch(digest):
        raise InvalidInput(f"{digest!r} is not a SHA-256 digest")
    return f"blobs/{digest[:2]}/{digest}"


def _record(key: str) -> str:
    if not _KEY.fullmatch(key):
        raise InvalidInput(f"{key!r} is not a valid name")
    return f"{key}.json"
