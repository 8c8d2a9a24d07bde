"""GDT_HA gains on the default recipe's runs in the dataset: of ways to average them, and of `select`'s models."""

import re
import subprocess
import tempfile
from itertools import product
from pathlib import Path

import mdtraj
import numpy as np

import foldkiln
from common import DATASET, arguments, plus_minus, print_table
from foldkiln.campaign.choice import energy_merit, frame_weights, joint_merit, trusted_ca_move
from foldkiln.classifier import registry
from foldkiln.classifier.predict import Classifier
from foldkiln.runtime.store import Store
from foldkiln.structure.average import is_sound
from foldkiln.structure.read import read_model
from foldkiln.structure.repair import repair
from foldkiln.structure.write import to_pdb
from folds import out_of_fold_classifiers
from moves import Moves

CAMPAIGN, RETURNED = Path("results/dataset"), "`refined_1.pdb` by TMscore"
GRID = list(product((0.0, 0.75, 1.5, 3.0), (0.0, 0.03, 0.05, 0.065, 0.08)))


def averaging_gains(own: Moves, classifier: str) -> dict:
    saved = registry.find(Store(), classifier)
    verdicts = Classifier(saved.card, saved.onnx(Store())).classify(own.sample.start, own.sample.runs)
    probabilities, dfire = np.concatenate([verdict.probabilities for verdict in verdicts]), own.features["dfire"]
    log_odds = np.log(probabilities[:, 0] / probabilities[:, 2])
    merit = joint_merit(log_odds, own.features)
    gains = {
        "A random frame": 100 * own.features["gdt_ha_change"].mean(),
        "The frame with the best DFIRE": own.gain(own.moves[dfire.argmin()]),
        "Mean of all frames": own.gain(own.moves.mean(axis=0)),
        "Mean of the best quarter by DFIRE": own.gain(own.mean(dfire <= np.quantile(dfire, 0.25))),
        "Weighted by three potentials": own.gain(own.mean(frame_weights(energy_merit(own.features)))),
        "Weighted by the classifier": own.gain(own.mean(frame_weights(log_odds))),
        "Weighted by both": own.gain(own.mean(frame_weights(merit))),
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
        frames = mdtraj.load(job / "snapshots.xtc", top=job / "topology.pdb")
        runs = [Path(folder, f"{run}.xtc") for run in range(len(own.sample.runs))]
        for run, path in enumerate(runs):
            frames[own.run == run].save(path)
        refined, start = kiln.select(runs, Path(folder, "refined"), **settings), read_model(own.start)
        if not all(
            is_sound(read_model(path), start) or is_sound(read_model(path), repair(start).structure)
            for path in refined.models
        ):
            print(f"Unsound geometry from {job}")
        return tmscore_gdt_ha(refined.best, own.native) - tmscore_gdt_ha(own.start, own.native)


def main() -> None:
    data, runs = arguments(__doc__).data, []
    with foldkiln.connect() as kiln:
        classifiers = out_of_fold_classifiers(kiln)
        for file in sorted(DATASET.iterdir()):
            target, job = file.stem.split(".")
            # A decoy is a distorted native, which is easier than a prediction.
            if job not in ("tethered", "short", "given") or target.startswith("decoys"):
                continue
            own = Moves(file, data)
            if job == "tethered" or own.sample.start.features["gdt_ts"] > 0.9:
                gains = averaging_gains(own, classifiers[target])
                if (frames := CAMPAIGN / target / job).exists():
                    gains[RETURNED] = selected_gain(kiln, own, frames, classifiers[target])
                runs.append(("GDT_TS 50-88" if job == "tethered" else "Above 90", gains))
    for _, gains in runs:
        best = max(GRID, key=lambda key, own=gains: sum(other[key] for _, other in runs if other is not own))
        gains["The same, damped; settings cross-validated"] = gains[best]

    groups = {band: [gains for own, gains in runs if own == band] for band in sorted({band for band, _ in runs})[::-1]}

    def cell(way: str, group: list[dict]) -> str:
        values = [gains[way] for gains in group if way in gains]
        return f"{plus_minus(values, 1)}{f' ({len(values)} starts)' * (len(values) < len(group))}" if values else ""

    ways = [way for way in runs[0][1] if isinstance(way, str) and way != RETURNED]
    print_table(
        ("What is returned", *(f"{band} ({len(group)} starts)" for band, group in groups.items())),
        ((way, *(cell(way, group) for group in groups.values())) for way in (*ways, RETURNED)),
    )


if __name__ == "__main__":
    main()
