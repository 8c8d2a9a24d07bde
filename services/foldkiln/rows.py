"""Tables as they travel in messages, and as TSV."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

from foldkiln.files import written_whole
from foldkiln.v1.common_pb2 import Column, Rows

_FORMULA = re.compile(r"[=+@]|-(?!\d+[A-Z]?$)")
_TEXT_COLUMNS = {
    *("model", "status", "notes", "class", "chain", "residue", "target", "best_model", "signal", "operation"),
    *("state", "classifier", "frames", "protocols"),
}


def to_rows(names: Sequence[str], columns: Mapping[str, Any]) -> Rows:
    """From NumPy arrays."""
    return Rows(names=names, columns=[Column(name=name, values=values.tolist()) for name, values in columns.items()])


def to_tsv(columns: Mapping[str, Iterable[Any]], header: bool = True) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    if header:
        writer.writerow(columns)
    writer.writerows(map(_cell, row) for row in zip(*columns.values(), strict=True))
    return text.getvalue()


def _cell(value: Any) -> str:
    if isinstance(value, str):
        # A spreadsheet would run such a cell as a formula; a negative residue number is harmless.
        return f"'{value}" if _FORMULA.match(value) else value
    return cell_text(value)


def cell_text(number: float | None) -> str:
    return "" if number is None or math.isnan(number) else f"{round(float(number), 4) + 0:.10g}"


class Table(dict[str, list[Any]]):
    """Columns by name."""

    @classmethod
    def from_rows(cls, parts: Iterable[Rows]) -> Self:
        """One table from its parts, with the rows' names under `model`."""
        table = cls()
        for part in parts:
            table.setdefault("model", []).extend(part.names)
            for column in part.columns:
                table.setdefault(column.name, []).extend(column.values)
        return table

    @classmethod
    def of(cls, rows: Iterable[Mapping[str, Any]]) -> Self:
        """From rows that all have the same keys."""
        table = cls()
        for row in rows:
            for name, value in row.items():
                table.setdefault(name, []).append(value)
        return table

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(path.read_text(encoding="utf-8-sig"))

    @classmethod
    def parse(cls, text: str) -> Self:
        """TSV that foldkiln wrote. Blank numbers are NaN."""
        header, *rows = csv.reader(io.StringIO(text), delimiter="\t")
        return cls({name: _parsed(name, [row[i] for row in rows]) for i, name in enumerate(header)})

    def rows(self) -> list[dict[str, Any]]:
        return [dict(zip(self, row, strict=True)) for row in zip(*self.values(), strict=True)]

    def numbers(self) -> dict[str, Any]:
        """The columns of numbers, as NumPy arrays."""
        import numpy as np

        return {name: np.array(values, float) for name, values in self.items() if name not in _TEXT_COLUMNS}

    def to_pandas(self) -> Any:
        """A data frame; needs pandas."""
        return self.to_arrow().to_pandas()

    def to_arrow(self) -> Any:
        import pyarrow

        return pyarrow.table(dict(self))


def _parsed(name: str, cells: list[str]) -> list[Any]:
    if name in _TEXT_COLUMNS:
        return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell[1:]) else cell for cell in cells]
    return [float(cell or "nan") for cell in cells]


def write_parquet(path: Path, parts: Iterable[Rows]) -> None:
    """Write a stream of rows, a few thousand at a time. The file appears whole or not at all."""
    from pyarrow.parquet import ParquetWriter

    stream = iter(parts)
    batches = (Table.from_rows(group).to_arrow() for group in iter(lambda: list(islice(stream, 200)), []))
    first = next(batches)
    with written_whole(path) as partial, ParquetWriter(partial, first.schema, compression="zstd") as writer:
        for batch in chain([first], batches):
            writer.write_table(batch)
