"""Stream local files, and write them whole or not at all."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

CHUNK_BYTES = 2**20


def chunks_of(content: Path | bytes) -> Iterator[bytes]:
    if isinstance(content, bytes):
        yield from (content[start : start + CHUNK_BYTES] for start in range(0, len(content), CHUNK_BYTES))
    else:
        with content.open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def digest_of(content: Path | bytes) -> str:
    digest = hashlib.sha256()
    for chunk in chunks_of(content):
        digest.update(chunk)
    return digest.hexdigest()


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """A hidden name in the folder. Whatever has that name when the block ends is removed."""
    path = folder / f".{secrets.token_hex(8)}.part"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A place to write, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_file(path.parent) as partial:
        try:
            yield partial
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error
        partial.replace(path)


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    with written_whole(path) as partial, partial.open("wb") as file:
        file.writelines(chunks)
