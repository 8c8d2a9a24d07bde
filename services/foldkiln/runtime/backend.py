"""What a store needs from the place that keeps its files, and the simplest such place: a directory."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from foldkiln.files import chunks_of


class Entry(NamedTuple):
    path: str
    written_at: float
    size: int


class Backend(Protocol):
    """Paths are relative, with slashes. A reader sees all of a file or none of it."""

    location: str
    # How many requests are worth having under way at once, and how often a change is worth looking for.
    threads: int
    poll_s: float

    def scratch(self) -> Path:
        """The local folder in which files wait to be published."""

    def publish(self, file: Path, path: str) -> None: ...

    def read(self, path: str) -> Iterator[bytes]:
        """Raises FileNotFoundError."""

    def exists(self, path: str) -> bool: ...

    def remove(self, path: str) -> None: ...

    def names(self, folder: str) -> list[str]:
        """Of the files and folders directly in a folder."""

    def walk(self, folder: str) -> Iterator[Entry]: ...

    def arrow(self) -> tuple[Any, str]:
        """The same place as a pyarrow file system and a path in it."""


class Directory:
    threads, poll_s = 1, 0.02

    def __init__(self, folder: Path) -> None:
        self._folder, self.location = folder, str(folder)

    def scratch(self) -> Path:
        # Unpublished models are private, so the store is its owner's alone.
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self._folder

    def publish(self, file: Path, path: str) -> None:
        (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.replace(self._folder / path)

    def read(self, path: str) -> Iterator[bytes]:
        return chunks_of(self._folder / path)

    def exists(self, path: str) -> bool:
        return (self._folder / path).exists()

    def remove(self, path: str) -> None:
        (self._folder / path).unlink(missing_ok=True)
        # Only folders that are gone for good: a writer may be about to use a top folder or a blobs' one.
        if not path.startswith("blobs/"):
            with suppress(OSError):
                for folder in Path(path).parents[:-2]:
                    (self._folder / folder).rmdir()

    def names(self, folder: str) -> list[str]:
        return [path.name for path in (self._folder / folder).glob("*")]

    def walk(self, folder: str) -> Iterator[Entry]:
        for path in (self._folder / folder).rglob("*"):
            with suppress(FileNotFoundError):
                if path.is_file():
                    status = path.stat()
                    yield Entry(path.relative_to(self._folder).as_posix(), status.st_mtime, status.st_size)

    def arrow(self) -> tuple[Any, str]:
        from pyarrow.fs import LocalFileSystem

        return LocalFileSystem(), str(self.scratch())
