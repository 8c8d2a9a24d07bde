"""How good rankings are, given each model's true GDT_TS."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from foldkiln.rows import Table

RANDOM = "random"
_NOT_SIGNALS = ("rank", "model", "status", "simulated_ps", "notes", "coverage")
_LOW_IS_GOOD = ("goap", "doop", "ddfire", "clashes", "rama_outliers", "rmsd_angstrom")


def signals_of(ranking: Mapping[str, Sequence[Any]], rows: Sequence[int]) -> dict[str, NDArray]:
    """A ranking's score and parts for some of its rows, signed so that high is good."""
    return {
        name: np.array(values, float)[rows] * (-1 if name in _LOW_IS_GOOD else 1)
        for name, values in ranking.items()
        if name not in _NOT_SIGNALS
    }


def per_target(targets: Mapping[str, tuple[NDArray, Mapping[str, NDArray]]]) -> Table:
    """A row for each target and signal, from each target's true GDT_TS and signals.

    A signal picks among the models that have it, and tied picks are averaged. Loss is from the best of all models.
    """
    rows = []
    for target, (truth, signals) in targets.items():
        for signal, values in {**signals, RANDOM: np.zeros(len(truth))}.items():
            if not (known := ~np.isnan(values)).any():
                continue
            picks = truth[values == values[known].max()]
            varied = np.ptp(values[known]) > 0 and np.ptp(truth[known]) > 0
            rows.append(
                {
                    "target": target,
                    "signal": signal,
                    "models": int(known.sum()),
                    "loss": truth.max() - picks.mean(),
                    "exact_best": np.mean(picks == truth.max()),
                    "pearson": stats.pearsonr(values[known], truth[known])[0] if varied else np.nan,
                    "spearman": stats.spearmanr(values[known], truth[known])[0] if varied else np.nan,
                }
            )
    return Table.of(rows)


def summary(table: Table, against: str = "score") -> Table:
    """A row for each signal: means over targets with standard errors, and a Wilcoxon test of its losses."""
    columns = {name: np.array(values) for name, values in table.items()}
    reference = columns["signal"] == against
    reference_loss = dict(zip(columns["target"][reference], columns["loss"][reference], strict=True))
    rows = []
    for signal in dict.fromkeys(table["signal"]):
        own = {name: values[columns["signal"] == signal] for name, values in columns.items()}
        row = {"signal": signal, "targets": len(own["loss"]), "exact_best": own["exact_best"].sum()}
        for measure in ("loss", "pearson", "spearman"):
            row[measure], row[f"{measure}_se"] = mean_and_error(own[measure])
        gaps = [
            loss - reference_loss.get(target, loss) for target, loss in zip(own["target"], own["loss"], strict=True)
        ]
        row["wilcoxon_p"] = stats.wilcoxon(np.round(gaps, 6)).pvalue if np.round(gaps, 6).any() else np.nan
        rows.append(row)
    return Table.of(rows)


def mean_and_error(values: Sequence[float] | NDArray) -> tuple[float, float]:
    """The mean and its standard error, over the values that are not NaN."""
    known = np.array(values, float)[~np.isnan(values)]
    return known.mean() if len(known) else np.nan, stats.sem(known) if len(known) > 1 else np.nan
