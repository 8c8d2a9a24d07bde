"""The ranker: a few linear models from signals to expected GDT_TS and to per-residue error.

A model's score is its coverage times the logistic of three terms: the level of the pool's best models, its own
distance from them in the static signals, and how it bore heat next to the other heated models.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from foldkiln.inference.heat import Columns, heat_terms
from foldkiln.signals import SELF_GDT, PoolSignals, prior, standardised

SHIPPED = Path(__file__).with_name("ranker.json")
# Set, not fitted: too few of the benchmark's pools carry pLDDT.
_PLDDT_WEIGHT = 0.5
_ERROR_FLOOR_NM = 0.02


@dataclass(frozen=True)
class Linear:
    weights: dict[str, float]
    intercept: float = 0.0

    def __call__(self, terms: Mapping[str, NDArray]) -> NDArray:
        return self.intercept + np.sum([weight * terms[name] for name, weight in self.weights.items()], axis=0)


@dataclass(frozen=True)
class Ranker:
    level: Linear
    static: Linear
    heat: Linear
    error: Linear
    plddt_error: Linear

    @classmethod
    @cache
    def shipped(cls) -> Self:
        return cls(**{name: Linear(**fields) for name, fields in json.loads(SHIPPED.read_text()).items()})

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"

    def static_logits(self, pool: PoolSignals) -> NDArray:
        return (
            self.level(level_terms(pool)) + self.static.intercept + np.sum([*self.static_shares(pool).values()], axis=0)
        )

    def static_shares(self, pool: PoolSignals) -> Columns:
        """What each signal adds to a model's logit, next to the pool's best models."""
        terms, confidence = static_terms(pool), _plddt_logits(pool.models)
        if (known := ~np.isnan(confidence)).any():
            confidence -= np.average(confidence[known], weights=pool.models["weight"][known] + 1e-9)
        shares = {name: weight * terms[name] for name, weight in self.static.weights.items()}
        return shares | {"plddt": _PLDDT_WEIGHT * np.nan_to_num(confidence)}

    def logits(self, pool: PoolSignals, heatings: Mapping[int, Columns]) -> NDArray:
        """Static logits, with the heated models reordered among themselves, and their copies with them.

        The models that reached a length keep their mean, so heating does not shift them against the others.
        """
        static = self.static_logits(pool)
        shifts = np.zeros(len(static))
        for time_ps in sorted({frames["time_ps"][-1] for frames in heatings.values()}):
            group = [model for model, frames in heatings.items() if frames["time_ps"][-1] >= time_ps]
            if len(group) > 1:
                shifts[group] = shifts[group].mean() + self.heat(heat_terms(static, heatings, group, time_ps))
        families = pool.models["original"]
        for model in heatings:
            shifts[[copy for copy in np.flatnonzero(families == families[model]) if copy not in heatings]] = shifts[
                model
            ]
        return static + shifts

    def errors_nm(self, residues: Columns, model_logit: float) -> NDArray:
        """A model's expected Cα errors, from its residues' signals and its own static logit."""
        logs = self.error(error_terms(residues, model_logit))
        if not np.isnan(residues["plddt"]).any():
            logs = self.plddt_error(plddt_error_terms(residues, logs))
        return np.clip(np.exp(logs), _ERROR_FLOOR_NM, 3.0)


def to_score(pool: PoolSignals, logits: NDArray) -> NDArray:
    return pool.models["coverage"] * expit(logits)


def level_terms(pool: PoolSignals) -> Columns:
    """What the pool's best models are like, as one row."""
    signals, weight = pool.models, pool.models["weight"]
    own = weight @ weight
    return {
        "prior": weight @ prior(signals),
        # With each reference's agreement with itself taken out, so that it is 0 for a pool of one.
        "agreement": weight @ signals["consensus"] - SELF_GDT * own - 0.6 * (1 - own),
        "plddt": weight @ np.nan_to_num(_plddt_logits(signals)),
        "log_length": np.log(weight @ signals["counted"] / 100),
    }


def static_terms(pool: PoolSignals) -> Columns:
    """Each model's distance from the pool's best models, signed so that up is good."""
    signals = pool.models
    terms = {
        **standardised(signals),
        "torsion": signals["torsion"],
        "clashes": -np.log1p(100 * signals["clashes"] / signals["counted"]),
        "rama_outliers": -np.log1p(100 * signals["rama_outliers"] / signals["counted"]),
        "consensus": logit(np.clip(signals["consensus"], 0.02, 0.98)),
    }
    return {name: values - signals["weight"] @ values for name, values in terms.items()}


def error_terms(residues: Columns, model_logit: float) -> Columns:
    def smooth(values: NDArray, width: float = 2.0) -> NDArray:
        return gaussian_filter1d(values.astype(float), width)

    def relative(values: NDArray) -> NDArray:
        return values - values.mean()

    ends = np.flatnonzero(np.append(True, residues["linked"] == 0))
    places = np.arange(len(residues["linked"]))
    after = np.searchsorted(ends, places, side="right")
    from_end = np.minimum(places - ends[after - 1], ends[after] - 1 - places)
    compared = ~np.isnan(residues["log_deviation"])
    own = {
        "model": np.full(len(places), model_logit),
        "prior": relative(smooth(prior(residues))),
        "contact": relative(smooth(residues["contact"])),
        "torsion": relative(smooth(residues["torsion"])),
        "neighbours": relative(smooth(residues["neighbours"], 1.0)) / 10,
        "end": np.exp(-from_end / 2),
    }
    # Where the pool has a say, the model's own signals matter less.
    return {
        **own,
        **{f"{name}_in_pool": values * compared for name, values in own.items()},
        "in_pool": compared.astype(float),
        "deviation": np.nan_to_num(residues["log_deviation"]),
        "tail": 1 - residues["ordered"],
    }


def plddt_error_terms(residues: Columns, own_log_error: NDArray) -> Columns:
    return {"own": own_log_error, "plddt": _plddt_logits(residues)}


def _plddt_logits(signals: Columns) -> NDArray:
    return logit(np.clip(signals["plddt"], 0.2, 0.98))
