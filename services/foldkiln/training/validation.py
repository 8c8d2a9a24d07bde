"""Cross-validate over proteins. No epoch, calibration or threshold is chosen on the fold that is reported."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from foldkiln.classifier.inputs import DISTANCES, POTENTIALS
from foldkiln.classifier.predict import decide
from foldkiln.errors import InvalidInput
from foldkiln.structure import drift
from foldkiln.training.baselines import BASELINES, SINGLE_POTENTIAL, baseline_probabilities
from foldkiln.training.dataset import Sample
from foldkiln.training.fit import Fitter, predict, run_network
from foldkiln.training.frames import Frames
from foldkiln.training.plan import TrainPlan

GRU = "GRU"
FOLDS = 7
_SHUFFLED = "shuffled order"
_TRACED_FRAMES = 1500
Arrays = dict[str, NDArray]
# Does one fit, given its name and the share of all fits that are done.
Step = Callable[[str, float, Callable[[], Arrays]], Arrays]


@dataclass(frozen=True)
class Validation:
    frames: Frames
    folds: NDArray  # (frames,)
    # By classifier and by ablation: out-of-fold `probabilities` (frames, 3) and `called` (frames,).
    classifiers: dict[str, Arrays]
    ablations: dict[str, Arrays]
    # One held-out run's `rows`, and the GRU's last layer at each: `hidden`.
    trace: Arrays


def cross_validate(samples: Sequence[Sample], plan: TrainPlan, ablations: bool, step: Step) -> Validation:
    frames = Frames.of(samples, plan.input_names)
    if (folds := frames.folds(FOLDS)).max() < 2:
        raise InvalidInput("cross-validation needs the frames of 3 or more different proteins")
    views = ("reference", "running", "target") if all(sample.start.features for sample in samples) else ("target",)
    potentials = [f"{view}:{name}" for view in views for name in POTENTIALS if name in samples[0].runs[0]]
    fits: dict[str, Callable[[NDArray], Arrays]] = {GRU: partial(network_fold, frames, plan)}
    for name in BASELINES:
        fits[name] = partial(
            _baseline_fold, name, Frames.of(samples, potentials) if name == SINGLE_POTENTIAL else frames
        )
    classifiers = list(fits)
    for name, changes in _ablations(plan).items() if ablations else ():
        fits[name] = partial(_ablation_fold, samples, plan.model_copy(update=changes), name == _SHUFFLED)

    found, count, traces = {}, folds.max() + 1, []
    for done, (name, fit) in enumerate(fits.items()):
        found[name] = {"probabilities": np.empty((len(folds), 3), np.float32), "called": np.empty(len(folds), int)}
        for fold in range(count):
            arrays = step(f"{name}, fold {fold}", (done + fold / count) / len(fits), partial(fit, folds == fold))
            for key, values in found[name].items():
                values[folds == fold] = arrays[key]
            traces += [arrays] * (name == GRU)
    trace = max(traces, key=lambda arrays: _variety(frames.labels[arrays["rows"]]))
    return Validation(frames, folds, {name: found.pop(name) for name in classifiers}, found, trace)


def network_fold(frames: Frames, plan: TrainPlan, held_out: NDArray, seen: Frames | None = None) -> Arrays:
    """Fit to all but the held-out frames, of `seen` if that is given, and classify those."""
    device = "cuda" if torch.cuda.is_available() and plan.gpu is not False else "cpu"
    fitter = Fitter((seen or frames).only(~held_out), plan, lambda network: network.to(device))
    for _ in fitter.epochs():
        pass
    network, threshold, _ = fitter.finish()
    unseen = frames.only(held_out)
    probabilities = predict(network, unseen)
    first, length = max(unseen.runs, key=lambda run: _variety(frames.labels[run[0] : run.sum()]))
    traced = replace(frames, runs=np.array([[first, min(length, _TRACED_FRAMES)]]))
    return {
        "probabilities": probabilities,
        "called": decide(probabilities, threshold),
        "rows": traced.rows,
        "hidden": run_network(network, traced, last_layer=True)[0],
    }


def _baseline_fold(name: str, frames: Frames, held_out: NDArray) -> Arrays:
    inputs = frames.inputs
    probabilities = baseline_probabilities(name, inputs[~held_out], frames.labels[~held_out], inputs[held_out])
    return {"probabilities": probabilities, "called": probabilities.argmax(axis=1)}


def _ablations(plan: TrainPlan) -> dict[str, dict[str, object]]:
    """DeepTrajectory's."""
    others = [name for name in plan.input_names if not name.endswith((*DISTANCES, *drift.NAMES))]
    return {
        **({"no distance features": {"inputs": ",".join(others)}} if others else {}),
        # Each step keeps its number of frames.
        **{
            f"sequences of {length}": {
                "sequence_length": length,
                "batch_size": max(1, plan.batch_size * plan.sequence_length // length),
            }
            for length in (1, 5, 50)
            if length != plan.sequence_length
        },
        **{f"depth {layers}": {"layers": layers} for layers in (1, 2, 3) if layers != plan.layers},
        _SHUFFLED: {},
    }


def _ablation_fold(samples: Sequence[Sample], plan: TrainPlan, shuffled: bool, held_out: NDArray) -> Arrays:
    frames = seen = Frames.of(samples, plan.input_names)
    if shuffled:
        random = np.random.default_rng(plan.seed)
        order = np.concatenate([first + random.permutation(length) for first, length in frames.runs])
        seen = replace(frames, inputs=frames.inputs[order], labels=frames.labels[order], change=frames.change[order])
    return network_fold(frames, plan, held_out, seen)


def _variety(labels: NDArray) -> int:
    """How many frames a run has of its rarest class."""
    return int(np.bincount(labels, minlength=3).min())
