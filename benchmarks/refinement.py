"""GDT_HA gains on the default recipe's runs in the dataset: of ways to average them, and of `select`'s models."""

import re
import subprocess
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from pyarrow import parquet

import foldkiln
from common import DATASET, arguments, plus_minus, print_table
from foldkiln.campaign.choice import energy_merit, frame_weights, trusted_ca_move
from foldkiln.classifier import registry
from foldkiln.classifier.predict import Classifier
from foldkiln.runtime.store import Store
from foldkiln.structure.average import is_sound
from foldkiln.structure.compare import best_fit
from foldkiln.structure.match import match_residues, on_reference
from foldkiln.structure.read import read_model
from foldkiln.structure.repair import repair
from foldkiln.structure.write import to_pdb
from foldkiln.training.dataset import read_samples
from folds import out_of_fold_classifiers

CAMPAIGN = Path("results/dataset")
GRID = list(product((0.0, 0.75, 1.5, 3.0), (0.0, 0.03, 0.05, 0.08)))


class Moves:
    """A dataset file's frames as moves of the start's Cα atoms, and what any move gains."""

    def __init__(self, file: Path, data: Path) -> None:
        (self.sample,) = read_samples(file)
        self.start, self.native = (
            data / "refine" / self.sample.target / f"{name}.pdb.gz" for name in ("start", "native")
        )
        start, native, sequence = read_model(self.start), read_model(self.native), self.sample.sequence
        self._index, self._native = (
            match_residues(start[start.sequence.index(sequence) :][: len(sequence)], native),
            native.ca,
        )
        self.first, *frames = np.reshape(parquet.read_table(file)["ca_pm"].to_pylist(), (-1, len(sequence), 3)) / 1000
        self.moves, runs = frames - self.first, self.sample.runs
        self.features = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}

    def gain(self, move: np.ndarray) -> float:
        moved = best_fit(on_reference(self.first + move, self._index), self._native)
        return 100 * (moved.gdt_ha - self.sample.start.features["gdt_ha"])

    def mean(self, weights: np.ndarray) -> np.ndarray:
        return np.average(self.moves, axis=0, weights=weights)


def averaging_gains(own: Moves, classifier: str) -> dict:
    saved = registry.find(Store(), classifier)
    verdicts = Classifier(saved.card, saved.onnx(Store())).classify(own.sample.start, own.sample.runs)
    probabilities, dfire = np.concatenate([verdict.probabilities for verdict in verdicts]), own.features["dfire"]
    merit = np.log(probabilities[:, 0] / probabilities[:, 2])
    gains = {
        "A random frame": 100 * own.features["gdt_ha_change"].mean(),
        "The frame with the best DFIRE": own.gain(own.moves[dfire.argmin()]),
        "Mean of all frames": own.gain(own.moves.mean(axis=0)),
        "Mean of the best quarter by DFIRE": own.gain(own.mean(dfire <= np.quantile(dfire, 0.25))),
        "Weighted by three potentials": own.gain(own.mean(frame_weights(energy_merit(own.features)))),
        "Weighted by the classifier": own.gain(own.mean(frame_weights(merit))),
    }
    for sharpness, noise_nm in GRID:
        gains[sharpness, noise_nm] = own.gain(
            trusted_ca_move(own.first, own.mean(frame_weights(merit, sharpness)), noise_nm)
        )
    return gains


def tmscore_gdt_ha(model: Path, native: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        copies = Path(folder, "model.pdb"), Path(folder, "native.pdb")
        for source, copy in zip((model, native), copies, strict=True):
            copy.write_text(to_pdb(read_model(source)))
        printed = subprocess.run(["TMscore", *copies], capture_output=True, text=True, check=True).stdout
    return 100 * float(re.search(r"GDT-HA-score= *([\d.]+)", printed)[1])


def selected_gain(kiln, own: Moves, job: Path, classifier: str) -> float:
    """Of refined_1.pdb, from the frames that a dataset campaign left."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"topology": job / "topology.pdb", "start": own.start, "classifier": classifier}
        refined, start = kiln.select(job / "snapshots.xtc", folder, **settings), read_model(own.start)
        if not all(
            is_sound(read_model(path), start) or is_sound(read_model(path), repair(start).structure)
            for path in refined.models
        ):
            print(f"Unsound geometry from {job}")
        return tmscore_gdt_ha(refined.best, own.native) - tmscore_gdt_ha(own.start, own.native)


def main() -> None:
    data, runs = arguments(__doc__).data, []
    # One job for each target: our own if there is one, unless a dataset campaign left the frames of only the other.
    files = [file for job in ("given", "tethered") for file in sorted(DATASET.glob(f"*.{job}.*"))]
    files.sort(key=lambda file: CAMPAIGN.joinpath(*file.name.split(".")[:2]).exists())
    files = dict(sorted({file.name.split(".")[0]: file for file in files}.items()))
    with foldkiln.connect() as kiln:
        classifiers = out_of_fold_classifiers(kiln)
        for target, file in files.items():
            gains = averaging_gains(own := Moves(file, data), classifiers[target])
            if (job := CAMPAIGN / target / file.name.split(".")[1]).exists():
                gains["`refined_1.pdb` by TMscore"] = selected_gain(kiln, own, job, classifiers[target])
            runs.append((own.sample.start.features["gdt_ts"], gains))
    for _, gains in runs:
        best = max(GRID, key=lambda key, own=gains: sum(other[key] for _, other in runs if other is not own))
        gains["The same, damped; settings cross-validated"] = gains[best]

    bands = {"GDT_TS under 50": (0, 0.5), "50-88": (0.5, 0.885), "Above 90": (0.9, 1.01)}
    groups = {band: [gains for quality, gains in runs if low <= quality < high] for band, (low, high) in bands.items()}
    groups = {f"{band} ({len(group)} starts)": group for band, group in groups.items() if len(group) > 1}
    ways = sorted(
        [way for way in runs[0][1] if isinstance(way, str) and all(way in gains for _, gains in runs)],
        key=lambda way: "TMscore" in way,
    )
    rows = ((way, *(plus_minus([gains[way] for gains in group], 1) for group in groups.values())) for way in ways)
    print_table(("What is returned", *groups), rows)


if __name__ == "__main__":
    main()
