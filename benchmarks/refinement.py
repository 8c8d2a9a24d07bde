"""GDT_HA gains on the default recipe's runs in the dataset: of ways to average them, and of `select`'s models."""

import re
import subprocess
import tempfile
from itertools import product
from pathlib import Path

import mdtraj
import numpy as np

import foldkiln
from common import CAMPAIGN, DATASET, arguments, plus_minus, print_table
from foldkiln.campaign.choice import energy_merit, frame_weights, joint_merit, leaning, repacking_nm, trusted_ca_move
from foldkiln.classifier import registry
from foldkiln.classifier.predict import Classifier
from foldkiln.runtime.store import Store
from foldkiln.structure.average import is_sound
from foldkiln.structure.read import read_model
from foldkiln.structure.repair import repair
from foldkiln.structure.write import to_pdb
from folds import out_of_fold_classifiers
from moves import Moves

VALIDATED, RETURNED = "The same, leaning and damped; settings cross-validated", "`refined_1.pdb` by TMscore"
GRID = list(product((1.0, 2.0, 3.0), (0.0, 0.55, 1.1), (0.0, 0.015, 0.023, 0.03, 0.04)))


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
    for sharpness, lean, noise_nm in GRID:
        move_nm = own.mean(frame_weights(merit + lean * leaning(own.features), sharpness))
        is_noise = repacking_nm(own.first, move_nm) < noise_nm
        gains[sharpness, lean, noise_nm] = 0 if is_noise else own.gain(trusted_ca_move(own.first, move_nm, noise_nm))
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
    data, gains, starts = arguments(__doc__).data, {}, {}
    with foldkiln.connect() as kiln:
        classifiers = out_of_fold_classifiers(kiln)
        for file in sorted([*DATASET.glob("*.steered.parquet"), *DATASET.glob("*.tethered.parquet")]):
            (target, job), own = file.stem.split("."), Moves(file, data)
            gains[target, job] = averaging_gains(own, classifiers[target])
            if job == "steered":
                starts[target] = own.sample.start.features
                if (frames := CAMPAIGN / target / job).exists():
                    gains[target, job][RETURNED] = selected_gain(kiln, own, frames, classifiers[target])
    for (target, _), own in gains.items():
        others = [gain for (other, _), gain in gains.items() if other != target]
        own[VALIDATED] = own[max(GRID, key=lambda key, others=others: sum(gain[key] for gain in others))]

    bands = {
        "GDT_TS 50-88": [target for target, start in starts.items() if start["gdt_ts"] <= 0.9],
        "Above 90": [target for target, start in starts.items() if start["gdt_ts"] > 0.9],
        "GDT_HA under 60": [target for target, start in starts.items() if start["gdt_ha"] < 0.6],
    }

    def cell(way: str, targets: list[str]) -> str:
        values = [gains[target, "steered"].get(way) for target in targets]
        return "" if None in values else plus_minus(values, 1)

    ways = [way for way in next(iter(gains.values())) if isinstance(way, str) and way != RETURNED]
    print_table(
        ("What is returned", *(f"{band} ({len(targets)} starts)" for band, targets in bands.items())),
        ((way, *(cell(way, targets) for targets in bands.values())) for way in (*ways, RETURNED)),
    )
    print_table(
        ("Start", "GDT_TS", RETURNED),
        ((name, f"{100 * own['gdt_ts']:.0f}", cell(RETURNED, [name]).split(" ")[0]) for name, own in starts.items()),
    )
    paired = [target for target in starts if (target, "tethered") in gains]
    leads = [gains[target, "steered"][VALIDATED] - gains[target, "tethered"][VALIDATED] for target in paired]
    print(f"The default less 4 × 320 ps without steering, on {len(paired)} starts: {plus_minus(leads, 1)}")


if __name__ == "__main__":
    main()
