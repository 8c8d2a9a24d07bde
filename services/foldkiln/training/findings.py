"""A cross-validation's tables, and its report with DeepTrajectory's analyses."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from sklearn.metrics import precision_recall_curve

from foldkiln.classifier.card import CLASSES
from foldkiln.report import plots
from foldkiln.report.page import Section, render
from foldkiln.rows import Table, to_tsv
from foldkiln.training.dataset import Sample
from foldkiln.training.frames import joined
from foldkiln.training.metrics import class_figures
from foldkiln.training.validation import GRU, Arrays, Validation

_SHARES = ("base_rate", "precision", "recall", "f1", "average_precision")


def findings(samples: Sequence[Sample], validation: Validation) -> dict[str, str]:
    """Files' texts, by name."""
    labels, folds, own = validation.frames.labels, validation.folds, validation.classifiers[GRU]
    lengths = [sum(len(run["label"]) for run in sample.runs) for sample in samples]
    free = np.repeat([sample.protocol == "no_rst" for sample in samples], lengths)
    subsets = {"all": np.ones(len(labels), bool)} | ({"no_rst": free} if free.any() else {})
    summary = Table.of(_summary(validation, validation.classifiers, subsets))
    per_fold = Table.of(
        {"classifier": name, "fold": fold + 1, "class": kind, **figures}
        for name, arrays in validation.classifiers.items()
        for fold in range(folds.max() + 1)
        for kind, figures in _figures(labels, arrays, folds == fold).items()
    )
    targets = np.repeat([sample.target for sample in samples], lengths)
    tables = {
        "summary.tsv": summary,
        "per_fold.tsv": per_fold,
        "folds.tsv": Table.of(
            {"target": name, "fold": fold + 1} for name, fold in sorted(set(zip(targets, folds.tolist(), strict=True)))
        ),
    }
    overall = _figures(labels, own, subsets["all"])["improved"]
    verdict = (
        f"{len(labels)} frames of {len(set(validation.frames.family))} proteins in {folds.max() + 1} folds, of which "
        f"{overall['base_rate']:.0%} are improved. The GRU finds those with an average precision of "
        f"{overall['average_precision']:.2f}. Figures pool the held-out frames; each _sd is the spread over folds."
    )
    sections = [
        Section("Classifiers, out of fold", [verdict], summary, [_curves(labels, validation.classifiers)]),
        Section("How classes follow one another", figures=_dynamics(validation)),
        Section("What the GRU says", figures=_calls(labels, own, joined(samples, "gdt_ts_change"))),
        Section("One held-out run", [f"From {targets[validation.trace['rows'][0]]}."], figures=_trace(validation)),
    ]
    if validation.ablations:
        variants = {GRU: own, **validation.ablations}
        table = tables["ablations.tsv"] = Table.of(_summary(validation, variants, {"all": subsets["all"]}))
        precisions = {name: _figures(labels, arrays, subsets["all"])["improved"] for name, arrays in variants.items()}
        bars = {name: figures["average_precision"] for name, figures in precisions.items()}
        sections.append(Section("Ablations", [], table, [plots.bars("Average precision for improved frames", bars)]))
    sections.append(Section("Each fold", ["The called_ columns count what a class's frames were called."], per_fold))
    return {name: to_tsv(table) for name, table in tables.items()} | {
        "report.html": render("Snapshot classifiers", sections)
    }


def _figures(labels: NDArray, arrays: Arrays, chosen: NDArray) -> dict[str, dict[str, float]]:
    return class_figures(labels[chosen], arrays["probabilities"][chosen], arrays["called"][chosen])


def _summary(
    validation: Validation, classifiers: Mapping[str, Arrays], subsets: Mapping[str, NDArray]
) -> Iterator[dict[str, Any]]:
    labels, folds = validation.frames.labels, validation.folds
    for subset, chosen in subsets.items():
        for name, arrays in classifiers.items():
            by_fold = [_figures(labels, arrays, chosen & (folds == fold)) for fold in np.unique(folds[chosen])]
            for kind, pooled in _figures(labels, arrays, chosen).items():
                row: dict[str, Any] = {"classifier": name, "frames": subset, "class": kind}
                for share in _SHARES:
                    known = [value for fold in by_fold if not np.isnan(value := fold[kind][share])]
                    row |= {share: pooled[share], f"{share}_sd": np.std(known, ddof=1) if len(known) > 1 else np.nan}
                yield row


def _curves(labels: NDArray, classifiers: Mapping[str, Arrays]) -> str:
    curves = {}
    for name, arrays in classifiers.items() if (labels == 0).any() else ():
        precision, recall, _ = precision_recall_curve(labels == 0, arrays["probabilities"][:, 0])
        curves[name] = recall[:-1], precision[:-1]
    return plots.lines("Improved frames", curves, "recall", "precision")


def _dynamics(validation: Validation) -> list[str]:
    labels, size = validation.frames.labels.astype(int), len(CLASSES)
    begins = np.isin(np.arange(len(labels)), validation.frames.runs[:, 0])
    counts = np.bincount((size * labels[:-1] + labels[1:])[~begins[1:]], minlength=size**2).reshape(size, size)
    transitions = {
        f"{before} → {after}": counts[i, j] / max(counts[i].sum(), 1)
        for i, before in enumerate(CLASSES)
        for j, after in enumerate(CLASSES)
    }
    starts = np.flatnonzero(begins | (labels != np.roll(labels, 1)))
    lengths = np.diff(starts, append=len(labels))
    segments = {name: _cumulative(np.log10(lengths[labels[starts] == kind])) for kind, name in enumerate(CLASSES)}
    return [
        plots.bars("Transition probabilities", transitions),
        plots.lines("Segment lengths", segments, "log₁₀ of the frames in a row", "cumulative share"),
    ]


def _calls(labels: NDArray, own: Arrays, gdt_ts_change: NDArray) -> list[str]:
    real, called, p_improved = labels == 0, own["called"] == 0, own["probabilities"][:, 0]
    outcomes = {"true positives": real & called, "false positives": ~real & called, "false negatives": real & ~called}
    changes = {name: _cumulative(gdt_ts_change[chosen]) for name, chosen in outcomes.items()}
    edges = np.linspace(0, 1, 21)
    densities = {
        f"truly {name}": (edges[1:] - 0.025, np.histogram(p_improved[labels == kind], edges, density=True)[0])
        for kind, name in enumerate(CLASSES)
        if (labels == kind).any()
    }
    tenths = np.array_split(np.argsort(p_improved), min(10, len(labels)))
    calibration = {"GRU": ([p_improved[part].mean() for part in tenths], [real[part].mean() for part in tenths])}
    return [
        plots.lines("ΔGDT_TS of the calls of improved", changes, "ΔGDT_TS", "cumulative share"),
        plots.lines("Probability densities", densities, "probability of improved", "density"),
        plots.lines(
            "Calibration", calibration | {"ideal": ([0, 1], [0, 1])}, "probability of improved", "share improved"
        ),
    ]


def _trace(validation: Validation) -> list[str]:
    rows, hidden = validation.trace["rows"], validation.trace["hidden"]
    if len(rows) < 4 or hidden.shape[1] < 2:
        return []
    points = TSNE(perplexity=min(30, len(rows) / 3), random_state=0).fit_transform(hidden)
    colourings = {
        "time": (np.arange(len(rows)) * 3 // len(rows), ("early", "middle", "late")),
        "true class": (validation.frames.labels[rows], CLASSES),
        "called class": (validation.classifiers[GRU]["called"][rows], CLASSES),
    }
    return [
        plots.dots(
            f"t-SNE of the last layer, by {title}",
            {name: tuple(points[kinds == kind].T) for kind, name in enumerate(names)},
            "t-SNE 1",
            "t-SNE 2",
        )
        for title, (kinds, names) in colourings.items()
    ]


def _cumulative(values: NDArray) -> tuple[NDArray, NDArray]:
    return np.sort(values), np.arange(1, len(values) + 1) / max(len(values), 1)
