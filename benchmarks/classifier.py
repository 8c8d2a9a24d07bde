"""Cross-validate the snapshot classifier on the committed dataset: beside its baselines, and with other inputs."""

import shutil
import tempfile

import numpy as np
import torch

import foldkiln
from common import DATASET, arguments, print_table
from foldkiln.classifier import registry
from foldkiln.classifier.card import Card
from foldkiln.training.dataset import read_samples
from foldkiln.training.frames import Frames
from foldkiln.training.metrics import class_figures
from foldkiln.training.plan import TrainPlan
from foldkiln.training.validation import FOLDS, network_fold

FILES = sorted(DATASET.iterdir())


def out_of_fold(samples, plan):
    """Frames, their probabilities and their calls."""
    frames = Frames.of(samples, plan.input_names)
    folds = frames.folds(FOLDS)
    probabilities, called = np.empty((len(folds), 3)), np.empty(len(folds), int)
    for fold in range(folds.max() + 1):
        found = network_fold(frames, plan, folds == fold)
        probabilities[folds == fold], called[folds == fold] = found["probabilities"], found["called"]
    return frames, probabilities, called


def variants(plan):
    groups = plan.inputs.split(",")
    yield "The default", {}
    for group in ("running", "reference", "level", "potentials", "distance", "stability", "mean", "quality"):
        changed = [own for own in groups if own != group] if group in groups else [*groups, group]
        yield f"{'Without' if group in groups else 'With'} `{group}`", {"inputs": ",".join(changed)}
    yield "Without regressing the change", {"change_weight": 0}
    yield "The paper's inputs", {"inputs": "paper"}
    yield "32 hidden units", {"hidden_size": 32}


def main():
    torch.set_num_threads(1)
    options = arguments(__doc__, needs_data=False, variants="try other inputs and sizes", write="ship a new classifier")
    samples, rows = [sample for file in FILES for sample in read_samples(file)], []
    for name, changes in list(variants(TrainPlan()))[: None if options.variants else 1]:
        frames, probabilities, called = out_of_fold(samples, TrainPlan(**changes))
        figures = class_figures(frames.labels, probabilities, called)
        merit = np.log(probabilities[:, 0] / probabilities[:, 2])
        within = [np.corrcoef(merit[a : a + n], frames.change[a : a + n])[0, 1] for a, n in frames.runs]
        rows.append((name, f"{figures['improved']['average_precision']:.2f}", f"{np.mean(within):.2f}"))
    print_table(("GRU", "Average precision, improved", "Correlation with ΔGDT within a run"), rows)

    if options.write:
        with foldkiln.connect() as kiln, tempfile.TemporaryDirectory() as folder:
            summary = kiln.evaluate_classifier(DATASET).rows()
            card = kiln.train(DATASET, folder).card
            shutil.copy(f"{folder}/{registry.NETWORK}", registry.SHIPPED_FOLDER)
        own = (row for row in summary if (row["classifier"], row["frames"]) == ("GRU", "all"))
        card["figures"] = {"method": f"{FOLDS} folds of proteins, each with its own calibration and threshold"} | {
            row["class"]: {name: None if np.isnan(value) else value for name, value in list(row.items())[3:]}
            for row in own
        }
        (registry.SHIPPED_FOLDER / registry.CARD).write_bytes(Card(**card).to_bytes())
        shares = ("base_rate", "precision", "recall", "average_precision")
        print_table(
            ("Frames", "Class", "Classifier", *shares),
            (
                (
                    row["frames"],
                    row["class"],
                    row["classifier"],
                    *(f"{row[own]:.2f} ({row[f'{own}_sd']:.2f})" for own in shares),
                )
                for row in summary
                if row["class"] != "unchanged"
            ),
        )


if __name__ == "__main__":
    main()
