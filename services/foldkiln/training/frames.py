"""A dataset as flat arrays of inputs and labels, and its division into folds and batches."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from foldkiln.classifier.inputs import Inputs, is_causal, target_scales
from foldkiln.errors import InvalidInput, about
from foldkiln.training.dataset import Sample, families

# The usual spread of GDT among the frames from one start.
_CHANGE_SPREAD = 0.03


class Batch(NamedTuple):
    rows: NDArray  # (time, lanes) frames; -1 beyond a run's end
    runs: NDArray  # (lanes,)
    continues: NDArray  # (lanes,): whether the lane goes on from the batch before


@dataclass(frozen=True)
class Frames:
    inputs: NDArray  # (frames, inputs)
    labels: NDArray  # (frames,)
    change: NDArray  # (frames,): GDT less its mean over the start's frames, in usual spreads; 0 if unknown
    family: NDArray  # (frames,)
    runs: NDArray  # (runs, 2): each one's first frame and its length. Only these runs' frames count.

    @classmethod
    def of(cls, samples: Sequence[Sample], names: Sequence[str]) -> Self:
        lengths = [len(run["label"]) for sample in samples for run in sample.runs]
        runs = np.column_stack([np.cumsum([0, *lengths[:-1]]), lengths])
        inputs, spans = np.empty((sum(lengths), len(names)), np.float32), iter(runs)
        by_target: dict[str, list[dict[str, NDArray]]] = defaultdict(list)
        for sample in samples:
            if not sample.start.features and is_causal(names):
                raise InvalidInput("DeepTrajectory's table has only its own 19 features, so set inputs=paper")
            by_target[sample.target] += sample.runs
        scales = {target: target_scales(names, own) for target, own in by_target.items()}
        changes = []
        for sample in samples:
            for run, (first, length) in zip(sample.runs, spans, strict=False):
                with about(sample.target):
                    inputs[first : first + length] = Inputs(names, sample.start, scales[sample.target])(run)
            change = (joined([sample], "gdt_ts_change") + joined([sample], "gdt_ha_change")) / 2
            changes.append(np.nan_to_num(change - change.mean()) / _CHANGE_SPREAD)
        family = np.repeat(families(samples), [len(change) for change in changes])
        return cls(inputs, joined(samples, "label"), np.concatenate(changes).astype(np.float32), family, runs)

    def only(self, chosen: NDArray) -> Self:
        """Those of its runs whose frames are chosen (frames,). No data is copied."""
        return replace(self, runs=self.runs[chosen[self.runs[:, 0]]])

    @property
    def rows(self) -> NDArray:
        return np.concatenate([np.arange(first, first + length) for first, length in self.runs])

    def folds(self, count: int) -> NDArray:
        """(frames,): up to `count` folds of whole proteins, with class shares as alike as they allow; -1 for none."""
        from sklearn.model_selection import StratifiedGroupKFold

        rows, folds = self.rows, np.full(len(self.labels), -1)
        if (count := min(count, len(np.unique(self.family[rows])), np.bincount(self.labels[rows]).max())) > 1:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                splits = StratifiedGroupKFold(count).split(rows, self.labels[rows], self.family[rows])
                for fold, held_out in enumerate(held_out for _, held_out in splits if len(held_out)):
                    folds[rows[held_out]] = fold
        return folds

    def batches(self, order: NDArray, length: int, lanes: int) -> Iterator[Batch]:
        """The runs in this order, end to end, cut into lanes, as DeepTrajectory does. A run begins a new sequence."""
        counts = -(-self.runs[order, 1] // length)
        runs = np.repeat(order, counts)
        offsets = length * (np.arange(len(runs)) - np.repeat(np.cumsum(counts) - counts, counts))
        spare = -len(runs) % lanes
        runs, offsets = np.pad(runs, (0, spare)), np.pad(offsets, (0, spare), constant_values=len(self.labels))
        for own, offset in zip(runs.reshape(lanes, -1).T, offsets.reshape(lanes, -1).T, strict=True):
            places = offset + np.arange(length)[:, None]
            yield Batch(np.where(places < self.runs[own, 1], self.runs[own, 0] + places, -1), own, offset > 0)


def joined(samples: Sequence[Sample], name: str) -> NDArray:
    """A column over all frames, NaN where the data lacks it."""
    runs = (run for sample in samples for run in sample.runs)
    return np.concatenate([run[name] if name in run else np.full(len(run["label"]), np.nan) for run in runs])
