"""The commands that print a table."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Argument, Option

from foldkiln.cli import options
from foldkiln.cli.options import session
from foldkiln.errors import InvalidInput

if TYPE_CHECKING:
    from foldkiln.v1.common_pb2 import Rows

Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Models, folders, archives or trajectories.")]


def compare(
    inputs: Inputs,
    native: Annotated[Path, Option(metavar="FILE", help="The true structure.")],
    topology: options.Topology = None,
    jobs: options.Jobs = None,
    server: options.Server = None,
) -> None:
    """Give GDT_TS, GDT_HA, TM-score, lDDT and RMSD to a native."""
    with _clean_stdout() as stdout, session(server, jobs) as kiln:
        _print(kiln.stream_comparison(inputs, native, topology), stdout)


def features(
    inputs: Inputs,
    topology: options.Topology = None,
    start: Annotated[
        Path | None, Option(metavar="MODEL", help="Measure change from it. Default: the topology.")
    ] = None,
    only: Annotated[
        str, Option(metavar="NAMES", help="Features, or the sets default, classifier, deeptrajectory and all.")
    ] = "default",
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write Parquet, not TSV.")] = None,
    jobs: options.Jobs = None,
    server: options.Server = None,
) -> None:
    """Give the features of models or frames."""
    if output and output.suffix.lower() != ".parquet":
        raise InvalidInput(f"{output}: -o writes Parquet, so name a .parquet file; for TSV, redirect stdout")
    with _clean_stdout() as stdout, session(server, jobs) as kiln:
        parts = kiln.stream_features(inputs, topology, start, only.replace(",", " ").split())
        if output:
            from foldkiln.rows import write_parquet

            write_parquet(output, parts)
        else:
            _print(parts, stdout)


def evaluate(
    results: Annotated[
        list[Path], Argument(metavar="RESULTS...", help="Folders that rank or campaign wrote, or datasets.")
    ],
    native: Annotated[list[Path] | None, Option(metavar="FILE", help="One for each ranking, in order.")] = None,
    labels: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Or a table of model and gdt_ts for each.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Also write every figure, and a report.")
    ] = None,
    preset: options.Preset = None,
    ablations: Annotated[bool, Option(help="With datasets and -o: also fit the paper's ablations.")] = True,
    overrides: options.Overrides = None,
    jobs: options.Jobs = None,
    server: options.Server = None,
) -> None:
    """Measure rankings against natives or labels, or cross-validate a classifier on datasets."""
    from foldkiln.rows import to_tsv

    of_rankings = (
        native or labels or any(path.name == "ranking.tsv" or any(path.rglob("ranking.tsv")) for path in results)
    )
    of_datasets = all(path.is_file() or any(path.rglob("*.parquet")) for path in results)
    settings = {"preset": preset, **options.parsed(overrides)}
    with session(server, jobs) as kiln:
        if of_datasets and not of_rankings:
            table = kiln.evaluate_classifier(results, output=output, ablations=ablations, **settings)
        elif preset or overrides:
            raise InvalidInput("--preset and --set are for datasets; to evaluate those, name their Parquet files")
        else:
            table = kiln.evaluate(results, natives=native or (), labels=labels or (), output=output)
    print(to_tsv(table), end="")


def _print(parts: Iterable["Rows"], stdout: TextIO) -> None:
    from foldkiln.rows import Table, to_tsv

    for number, part in enumerate(parts):
        stdout.write(to_tsv(Table.from_rows([part]), header=not number))


@contextmanager
def _clean_stdout() -> Iterator[TextIO]:
    """The real stdout. Meanwhile MDTraj's C readers, which chat on descriptor 1, are sent to stderr."""
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as real:
        os.dup2(sys.stderr.fileno(), 1)
        yield real
