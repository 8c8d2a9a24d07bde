"""Evaluate the folders that `rank` and `campaign` write."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from foldkiln.errors import InvalidInput
from foldkiln.evaluation.ranking import RANDOM, per_target, signals_of, summary
from foldkiln.files import write_whole
from foldkiln.inputs import PathLike
from foldkiln.labels import read_labels
from foldkiln.report import plots
from foldkiln.report.page import Section, render
from foldkiln.rows import Table, to_tsv
from foldkiln.v1.common_pb2 import Model
from foldkiln.v1.featurization_pb2 import CompareRequest, Sources

if TYPE_CHECKING:
    from foldkiln.session import Session


def evaluate_rankings(
    kiln: "Session",
    results: Sequence[Path],
    natives: Sequence[Path],
    labels: Sequence[Path],
    output: PathLike | None,
) -> Table:
    files = [file for path in results for file in _rankings(path)]
    if (natives and labels) or len(natives or labels or files) != len(files):
        raise InvalidInput(
            f"there are {len(files)} rankings; give that many natives or that many label tables, in order"
        )
    targets = {}
    for number, file in enumerate(files):
        ranking = Table.read(file)
        if natives:
            truth = _measured(kiln, file, natives[number])
        elif labels or file.with_name("labels.tsv").exists():
            truth = read_labels(labels[number] if labels else file.with_name("labels.tsv"), ranking["model"])
        else:
            raise InvalidInput(f"{file}: no labels.tsv lies beside it; give --native or --labels")
        rows = [row for row, name in enumerate(ranking["model"]) if name in truth]
        targets[str(file.parent)] = (
            np.array([truth[ranking["model"][row]] for row in rows]),
            signals_of(ranking, rows),
        )
    by_target = per_target(targets)
    by_signal = summary(by_target)
    if output is not None:
        texts = {"per_target.tsv": to_tsv(by_target), "per_signal.tsv": to_tsv(by_signal)}
        for name, text in (texts | {"report.html": _report(targets, by_target, by_signal)}).items():
            # A ranking's own report is not this one's to replace.
            taken = name == "report.html" and any(Path(output, own).exists() for own in ("ranking.tsv", "summary.tsv"))
            write_whole(Path(output, "evaluation.html" if taken else name), [text.encode()])
    return by_signal


def _report(targets: Mapping[str, tuple[NDArray, Mapping[str, NDArray]]], by_target: Table, by_signal: Table) -> str:
    losses = dict(zip(by_signal["signal"], by_signal["loss"], strict=True))
    verdict = (
        f"Over {len(targets)} targets, the pick lies {losses.get('score', np.nan):.3f} GDT_TS below the best model, "
        f"and a random pick {losses[RANDOM]:.3f}. Each _se is a standard error over targets, and wilcoxon_p compares "
        "a signal's losses with the score's."
    )
    pairs = np.hstack([[signals["score"], truth] for truth, signals in targets.values()])
    figures = [
        plots.bars("GDT_TS lost by the pick", losses),
        plots.dots("Scores against the truth", {"models": tuple(pairs)}, "score", "GDT_TS"),
    ]
    sections = [Section("Each signal", [verdict], by_signal, figures), Section("Each target", table=by_target)]
    return render("Evaluation of rankings", sections)


def _rankings(path: Path) -> list[Path]:
    if not (files := [path] if path.is_file() and path.name == "ranking.tsv" else sorted(path.rglob("ranking.tsv"))):
        raise InvalidInput(f"{path}: it holds no ranking.tsv")
    return files


def _measured(kiln: "Session", ranking: Path, native: Path) -> dict[str, float]:
    """The ranked models are still in the store, under the digests that the run recorded."""
    if not (record := ranking.with_name("run.json")).exists():
        raise InvalidInput(f"{ranking}: --native needs the run.json that `rank` wrote beside it; give --labels instead")
    models = [Model(**fields) for fields in json.loads(record.read_bytes())["ranked"]]
    request = CompareRequest(sources=Sources(models=models), native=kiln.model(native))
    table = Table.from_rows(kiln.client.featurization.Compare(request))
    return dict(zip(table["model"], table["gdt_ts"], strict=True))
