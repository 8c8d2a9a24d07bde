"""Read labelled frames: campaigns' Parquet files, and DeepTrajectory's published CSV."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow
from numpy.typing import NDArray
from pyarrow import compute, csv, parquet
from scipy.sparse.csgraph import connected_components

from foldkiln.classifier.card import CLASSES
from foldkiln.classifier.inputs import PUBLISHED, RunStart
from foldkiln.errors import InvalidInput
from foldkiln.signals import DATASET_FORMAT, FEATURE_VERSION
from foldkiln.structure.drift import Drift

_KEYS = ("target", "sequence", "protocol", "start_score", "run", "time_ps", "gdt_ts", "gdt_ha", "class", "ca_pm")
_LABEL = "LABEL_D_GDTTS_COARSE_CRY"
# Sequences that share most of the shorter one's words of this length are one protein.
_WORD = 8


@dataclass(frozen=True)
class Sample:
    """The runs from one start under one protocol.

    A run has the features, `time_ps` and `label`, an index into CLASSES. Where the data has them, it also has `gdt_ts`,
    and the changes from the start `gdt_ts_change` and `gdt_ha_change`.
    """

    target: str
    sequence: str
    protocol: str
    start: RunStart
    runs: list[dict[str, NDArray]]


def read_samples(path: Path) -> list[Sample]:
    with path.open("rb") as file:
        magic = file.read(4)
    try:
        samples = [_from_parquet(path)] if magic == b"PAR1" else list(_from_csv(path, magic[:2] == b"\x1f\x8b"))
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InvalidInput(f"it is neither a campaign's dataset nor DeepTrajectory's table: {error}") from error
    if not samples or not samples[0].runs:
        raise InvalidInput("it has no frames")
    return samples


def families(samples: Sequence[Sample]) -> NDArray:
    """(samples,): a number for each protein. One protein can have several names, and one name several sequences."""
    kinds = list(dict.fromkeys((sample.target, sample.sequence) for sample in samples))
    words = [{sequence[i : i + _WORD] for i in range(len(sequence) - _WORD + 1)} for _, sequence in kinds]
    same = [
        [
            name == other or 2 * len(own & theirs) > min(len(own), len(theirs))
            for (other, _), theirs in zip(kinds, words, strict=True)
        ]
        for (name, _), own in zip(kinds, words, strict=True)
    ]
    numbers = dict(zip(kinds, connected_components(np.array(same))[1], strict=True))
    return np.array([numbers[sample.target, sample.sequence] for sample in samples])


def _from_parquet(path: Path) -> Sample:
    schema = parquet.read_schema(path)
    if b"foldkiln" not in (schema.metadata or {}) or set(_KEYS) - set(schema.names):
        raise InvalidInput("it is not a dataset; a campaign with `dataset: true` writes those")
    about = json.loads(schema.metadata[b"foldkiln"])
    if about["format"] > DATASET_FORMAT or about["features"] != FEATURE_VERSION:
        raise InvalidInput(
            f"it has format {about['format']} and features of version {about['features']}, where this foldkiln has "
            f"{DATASET_FORMAT} and {FEATURE_VERSION}; run its campaign again, which repeats no stored MD"
        )
    table = parquet.read_table(path, use_threads=False)
    columns = {field.name: table[field.name].to_numpy() for field in table.schema if field.type == pyarrow.float32()}
    runs = table["run"].to_numpy()
    if np.sum(runs == 0) != 1 or runs[0]:
        raise InvalidInput("its first row, and no other, must be the start's (run 0); keep one file for each start")
    (first,) = table.slice(0, 1).to_pylist()
    start = RunStart({name: first[name] for name in columns}, len(first["sequence"]), first["start_score"])
    columns |= {f"{name}_change": columns[name] - first[name] for name in ("gdt_ts", "gdt_ha")}
    columns["label"] = _labels(compute.index_in(table["class"], pyarrow.array(CLASSES)), "class")
    ca_nm = compute.list_flatten(table["ca_pm"]).to_numpy().reshape(len(table), -1, 3) / np.float32(1000)
    split = _split(columns | {"moves_nm": ca_nm - ca_nm[0]}, runs)[1:]
    for run in split:
        run |= Drift()(run.pop("moves_nm"))
    return Sample(first["target"], first["sequence"], first["protocol"], start, split)


def _from_csv(path: Path, gzipped: bool) -> Iterator[Sample]:
    """Its features are already normalised for each target, and it has no start."""
    names = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    keys = ("TR", "RUNTYPE", "RUN")
    types = dict.fromkeys([*PUBLISHED, "TIME_PS", _LABEL], pyarrow.float32()) | dict.fromkeys(keys, names)
    options = csv.ConvertOptions(column_types=types, include_columns=list(types))
    with pyarrow.input_stream(path, "gzip" if gzipped else None) as stream:
        table = csv.open_csv(stream, convert_options=options).read_all().unify_dictionaries()
    if not len(table):
        return
    target, protocol, run = (table[key].combine_chunks() for key in keys)
    codes = [column.indices.to_numpy() for column in (target, protocol, run)]
    order = np.lexsort([table["TIME_PS"].to_numpy(), *codes[::-1]])
    columns = {ours: table[theirs].to_numpy()[order] for theirs, ours in (PUBLISHED | {"TIME_PS": "time_ps"}).items()}
    columns |= {"label": _labels(table[_LABEL], _LABEL)[order], "row": order}
    for sample in _split(columns, (codes[0].astype(int) * len(protocol.dictionary) + codes[1])[order]):
        rows = sample.pop("row")
        runs = _split(sample, codes[2][rows])
        yield Sample(target[rows[0]].as_py(), "", protocol[rows[0]].as_py(), RunStart({}, 1, np.nan), runs)


def _labels(column: pyarrow.ChunkedArray, name: str) -> NDArray:
    labels = column.to_numpy()
    if not (valid := np.isin(labels, range(len(CLASSES)))).all():
        raise InvalidInput(f"{name} in row {valid.argmin() + 1} is none of the three classes")
    return labels.astype(np.int8)


def _split(columns: dict[str, NDArray], keys: NDArray) -> list[dict[str, NDArray]]:
    """Views of the stretches in which the key stays the same."""
    edges = [0, *np.flatnonzero(np.diff(keys)) + 1, len(keys)]
    return [{name: values[a:b] for name, values in columns.items()} for a, b in pairwise(edges)]
