"""The benchmark's pools and refinement starts, with their signals and answers."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foldkiln.errors import InvalidInput
from foldkiln.featurization.pool import assess, find_target, pool_signals
from foldkiln.inference.fit import Example
from foldkiln.structure.compare import best_fit
from foldkiln.structure.match import match_residues, on_reference
from foldkiln.structure.read import read_model


class Pool(NamedTuple):
    name: str
    sequence: str
    models: list[str]
    whole: Example | None  # None for a lone refinement start
    small: list[Example]  # some of its models alone, and five of them together


def load_pools(data: Path) -> Iterator[Pool]:
    for folder in sorted(data.glob("pools/*/*")):
        yield _load(f"{folder.parent.name}/{folder.name}", folder, sorted((folder / "models").iterdir()))
    for start in sorted(data.glob("refine/*/start.pdb.gz")):
        yield _load(f"refine/{start.parent.name}", start.parent, [start])


def families(sequences: dict[str, str]) -> dict[str, str]:
    """For each name, the first whose sequence shares more than 8 hexapeptides with it: folds keep these together."""
    words = {name: {sequence[i : i + 6] for i in range(len(sequence) - 5)} for name, sequence in sequences.items()}
    family = {}
    for name in words:
        family[name] = next((family[other] for other in family if len(words[other] & words[name]) > 8), name)
    return family


def _load(name: str, folder: Path, files: list[Path]) -> Pool:
    native = read_model(path) if (path := folder / "native.pdb.gz").exists() else None
    labels = {}
    if (path := folder / "labels.tsv").exists():
        rows = csv.DictReader(path.read_text().splitlines(), delimiter="\t")
        labels = {f"{row['model']}.pdb.gz": float(row["gdt_ts"]) / 100 for row in rows}
    names, models, gdt_ts, errors_nm = [], [], [], []
    for file in files:
        try:
            model = read_model(file)
        except InvalidInput:
            continue
        names.append(file.name)
        models.append(assess(model))
        if native:
            index = match_residues(model, native)
            fit = best_fit(on_reference(model.ca, index), native.ca)
            errors_nm.append(np.full(len(model), np.nan))
            errors_nm[-1][index[index >= 0]] = fit.deviations_nm[index >= 0]
        gdt_ts.append(labels[file.name] if labels else fit.gdt_ts)

    def example(chosen) -> Example:
        members = [models[i] for i in chosen]
        signals = pool_signals(members, find_target(members))
        return Example(signals, np.array(gdt_ts)[chosen], [errors_nm[i] for i in chosen if native])

    sequence = find_target(models).sequence
    if len(models) == 1:
        return Pool(name, sequence, names, None, [example([0])])
    drawn = np.random.default_rng(0).permutation(len(models)).tolist()
    return Pool(name, sequence, names, example(list(range(len(models)))), [example(drawn[:1]), example(drawn[1:6])])
