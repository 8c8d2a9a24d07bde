"""Fit a network to frames, an epoch at a time, and calibrate it."""

import io
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from torch import nn
from torch.nn import functional

from foldkiln.classifier.network import OUTPUTS, Network
from foldkiln.training.frames import Frames
from foldkiln.training.plan import TrainPlan

# The precision at which a frame is called improved, and the least recall that counts as having reached it.
_PRECISION, _LEAST_RECALL = 0.85, 0.02


class Fitted(NamedTuple):
    network: Network
    threshold: float
    # (frames, 3): from the member that was kept from each frame; NaN if there is none.
    held_out: NDArray


class Fitter:
    """One worker's share of fitting. `wrap` makes the network distributed, and puts it on its device."""

    def __init__(self, frames: Frames, plan: TrainPlan, wrap: Callable[[Network], nn.Module] = lambda own: own) -> None:
        self._frames, self._plan, self._member = frames, plan, frames.folds(plan.members)
        torch.manual_seed(plan.seed)
        members = max(self._member.max() + 1, 1)
        self.network = Network(
            frames.inputs.shape[1], plan.hidden_size, plan.layers, members, plan.dropout, plan.preset != "paper"
        )
        some = frames.inputs[(rows := frames.rows)[:: len(rows) // 100_000 + 1]].astype(float)
        self.network.centre.copy_(torch.tensor(some.mean(axis=0)))
        self.network.spread.copy_(torch.tensor(np.where(some.std(axis=0) > 1e-6, some.std(axis=0), 1)))
        # Each protein counts alike, however many frames it has.
        sizes = np.bincount(frames.family)
        self._weights = np.ones(len(sizes)) if plan.preset == "paper" else 1 / sizes
        self._weights /= self._weights[frames.family[rows]].mean()
        self._model = wrap(self.network)
        self._optimiser = torch.optim.Adam(self._model.parameters(), plan.learning_rate, weight_decay=plan.weight_decay)
        self.epochs_done = 0

    def epochs(self, rank: int = 0, workers: int = 1) -> Iterator[float]:
        """Run the epochs that are left, giving each one's loss. Every worker takes some of each batch's lanes."""
        plan, network = self._plan, self.network
        lanes = -(-plan.batch_size // workers)
        # What varies within a run gets no offset.
        offset_noise = plan.offset_noise * np.array([not name.startswith("running:") for name in plan.input_names])
        while (epoch := self.epochs_done) < plan.epochs:
            random = np.random.default_rng([plan.seed, epoch])
            torch.manual_seed(int(random.integers(2**31)) + rank)
            order = random.permutation(len(self._frames.runs))
            # With few proteins, a network would learn each one's typical values by heart.
            offsets = self._tensor(random.normal(size=(len(order), len(offset_noise))) * offset_noise) * network.spread
            decay = 1 if plan.preset == "paper" else 1 - epoch / plan.epochs
            self._optimiser.param_groups[0]["lr"] = plan.learning_rate * decay
            self._model.train()
            state, losses = network.first_state(lanes), []
            for batch in self._frames.batches(order, plan.sequence_length, lanes * workers):
                rows, runs, continues = (part[..., rank::workers] for part in batch)
                state = state.detach() * self._tensor(continues)[:, None]
                outputs, state, _ = self._model(self._tensor(self._frames.inputs[rows]) + offsets[runs], state)
                self._optimiser.zero_grad()
                (loss := self._loss(outputs, rows)).backward()
                nn.utils.clip_grad_norm_(self._model.parameters(), 5)
                self._optimiser.step()
                losses.append(loss.item())
            self.epochs_done += 1
            yield float(np.mean(losses))

    def finish(self) -> Fitted:
        """Calibrate, and choose the threshold, on what each member says of the proteins that it never saw."""
        held_out = np.full((len(self._frames.labels), 3), np.nan, np.float32)
        if self._member.max() < 0:
            return Fitted(self.network, 0.0 if self._plan.preset == "paper" else _PRECISION, held_out)
        rows = self._frames.rows
        outputs = run_network(self.network, self._frames)[self._member[rows], np.arange(len(rows))]
        labels, weights = self._frames.labels[rows], self._weights[self._frames.family[rows]]
        mixing, bias = _calibration(outputs.astype(float), labels, weights)
        self.network.mixing.copy_(torch.tensor(mixing))
        self.network.bias.copy_(torch.tensor(bias))
        held_out[rows] = self.network.probabilities(self._tensor(outputs)).cpu().numpy()
        return Fitted(self.network, _threshold(held_out[rows, 0], labels == 0, weights), held_out)

    def checkpoint(self) -> bytes:
        """Arrays alone, so that nothing need be unpickled."""
        moments = self._optimiser.state_dict()["state"].items()
        tensors = {f"adam/{place}/{name}": value for place, own in moments for name, value in own.items()}
        arrays = {name: value.cpu().numpy() for name, value in (tensors | self.network.state_dict()).items()}
        np.savez(buffer := io.BytesIO(), allow_pickle=False, epochs_done=self.epochs_done, **arrays)
        return buffer.getvalue()

    def restore(self, checkpoint: bytes) -> None:
        tensors = {name: torch.tensor(value) for name, value in np.load(io.BytesIO(checkpoint)).items()}
        self.epochs_done, optimiser = int(tensors.pop("epochs_done")), self._optimiser.state_dict()
        for key in [key for key in tensors if key.startswith("adam/")]:
            _, place, name = key.split("/")
            optimiser["state"].setdefault(int(place), {})[name] = tensors.pop(key)
        self.network.load_state_dict(tensors)
        self._optimiser.load_state_dict(optimiser)

    def _loss(self, outputs: torch.Tensor, rows: NDArray) -> torch.Tensor:
        counts = self._tensor((rows >= 0) & (self._member[rows] != np.arange(len(outputs))[:, None, None]))
        labels = self._tensor(self._frames.labels[rows]).long().expand(counts.shape)
        weights = self._tensor(np.array(self._plan.class_weights))
        losses = functional.cross_entropy(outputs[..., :-1].movedim(-1, 1), labels, weights, reduction="none")
        change = self._tensor(self._frames.change[rows]).expand(counts.shape)
        losses = losses + self._plan.change_weight * functional.huber_loss(outputs[..., -1], change, reduction="none")
        losses = losses * self._tensor(self._weights[self._frames.family[rows]])
        return len(outputs) * (losses * counts).sum() / counts.sum().clamp(min=1)

    def _tensor(self, values: NDArray) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.network.centre.device)


@torch.no_grad()
def run_network(network: Network, frames: Frames, last_layer: bool = False) -> NDArray:
    """(members, rows, OUTPUTS) for whole runs, in the order of `frames.rows`; or else (1, rows, hidden)."""
    network.eval()
    parts = []
    for first in range(0, len(frames.runs), 32):
        runs = [torch.tensor(frames.inputs[start : start + n]) for start, n in frames.runs[first : first + 32]]
        inputs = nn.utils.rnn.pad_sequence(runs).to(network.centre.device)
        outputs, _, hidden = network(inputs, network.first_state(len(runs)))
        chosen = (hidden[None] if last_layer else outputs).cpu().numpy()
        parts += [chosen[:, : len(run), lane] for lane, run in enumerate(runs)]
    return np.concatenate(parts, axis=1)


def predict(network: Network, frames: Frames) -> NDArray:
    """(rows, 3)"""
    outputs = torch.tensor(run_network(network, frames).mean(axis=0), device=network.centre.device)
    return network.probabilities(outputs).cpu().numpy()


def _calibration(outputs: NDArray, labels: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
    """A temperature for the logits, a weight for the change and a bias for each class, by maximum likelihood.

    Leaving a protein out tilts the rest away from it, so a free fit to few proteins could turn the order around.
    """

    def mixing(values: NDArray) -> NDArray:
        return np.vstack([values[0] * np.eye(OUTPUTS - 1), values[1] * np.array([1, 0, -1])])

    def loss(values: NDArray) -> float:
        logs = log_softmax(outputs @ mixing(values) + values[2:], axis=1)
        return -np.average(logs[np.arange(len(labels)), labels], weights=weights) + 1e-3 * values[2:] @ values[2:]

    best = minimize(loss, np.array([1.0, 0.1, 0, 0, 0]), bounds=[(0.5, 5), (0, 5), *[(-10, 10)] * 3]).x
    return mixing(best), best[2:]


def _threshold(p_improved: NDArray, improved: NDArray, weights: NDArray) -> float:
    """The lowest at which the precision is reached. Failing that, the calibrated probability must be that high."""
    order = np.argsort(-p_improved)
    hits = np.cumsum((weights * improved)[order])
    reached = (hits / np.cumsum(weights[order]) >= _PRECISION) & (hits >= _LEAST_RECALL * hits[-1])
    return float(p_improved[order][reached].min()) if reached.any() else _PRECISION
