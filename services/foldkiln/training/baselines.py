"""Classifiers that see one frame at a time. The first three have DeepTrajectory's settings."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from foldkiln.classifier.card import CLASSES

# This one is given the potentials alone.
SINGLE_POTENTIAL = "best single potential"


def _low_is_improved(energies: NDArray, labels: NDArray) -> NDArray:
    improved = labels == labels.min()
    return np.array([average_precision_score(improved, -column) for column in energies.T])


BASELINES: dict[str, Callable[[], list[Any]]] = {
    "random forest": lambda: [RandomForestClassifier(500, min_samples_split=31, random_state=0)],
    "nearest neighbours": lambda: [KNeighborsClassifier(5)],
    "logistic regression": lambda: [OneVsRestClassifier(LogisticRegression(max_iter=1000))],
    "gradient boosting": lambda: [HistGradientBoostingClassifier(max_depth=3, early_stopping=False, random_state=0)],
    SINGLE_POTENTIAL: lambda: [SelectKBest(_low_is_improved, k=1), LogisticRegression()],
}


def baseline_probabilities(name: str, inputs: NDArray, labels: NDArray, unseen: NDArray) -> NDArray:
    """(len(unseen), 3)"""
    steps = BASELINES[name]() if np.ptp(labels) and len(labels) >= 5 else [DummyClassifier()]
    model = make_pipeline(StandardScaler(), *steps).fit(inputs, labels)
    probabilities = np.zeros((len(unseen), len(CLASSES)), np.float32)
    probabilities[:, model.classes_] = model.predict_proba(unseen)
    return probabilities
