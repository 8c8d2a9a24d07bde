"""What changes to the default recipe, and to its replicas and length, do to the GDT_HA gained."""

from itertools import combinations

import numpy as np

from common import DATASET, arguments, plus_minus, print_table
from moves import Moves

# By the word in a job's name.
CHANGES = {
    "420K": "420 K",
    "k25": "Tethers of 25 kJ/mol/nm²",
    "flat": "Tethers of 400 kJ/mol/nm², flat for 1 Å",
    "amber19sb": "Amber19SB and OPC3",
    "charmm27": "CHARMM27",
    "pme": "PME",
}
LENGTH_PS = 250


def recipes(data):
    """A least-squares fit of each change's effect and each target's level, to single runs."""
    design, gains = [], []
    targets = sorted({file.name.split(".")[0] for file in DATASET.glob("*.420K-*")})
    for file in sorted(DATASET.iterdir()):
        target, job = file.stem.split(".")
        if target in targets and "steered" not in job and (own := Moves(file, data)).sample.protocol == "tethered":
            for run in range(len(own.sample.runs)):
                gains.append(own.gain_from([run], LENGTH_PS))
                design.append([word in job for word in CHANGES] + [target == other for other in targets])
    matrix = np.array(design, float)
    effects, (squares,), *_ = np.linalg.lstsq(matrix, gains)
    errors = np.sqrt(np.diag(np.linalg.inv(matrix.T @ matrix)) * squares / (len(gains) - len(effects)))
    print(f"{len(gains)} runs of {len(targets)} targets")
    figures = map("{:+.1f} ± {:.1f}".format, effects, errors)
    rows = zip(CHANGES.values(), matrix.sum(axis=0).astype(int), figures, strict=False)
    print_table(("Change", "Runs with it", "Effect on the gain"), rows)


def sampling(data):
    """From every such part of the unsteered refinements."""
    jobs, lengths_ps = [Moves(file, data) for file in DATASET.glob("*.tethered.parquet")], (20, 80, 160, 320)

    def gain(replicas, length_ps):
        choices = list(combinations(range(4), replicas))
        return plus_minus([np.mean([own.gain_from(runs, length_ps) for runs in choices]) for own in jobs], 1)

    rows = ((replicas, *(gain(replicas, length_ps) for length_ps in lengths_ps)) for replicas in (1, 2, 4))
    print_table((f"Replicas, on {len(jobs)} starts", *(f"{length_ps} ps" for length_ps in lengths_ps)), rows)


if __name__ == "__main__":
    recipes(data := arguments(__doc__).data)
    sampling(data)
