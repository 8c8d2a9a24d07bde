"""The settings of training."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from foldkiln.classifier.inputs import expand
from foldkiln.settings import Settings


class TrainPlan(Settings):
    preset: Literal["fast", "paper"] = "fast"
    inputs: str = "running,level,reference,mean,quality"
    hidden_size: int = Field(4, ge=1, le=4096)
    layers: int = Field(1, ge=1, le=16)
    members: int = Field(4, ge=1, le=16)
    sequence_length: int = Field(25, ge=1, le=10_000)
    batch_size: int = Field(64, ge=1, le=10_000)
    epochs: int = Field(8, ge=1, le=10_000)
    learning_rate: float = Field(0.04, gt=0, le=1)
    weight_decay: float = Field(0.02, ge=0, le=1)
    dropout: float = Field(0.1, ge=0, lt=1)
    change_weight: float = Field(1.0, ge=0, le=100)
    offset_noise: float = Field(0.15, ge=0, le=10)
    seed: int = Field(0, ge=0, le=1_000_000)
    workers: int = Field(1, ge=1, le=64)
    gpu: bool | None = None

    @property
    def input_names(self) -> list[str]:
        return expand(self.inputs)

    @property
    def class_weights(self) -> tuple[float, float, float]:
        return (0.05, 1, 10) if self.preset == "paper" else (1, 1, 1)


_PAPER = {
    "inputs": "paper",
    "hidden_size": 1024,
    "layers": 3,
    "members": 1,
    "sequence_length": 30,
    "batch_size": 50,
    "epochs": 300,
    "learning_rate": 1e-4,
    "weight_decay": 0,
    "dropout": 0.1,
    "change_weight": 0,
    "offset_noise": 0,
}


def resolve(given: Mapping[str, Any]) -> TrainPlan:
    plan = TrainPlan.checked({**(_PAPER if given.get("preset") == "paper" else {}), **given})
    expand(plan.inputs)
    return plan
