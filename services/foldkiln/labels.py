"""Read tables of known GDT_TS, as spreadsheets and editors save them."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from foldkiln.errors import InvalidInput, about
from foldkiln.inputs import existing, stem

_MISSING = ("", "na", "n/a", "#n/a", "nan", "-", "null", "none")


def read_labels(path: Path, models: Iterable[str]) -> dict[str, float]:
    """GDT_TS from 0 to 1 for those of the models that the table has. It may name them without their suffixes."""
    with about(path):
        table = _parse(existing(path).read_text(encoding="utf-8-sig", errors="replace"))
        stems = {stem(name): value for name, value in table.items()}
        found = {name: table.get(name, stems.get(stem(name))) for name in models}
        if not (labels := {name: value for name, value in found.items() if value is not None}):
            raise InvalidInput(f"it names none of the models, such as {next(iter(found))!r}")
    scale = 100 if max(labels.values()) > 1 else 1
    return {name: value / scale for name, value in labels.items()}


def _parse(text: str) -> dict[str, float]:
    header, rows = _split(text)
    model_column, value_column = header.index("model"), header.index("gdtts")
    values: dict[str, float] = {}
    for line, row in rows:
        name, cell = (row[column].strip() if column < len(row) else "" for column in (model_column, value_column))
        if not name or cell.lower() in _MISSING or _header_name(cell) == "gdtts":
            continue
        if any(row[len(header) :]):
            raise InvalidInput(f"line {line} has more cells than the header; is a decimal comma unquoted?")
        try:
            value = float(cell.replace(",", ".").removesuffix("%"))
        except ValueError:
            raise InvalidInput(f"line {line}: gdt_ts is {cell!r}, which is not a number") from None
        if not 0 <= value <= 100:
            raise InvalidInput(f"line {line}: gdt_ts is {cell}, outside 0-1 and 0-100")
        if values.setdefault(name.removeprefix("'"), value) != value:
            raise InvalidInput(f"line {line}: {name} already has another gdt_ts")
    return values


def _split(text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header's names, and the numbered rows below it."""
    for delimiter in "\t;,| ":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                if {"model", "gdtts"} <= set(names := [_header_name(cell) for cell in row]):
                    if names.count("gdtts") > 1:
                        raise InvalidInput("it has two gdt_ts columns")
                    return names, [(reader.line_num, row) for row in reader]
        except csv.Error:
            continue
    raise InvalidInput("no header names the columns model and gdt_ts; save the table as UTF-8 TSV or CSV")


def _header_name(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())
