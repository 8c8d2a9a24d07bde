"""From a run's features to a network's inputs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldkiln.errors import InvalidInput
from foldkiln.structure import drift

Columns = Mapping[str, NDArray]

POTENTIALS = ("ddfire", "dfire", "dope", "dope_hr", "doop", "rw", "rwplus", "goap", "goap_ag")
DISTANCES = ("start_rmsd_angstrom", "start_gdt_ts")
# DeepTrajectory's 19, by the columns of its published table.
PUBLISHED = {
    "N_DDFIRESUM": "ddfire",
    **{f"N_DDFIRETERM{term}": f"ddfire_{term}" for term in range(1, 5)},
    **{f"N_{name.upper()}": name for name in ("dope", "dope_hr", "doop", "goap")},
    **{f"N_{name.upper()}": name for name in ("bond", "angle", "dihedral", "improper", "molpdf")},
    "N_CALRW": "rw",
    "N_CALRWPLUS": "rwplus",
    "N_GOAPAG": "goap_ag",
    "N_RMSD_SM": "start_rmsd_angstrom",
    "N_GDTTS_SM": "start_gdt_ts",
}
_STABILITY = ("dssp_retained", "contacts_retained")
_SIGNALS = ("contact", "orientation", "torsion")
# The other features are sums over the protein.
_PER_RESIDUE = (*_SIGNALS, *DISTANCES, *_STABILITY, *drift.NAMES)

# An input is a view and a feature.
GROUPS = {
    "running": [f"running:{name}" for name in (*POTENTIALS, *_SIGNALS)],
    "reference": [f"reference:{name}" for name in _SIGNALS],
    "level": [f"level:{name}" for name in _SIGNALS],
    "potentials": [f"{view}:{name}" for view in ("level", "reference") for name in POTENTIALS],
    "distance": [f"{view}:{name}" for view in ("level", "running") for name in DISTANCES],
    "stability": [f"{view}:{name}" for view in ("level", "running") for name in _STABILITY],
    "mean": [f"level:{name}" for name in drift.NAMES],
    "quality": ["start:score"],
    "paper": [f"target:{name}" for name in PUBLISHED.values()],
}
_VIEWS = ("running", "reference", "level", "target")


class RunStart(NamedTuple):
    features: Mapping[str, float]
    residues: int
    score: float


def expand(groups: str) -> list[str]:
    """Groups and single inputs, separated by commas."""
    names = [name for given in groups.replace(",", " ").split() for name in GROUPS.get(given, [given])]
    if not names or any(name != "start:score" and name.partition(":")[0] not in _VIEWS for name in names):
        raise InvalidInput(f"inputs: choose from {', '.join(GROUPS)}, or give VIEW:FEATURE, not {groups!r}")
    return list(dict.fromkeys(names))


def is_causal(names: Sequence[str]) -> bool:
    """Whether no input depends on a later frame."""
    return not any(name.startswith("target:") for name in names)


def target_scales(names: Sequence[str], runs: Sequence[Columns]) -> dict[str, tuple[float, float]]:
    """The mean and spread, over all of a target's frames, of the features that are normalised by them."""
    features = (name.partition(":")[2] for name in names if name.startswith("target:"))
    joined = ((feature, np.concatenate([_column(run, feature) for run in runs])) for feature in features)
    return {feature: (values.mean(), values.std() or 1.0) for feature, values in joined}


class Inputs:
    """Turns one run's frames into inputs, a stretch at a time."""

    def __init__(self, names: Sequence[str], start: RunStart, scales: Mapping[str, tuple[float, float]]) -> None:
        self._names, self._start, self._scales = names, start, scales
        self._seen, self._sums = 0, dict.fromkeys(names, 0.0)

    def __call__(self, frames: Columns) -> NDArray:
        """(frames, inputs)"""
        inputs = np.empty((len(_column(frames, "time_ps", check=False)), len(self._names)), np.float32)
        for place, name in enumerate(self._names):
            inputs[:, place] = self._input(name, frames)
        self._seen += len(inputs)
        return inputs

    def _input(self, name: str, frames: Columns) -> NDArray | float:
        view, _, feature = name.partition(":")
        if view == "start":
            return self._start.score
        values, size = _column(frames, feature), 1 if feature in _PER_RESIDUE else self._start.residues
        if view == "target":
            return (values - self._scales[feature][0]) / self._scales[feature][1]
        if view == "level":
            return values / size
        if view == "reference":
            return (values - _column(self._start.features, feature)) / size
        sums = self._sums[name] + np.cumsum(values)
        self._sums[name] += values.sum()
        # A sum's fluctuations grow with the square root of the protein's size.
        return (values - sums / (self._seen + 1 + np.arange(len(values)))) / np.sqrt(size)


def _column(columns: Mapping[str, NDArray | float], feature: str, check: bool = True) -> NDArray:
    if feature not in columns:
        raise InvalidInput(f"the classifier needs the feature {feature}, which the data lacks")
    values = np.asarray(columns[feature], float)
    if check and not np.isfinite(values).all():
        raise InvalidInput(f"the feature {feature} is not always a number")
    return values
