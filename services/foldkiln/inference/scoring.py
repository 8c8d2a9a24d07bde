"""A pool's scores with their parts, and which models are worth heating."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from foldkiln.inference.heat import paper_parts
from foldkiln.inference.ranker import Columns, Ranker, to_score
from foldkiln.signals import PoolSignals

_STATIC_PARTS = (
    "consensus",
    "contact",
    "orientation",
    "torsion",
    "goap",
    "doop",
    "ddfire",
    "clashes",
    "rama_outliers",
    "plddt",
    "coverage",
    "interface",
)
EVEN_WEIGHTS = {"rmsd": 1.0, "dssp": 1.0, "contacts": 1.0}


def score_table(
    ranker: Ranker,
    pool: PoolSignals,
    heatings: Mapping[int, Columns],
    paper_weights: Mapping[str, float] | None = None,
) -> Columns:
    """`score`, then its parts. With `paper_weights`, the paper's score is the score."""
    count = len(pool.models["coverage"])
    static = to_score(pool, ranker.static_logits(pool))
    table = {"score": static, "static_score": static}
    if heatings or paper_weights:
        weights = paper_weights or EVEN_WEIGHTS
        table |= {
            name: np.full(count, np.nan)
            for name in ("paper_score", "rmsd_angstrom", "dssp_retained", "contacts_retained")
        }
        for model, frames in heatings.items():
            parts = paper_parts(frames)
            table["paper_score"][model] = sum(weights[name] * parts[name] for name in parts) / sum(weights.values())
            table["rmsd_angstrom"][model] = frames["start_rmsd_angstrom"][-1]
            table["dssp_retained"][model], table["contacts_retained"][model] = (
                parts["dssp"],
                parts["contacts"],
            )
        if paper_weights:
            table["score"] = pool.models["coverage"] * table["paper_score"]
        else:
            table["score"] = to_score(pool, ranker.logits(pool, heatings))
    return table | {name: pool.models[name] for name in _STATIC_PARTS if name in pool.models}


def term_table(ranker: Ranker, pool: PoolSignals, heatings: Mapping[int, Columns]) -> Columns:
    """What sets the models' scores apart, in logits. Coverage scales a score, so its term is only roughly one."""
    heat = {"heat": ranker.logits(pool, heatings) - ranker.static_logits(pool)} if heatings else {}
    return ranker.static_shares(pool) | heat | {"coverage": 2 * np.log(pool.models["coverage"])}


def contenders(pool: PoolSignals, scores: NDArray) -> list[int]:
    """The models from best to worst, with one of each set of copies."""
    order = np.argsort(-np.nan_to_num(scores), kind="stable")
    return order[np.sort(np.unique(pool.models["original"][order], return_index=True)[1])].tolist()
