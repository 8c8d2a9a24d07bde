"""Send the files that a user names, and fetch results without ever overwriting one of those."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from foldkiln.client import Client, Content
from foldkiln.errors import InvalidInput
from foldkiln.files import digest_of
from foldkiln.inputs import (
    TRAJECTORY_SUFFIXES,
    PathLike,
    Paths,
    earlier_results,
    existing,
    listed,
    model_files,
    writable_folder,
)
from foldkiln.threads import in_order
from foldkiln.v1.campaign_pb2 import Results
from foldkiln.v1.common_pb2 import Model, Trajectory, TypedFile
from foldkiln.v1.featurization_pb2 import Sources
from foldkiln.v1.training_pb2 import DatasetFile


class Uploads:
    def __init__(self, client: Client) -> None:
        self.client = client
        self._inputs: set[Path] = set()

    def begin(self, output: PathLike) -> Path:
        """Start a verb that writes a folder. Its inputs are what is uploaded from now on."""
        self._inputs = set()
        return writable_folder(output)

    def models(self, paths: Paths, output: Path | None = None) -> list[Model]:
        """Upload the models in files, folders and archives."""
        files = model_files(listed(paths), output)
        digests = self.upload([file.content for file in files])
        return [Model(name=file.name, digest=digest) for file, digest in zip(files, digests, strict=True)]

    def model(self, path: PathLike) -> Model:
        """Upload one model. `file#2` is a file's second."""
        name, _, number = os.fspath(path).rpartition("#")
        numbered = number.isdecimal() and int(number) > 0 and not Path(path).exists()
        first, *others = self.models(existing(name if numbered else path))
        if others:
            raise InvalidInput(f"{path}: it holds {len(others) + 1} files, where one model is needed")
        return Model(name=Path(path).name, digest=first.digest, index=int(number) - 1) if numbered else first

    def trajectories(self, paths: Sequence[PathLike], topology: PathLike | None) -> list[Trajectory]:
        """Upload trajectories and their topology."""
        if not paths:
            return []
        if topology is None:
            raise InvalidInput(f"{paths[0]}: a trajectory needs --topology, a PDB or GRO file with the same atoms")
        files = [existing(path) for path in (topology, *paths)]
        top, *frames = (
            TypedFile(digest=digest, suffix="".join(file.suffixes[-2 if file.suffix == ".gz" else -1 :]).lower())
            for file, digest in zip(files, self.upload(files), strict=True)
        )
        names = [file.name for file in files[1:]]
        names = names if len(set(names)) == len(names) else list(map(str, paths))
        return [Trajectory(name=name, frames=file, topology=top) for name, file in zip(names, frames, strict=True)]

    def sources(self, inputs: Paths, topology: PathLike | None) -> Sources:
        moving = [path for path in listed(inputs) if Path(path).suffix.lower() in TRAJECTORY_SUFFIXES]
        still = [path for path in listed(inputs) if path not in moving]
        return Sources(models=self.models(still), trajectories=self.trajectories(moving, topology))

    def datasets(self, paths: Paths) -> list[DatasetFile]:
        """Upload files, and the Parquet files in folders."""
        files: list[Path] = []
        for path in map(Path, listed(paths)):
            if not (found := sorted(path.rglob("[!.]*.parquet")) if path.is_dir() else [existing(path)]):
                raise InvalidInput(f"{path}: it holds no Parquet files")
            files += found
        return [DatasetFile(name=str(file), digest=own) for file, own in zip(files, self.upload(files), strict=True)]

    def upload(self, contents: Sequence[Content]) -> list[str]:
        self._inputs |= {content.resolve() for content in contents if isinstance(content, Path)}
        return self.client.upload(contents)

    def download(self, results: Results, folder: Path) -> None:
        """What only an earlier run of the command wrote would mislead, so it goes, unless it has been edited.

        The results of targets that a campaign no longer names stay.
        """
        inputs = self._inputs
        for name in results.files:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise InvalidInput(f"the server named a result {name!r}, which lies outside {folder}")
            if (folder / name).resolve() in inputs:
                raise InvalidInput(f"{folder / name} is an input; choose another output folder (the work is saved)")
        earlier, command = earlier_results(folder), _command(folder)
        # The record goes last, so that it never describes files that are not there.
        for last in (False, True):
            names = [name for name in results.files if (name == "run.json") == last]
            list(in_order((partial(self.client.download, results.files[name], folder / name) for name in names), 4))
        wanted = inputs | {(folder / name).resolve() for name in results.files}
        renewed = {(folder / name).resolve().parent for name in results.files if Path(name).name == "run.json"}
        for path, digest in earlier.items() if command == _command(folder) else ():
            home = path.parent.parent if path.parent.name.startswith("refined_rank_") else path.parent
            with suppress(OSError):
                if home in renewed and path not in wanted and digest_of(path) == digest:
                    path.unlink()


def _command(folder: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads((folder / "run.json").read_bytes())["command"]
    return None
