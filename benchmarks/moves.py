"""The dataset's jobs: where each began, how its frames move the start's Cα atoms, and what a move gains."""

from functools import cache
from pathlib import Path

import numpy as np
import yaml
from pyarrow import parquet

from common import PIPELINES
from foldkiln.campaign.choice import energy_merit, frame_weights, trusted_ca_move
from foldkiln.campaign_file import CampaignFile, TargetEntry
from foldkiln.structure.compare import best_fit
from foldkiln.structure.match import match_residues, on_reference
from foldkiln.structure.read import read_model
from foldkiln.training.dataset import read_samples


@cache
def entries() -> dict[str, TargetEntry]:
    """By the stem of the dataset file that each makes: TARGET.JOB."""
    found = {}
    for name in ("dataset", "dataset-default", "dataset-given-runs", "tuning"):
        campaign = CampaignFile.checked(yaml.safe_load((PIPELINES / f"{name}.yaml").read_text()))
        found |= {".".join([*entry.name.split("/"), *campaign.variants]): entry for entry in campaign.targets}
    return found


class Moves:
    def __init__(self, file: Path, data: Path) -> None:
        (self.sample,), entry = read_samples(file), entries()[file.stem]
        self.start, self.native = data / entry.start, data / entry.native
        start, native, sequence = read_model(self.start), read_model(self.native), self.sample.sequence
        self._index = match_residues(start[start.sequence.index(sequence) :][: len(sequence)], native)
        self._native = native.ca
        self.first, *frames = np.reshape(parquet.read_table(file)["ca_pm"].to_pylist(), (-1, len(sequence), 3)) / 1000
        self.moves, runs = frames - self.first, self.sample.runs
        self.features = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
        self.run = np.repeat(np.arange(len(runs)), [len(run["label"]) for run in runs])

    def gain(self, move: np.ndarray) -> float:
        """In GDT_HA points."""
        moved = best_fit(on_reference(self.first + move, self._index), self._native)
        return 100 * (moved.gdt_ha - self.sample.start.features["gdt_ha"])

    def mean(self, weights: np.ndarray) -> np.ndarray:
        return np.average(self.moves, axis=0, weights=weights)

    def gain_from(self, runs, length_ps: float) -> float:
        """Of the damped mean of some runs' beginnings, weighted by potentials."""
        chosen = np.isin(self.run, runs) & (self.features["time_ps"] <= length_ps)
        weights = frame_weights(energy_merit({name: values[chosen] for name, values in self.features.items()}))
        return self.gain(trusted_ca_move(self.first, np.average(self.moves[chosen], axis=0, weights=weights)))
