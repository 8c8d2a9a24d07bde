"""How well frames were classified."""

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score

from foldkiln.classifier.card import CLASSES


def class_figures(labels: NDArray, probabilities: NDArray, called: NDArray) -> dict[str, dict[str, float]]:
    """For each class, with `called_*` counting what its frames were called. A share of nothing is NaN."""
    size = len(CLASSES)
    confusion = np.bincount(size * labels.astype(int) + called, minlength=size**2).reshape(size, size)
    figures = {}
    for kind, name in enumerate(CLASSES):
        hits, real, claimed = (int(n) for n in (confusion[kind, kind], confusion[kind].sum(), confusion[:, kind].sum()))
        figures[name] = {
            "base_rate": real / len(labels),
            "precision": hits / (claimed or np.nan),
            "recall": hits / (real or np.nan),
            "f1": 2 * hits / (real + claimed or np.nan),
            "average_precision": float(average_precision_score(labels == kind, probabilities[:, kind]))
            if real
            else np.nan,
            **{f"called_{other}": int(count) for other, count in zip(CLASSES, confusion[kind], strict=True)},
        }
    return figures
