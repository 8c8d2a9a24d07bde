"""Run a saved classifier with ONNX Runtime."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from foldkiln.classifier.card import CLASSES, Card
from foldkiln.classifier.inputs import Columns, Inputs, RunStart, is_causal, target_scales
from foldkiln.errors import InvalidInput


class Verdict(NamedTuple):
    probabilities: NDArray  # (frames, 3), in the order of CLASSES
    classes: NDArray  # (frames,), indices into CLASSES
    unlike: str  # how the frames are unlike the training data, if they are
    stride: int = 1


def decide(probabilities: NDArray, threshold: float) -> NDArray:
    """The likeliest class, except that a frame that falls short of the threshold is unchanged rather than improved."""
    likeliest = probabilities.argmax(axis=1)
    return np.where((likeliest == 0) & (probabilities[:, 0] < threshold), CLASSES.index("unchanged"), likeliest)


class Classifier:
    def __init__(self, card: Card, onnx: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self.card = card
        try:
            self._session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
            self._first_state = np.zeros(self._session.get_inputs()[1].shape, np.float32)
            self.step(np.zeros((1, len(card.inputs)), np.float32), None)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InvalidInput(f"the network is not the one that its card describes: {error}") from error

    def step(self, inputs: NDArray, state: NDArray | None) -> tuple[NDArray, NDArray]:
        """Probabilities for a run's next inputs, and the state after them."""
        feeds = {"inputs": inputs[:, None], "state": self._first_state if state is None else state}
        probabilities, state = self._session.run(None, feeds)
        return probabilities[:, 0], np.asarray(state)

    def classify(self, start: RunStart, runs: Sequence[Columns]) -> list[Verdict]:
        scales = target_scales(self.card.inputs, runs)
        verdicts = []
        for run in runs:
            stride, unlike = self._spacing(run["time_ps"])
            probabilities = np.empty((len(run["time_ps"]), len(CLASSES)), np.float32)
            for phase in range(min(stride, len(probabilities))):
                frames = {name: values[phase::stride] for name, values in run.items()}
                probabilities[phase::stride] = self.step(Inputs(self.card.inputs, start, scales)(frames), None)[0]
            verdicts.append(self.verdict(run, probabilities, unlike)._replace(stride=stride))
        return verdicts

    def verdict(self, frames: Columns, probabilities: NDArray, unlike: str = "") -> Verdict:
        """The threshold's precision holds only for frames like the training data, so no other is called improved."""
        farthest = self.card.farthest_angstrom or np.inf
        far = frames.get("start_rmsd_angstrom", np.zeros(len(probabilities))) > farthest
        classes = np.where(far | bool(unlike), decide(probabilities, 2), decide(probabilities, self.card.threshold))
        if far.mean() > 0.5:
            unlike = f"most frames lie over {farthest:.1f} Å from the start, further than any that it was trained on"
        return Verdict(probabilities, classes, unlike)

    def _spacing(self, time_ps: NDArray) -> tuple[int, str]:
        """How many interleaved runs at the card's spacing a run holds, or why it holds none."""
        trained_ps = self.card.frame_interval_ps
        spacing_ps = np.median(np.diff(time_ps)) if len(time_ps) > 1 else trained_ps
        if not spacing_ps > 0:
            return 1, "the frames have no times (frame_interval_ps gives them some)"
        if spacing_ps > 1.5 * trained_ps:
            return 1, f"the frames are {spacing_ps:g} ps apart, and it was trained on {trained_ps:g}"
        return max(1, round(trained_ps / spacing_ps)), ""


class Stream:
    """One run in progress."""

    def __init__(self, classifier: Classifier, start: RunStart) -> None:
        if not is_causal(classifier.card.inputs):
            raise InvalidInput("this classifier normalises by all of a target's frames, so it needs whole runs")
        self._classifier, self._inputs = classifier, Inputs(classifier.card.inputs, start, {})
        self._state: NDArray | None = None

    def __call__(self, frames: Columns) -> Verdict:
        probabilities, self._state = self._classifier.step(self._inputs(frames), self._state)
        return self._classifier.verdict(frames, probabilities)
