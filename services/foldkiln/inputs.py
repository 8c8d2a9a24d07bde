"""Gather the files that a user names: single files, folders and archives."""

import json
import os
import re
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from foldkiln.errors import InvalidInput
from foldkiln.limits import MAX_ARCHIVE_BYTES, MAX_MODEL_BYTES, require_pool_size

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
TRAJECTORY_SUFFIXES = (".xtc", ".trr", ".dcd")
_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
# What predictors and people keep beside their models. CASP's models have no suffix, so the rest are all tried.
_SIDE_FILE = re.compile(
    r".*\.(a3m|bib|bibtex|csv|dcd|fa|fas|fasta|ffdata|ffindex|gro|hhr|html|ipynb|jpe?g|json|log|m8|md|np[yz]|parquet|pdf|"
    r"pickle|pkl|png|pqt|pt|py|sh|sto|svg|tar|tgz|toml|trr|tsv|txt|xlsx|xml|xtc|ya?ml|zip|ckpt|err|ini|mol2|out|sdf)"
    r"(\.(gz|bz2|xz|zst))?|casp\.(qa|ts)|events\.out\.tfevents.*|thumbs\.db|license|readme",
    re.IGNORECASE,
)
# Predictors keep the experimental structures that they started from in these.
_SIDE_FOLDER = re.compile(r"\..+|__MACOSX|templates(_\d+)?|msas?|lightning_logs")


class File(NamedTuple):
    name: str
    content: Path | bytes


def listed(paths: Paths) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def writable_folder(output: PathLike) -> Path:
    """Checked before any compute is spent."""
    nearest = next(path for path in (Path(output).absolute(), *Path(output).absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InvalidInput(f"{output}: cannot write a folder there")
    return Path(output)


def existing(path: PathLike) -> Path:
    if not Path(path).is_file():
        raise InvalidInput(f"{path}: {'a folder, where a file is needed' if Path(path).is_dir() else 'no such file'}")
    return Path(path)


def stem(name: str) -> str:
    """A model's name without its file's suffixes."""
    return re.sub(r"(\.(pdb|cif|ent|mmcif))?(\.gz)?(?=(#\d+)?$)", "", name, count=1, flags=re.IGNORECASE)


def model_files(paths: Iterable[PathLike], output: Path | None = None) -> list[File]:
    """Each is named by as much of its path as tells it from the others. Earlier results in `output` are skipped."""
    found: dict[PurePosixPath, Path | bytes] = {}
    ours = set(earlier_results(output) if output else ())
    for path in map(Path, paths):
        count = 0
        for place, content in _members(path, ours):
            found[PurePosixPath(os.path.abspath(place))] = content  # noqa: PTH100 (a link keeps its own name)
            require_pool_size(len(found))
            count += 1
        if not count:
            raise InvalidInput(f"{path}: it holds no model files")
    depths = dict.fromkeys(found, 1)
    while True:
        names = {place: _printable("/".join(place.parts[-depth:])) for place, depth in depths.items()}
        counts = Counter(names.values())
        if not (
            clashing := [
                place for place, name in names.items() if counts[name] > 1 and depths[place] < len(place.parts)
            ]
        ):
            return sorted((File(names[place], content) for place, content in found.items()), key=lambda file: file.name)
        depths |= {place: depths[place] + 1 for place in clashing}


def _members(path: Path, skipped: set[Path]) -> Iterator[tuple[Path, Path | bytes]]:
    if path.is_dir():
        for file in sorted(path.rglob("*")):
            if file.is_file() and _may_be_model(file.relative_to(path)) and file.resolve() not in skipped:
                yield file, _within_limit(file)
    elif existing(path).name.lower().endswith((*_TAR_SUFFIXES, ".zip")):
        total = 0
        try:
            # Members are only ever read into memory, so their names cannot lead outside any folder.
            for name, size, member in _archived(path):
                if (total := total + size) > MAX_ARCHIVE_BYTES:
                    raise InvalidInput(f"{path}: it unpacks to more than {MAX_ARCHIVE_BYTES // 2**30} GiB; split it")
                if _may_be_model(Path(name)):
                    _require_size(name, size)
                    yield (
                        path.joinpath(*(part for part in Path(name).parts if part not in ("/", ".."))),
                        member.read(size),
                    )
        except (tarfile.TarError, zipfile.BadZipFile, OSError, EOFError, RuntimeError, zlib.error) as error:
            raise InvalidInput(f"{path}: the archive cannot be read: {' '.join(str(error).split())}") from error
    else:
        yield path, _within_limit(path)


def _archived(path: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            yield from (
                (info.filename, info.file_size, archive.open(info)) for info in archive.infolist() if not info.is_dir()
            )
    else:
        with tarfile.open(path) as tar:
            for entry in tar:
                if entry.isfile() and (member := tar.extractfile(entry)):
                    yield entry.name, entry.size, member


def _may_be_model(path: Path) -> bool:
    aside = any(part != ".." and _SIDE_FOLDER.fullmatch(part) for part in path.parts[:-1])
    return not (aside or path.name.startswith(".") or "_template_hit_" in path.name or _SIDE_FILE.fullmatch(path.name))


def _within_limit(path: Path) -> Path:
    _require_size(str(path), path.stat().st_size)
    return path


def _require_size(name: str, size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise InvalidInput(f"{name}: a model file may hold at most {MAX_MODEL_BYTES // 2**20} MiB; split it")


def _printable(name: str) -> str:
    return "".join(character if character.isprintable() else "\N{REPLACEMENT CHARACTER}" for character in name)


def earlier_results(output: Path) -> dict[Path, str]:
    """The files in a folder that its run.json lists, with their digests where it has those."""
    try:
        record, folder = json.loads((output / "run.json").read_bytes()), output.resolve()
        files = {(folder / name).resolve(): record.get("digests", {}).get(name, "") for name in record["files"]}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}
    return {path: digest for path, digest in files.items() if path.is_relative_to(folder)}
