"""A pool's static signals: what featurization stores and inference reads."""

import io
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

# Raise this whenever any feature's definition or table changes: datasets record it.
FEATURE_VERSION = 1
DATASET_FORMAT = 1
# In a consensus, a model agrees with itself only as well as good models agree with their natives.
SELF_GDT = 0.8
# The typical value of each single-model signal per residue, and its spread within a pool, signed so that up is good.
PRIOR_SCALES = {
    "contact": (0.32, 0.09),
    "orientation": (1.5, 1.1),
    "goap": (-157.0, -50.0),
    "doop": (-6.6, -1.3),
    "ddfire": (-179.0, -31.0),
}


def standardised(signals: dict[str, NDArray]) -> dict[str, NDArray]:
    return {name: (signals[name] - centre) / spread for name, (centre, spread) in PRIOR_SCALES.items()}


def prior(signals: dict[str, NDArray]) -> NDArray:
    """A first guess at quality from single-model signals alone: their mean, once standardised."""
    return np.mean(list(standardised(signals).values()), axis=0)


@dataclass(frozen=True)
class PoolSignals:
    models: dict[str, NDArray]  # (models,) each
    residues: dict[str, NDArray]  # every model's residues, end to end

    def residues_of(self, model: int) -> dict[str, NDArray]:
        end = int(self.models["length"][: model + 1].sum())
        return {name: values[end - self.models["length"][model] : end] for name, values in self.residues.items()}

    def to_bytes(self) -> bytes:
        arrays = {f"{level}.{name}": values for level, group in vars(self).items() for name, values in group.items()}
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        levels: dict[str, dict[str, NDArray]] = {"models": {}, "residues": {}}
        for key, values in np.load(io.BytesIO(data)).items():
            level, name = key.split(".")
            levels[level][name] = values
        return cls(**levels)
