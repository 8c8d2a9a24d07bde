"""The network: an ensemble of GRUs, with its scaling and calibration.

`torch.nn.GRU` applies the reset gate after the recurrent weights, r ⊙ (U h), where DeepTrajectory has U (r ⊙ h).
"""

import io
import warnings

import torch
from torch import Tensor, nn

from foldkiln.classifier.card import CLASSES

# The classes' logits, then the change in GDT relative to the start's other frames.
OUTPUTS = len(CLASSES) + 1
_WILDEST_INPUT = 5.0


class Network(nn.Module):
    """Inputs are (time, lanes, inputs), and the state is (members, layers, lanes, hidden)."""

    centre: Tensor
    spread: Tensor
    mixing: Tensor
    bias: Tensor

    def __init__(
        self, inputs: int, hidden_size: int, layers: int, members: int, dropout: float, direct: bool = False
    ) -> None:
        """With `direct`, the outputs see the inputs too, and the GRU need only add what a linear model misses."""
        super().__init__()
        between = dropout if layers > 1 else 0
        self.grus = nn.ModuleList(nn.GRU(inputs, hidden_size, layers, dropout=between) for _ in range(members))
        self.heads = nn.ModuleList(nn.Linear(hidden_size, OUTPUTS) for _ in range(members))
        self.direct = nn.Parameter(torch.zeros(members, 1, inputs, OUTPUTS)) if direct else None
        self.dropout = nn.Dropout(dropout)
        self._state_shape = members, layers, hidden_size
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("spread", torch.ones(inputs))
        self.register_buffer("mixing", torch.eye(OUTPUTS, len(CLASSES)))
        self.register_buffer("bias", torch.zeros(len(CLASSES)))

    def first_state(self, lanes: int) -> Tensor:
        members, layers, hidden_size = self._state_shape
        return self.centre.new_zeros(members, layers, lanes, hidden_size)

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Every member's outputs (members, time, lanes, OUTPUTS), the next state, and the first one's last layer."""
        scaled = ((inputs - self.centre) / self.spread).clamp(-_WILDEST_INPUT, _WILDEST_INPUT)
        hidden, states = zip(*(gru(scaled, state[i]) for i, gru in enumerate(self.grus)), strict=True)
        outputs = [head(self.dropout(layer)) for head, layer in zip(self.heads, hidden, strict=True)]
        return (
            torch.stack(outputs) + (0 if self.direct is None else scaled @ self.direct),
            torch.stack(states),
            hidden[0],
        )

    def probabilities(self, outputs: Tensor) -> Tensor:
        """(..., OUTPUTS) -> (..., 3)"""
        return torch.softmax(outputs @ self.mixing + self.bias, dim=-1)

    def to_onnx(self) -> bytes:
        """For one lane of any length: from `inputs` and `state` to probabilities and the next state."""
        buffer, example = io.BytesIO(), (self.centre.expand(2, 1, -1), self.first_state(1))
        with warnings.catch_warnings(action="ignore"):
            # The newer exporter unrolls a GRU to the example's length.
            torch.onnx.export(
                _Served(self).eval(),
                example,
                buffer,  # type: ignore[arg-type]
                input_names=["inputs", "state"],
                output_names=["probabilities", "next_state"],
                dynamic_axes={"inputs": {0: "time"}, "probabilities": {0: "time"}},
                dynamo=False,
            )
        return buffer.getvalue()


class _Served(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        outputs, state, _ = self.network(inputs, state)
        return self.network.probabilities(outputs.mean(dim=0)), state
