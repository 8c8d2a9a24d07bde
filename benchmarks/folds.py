"""Classifiers that never saw the protein that they are used on."""

import tempfile
from pathlib import Path

import numpy as np
import torch

from common import DATASET
from foldkiln.training.cards import card_for
from foldkiln.training.dataset import read_samples
from foldkiln.training.fit import Fitter
from foldkiln.training.frames import Frames
from foldkiln.training.plan import TrainPlan
from foldkiln.training.validation import FOLDS


def out_of_fold_classifiers(kiln) -> dict[str, str]:
    """Put a classifier for each fold in the store. Gives each of the dataset's targets the name of its own."""
    # On a busy machine, threads that spin make a small network many times slower to fit.
    torch.set_num_threads(1)
    samples, plan = [sample for file in sorted(DATASET.iterdir()) for sample in read_samples(file)], TrainPlan()
    frames = Frames.of(samples, plan.input_names)
    folds = frames.folds(FOLDS)
    for fold in range(folds.max() + 1):
        list((fitter := Fitter(frames.only(folds != fold), plan)).epochs())
        fitted = fitter.finish()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "card.json").write_bytes(card_for(samples, frames, plan, fitted).to_bytes())
            Path(folder, "network.onnx").write_bytes(fitted.network.to_onnx())
            kiln.add_classifier(folder, f"fold-{fold}")
    targets = np.repeat(
        [own.target for own in samples], [sum(len(run["label"]) for run in own.runs) for own in samples]
    )
    return {str(target): f"fold-{fold}" for target, fold in zip(targets, folds, strict=True)}
