"""Cross-validate the snapshot classifier on the committed dataset: beside its baselines, and with other inputs."""

import shutil
import tempfile
from dataclasses import replace

import numpy as np
from pyarrow import parquet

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


def with_mean_structure(file):
    """A file's sample, with each frame's nearness to the running mean structure, and that mean's to the start."""
    (sample,), table = read_samples(file), parquet.read_table(file, columns=["run", "ca_pm"]).to_pydict()
    ca_angstrom, runs = np.reshape(table["ca_pm"], (len(table["run"]), -1, 3)) / 100, []
    for number, run in enumerate(sample.runs, 1):
        moves = ca_angstrom[np.equal(table["run"], number)] - ca_angstrom[0]
        mean = np.cumsum(moves, axis=0) / np.arange(1, len(moves) + 1)[:, None, None]
        # Times the length, which `level` takes out again.
        nearness = {"to_mean": moves - mean, "drift": mean}
        runs.append(run | {name: np.sum(1 / (1 + np.sum(own**2, axis=2)), axis=1) for name, own in nearness.items()})
    return replace(sample, runs=runs)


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
    for group in ("running", "reference", "level", "distance", "stability", "quality"):
        changed = [own for own in groups if own != group] if group in groups else [*groups, group]
        yield f"{'Without' if group in groups else 'With'} `{group}`", {"inputs": ",".join(changed)}
    yield "With the running mean structure", {"inputs": f"{plan.inputs},level:to_mean,level:drift"}
    yield "Without regressing the change", {"change_weight": 0}
    yield "The paper's inputs", {"inputs": "paper"}
    for size in (4, 64):
        yield f"{size} hidden units", {"hidden_size": size}


def main():
    options = arguments(__doc__, needs_data=False, variants="try other inputs and sizes", write="ship a new classifier")
    samples, rows = [with_mean_structure(file) for file in FILES], []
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
