"""What each change to the default recipe does to the GDT_HA gained, from the runs of pipelines/tuning.yaml."""

import numpy as np

from common import DATASET, arguments, print_table
from foldkiln.campaign.choice import energy_merit, frame_weights, trusted_ca_move
from refinement import Moves

# By the word in a job's name.
CHANGES = {"420K": "420 K", "k25": "Tethers of 25 kJ/mol/nm²", "amber19sb": "Amber19SB and OPC3", "pme": "PME"}
LENGTH_PS = 250

data, design, gains = arguments(__doc__).data, [], []
targets = sorted({file.name.split(".")[0] for file in DATASET.glob("*.420K-*")})
for target in targets:
    # The ready-made run has the default recipe.
    for file in [*DATASET.glob(f"{target}.*K-*"), DATASET / f"{target}.given.parquet"]:
        own = Moves(file, data)
        early = own.features["time_ps"] <= LENGTH_PS
        weights = frame_weights(energy_merit({name: values[early] for name, values in own.features.items()}))
        gains.append(own.gain(trusted_ca_move(own.first, np.average(own.moves[early], axis=0, weights=weights))))
        design.append([word in file.name for word in CHANGES] + [target == other for other in targets])
matrix = np.array(design, float)
effects, (squares,), *_ = np.linalg.lstsq(matrix, gains)
errors = np.sqrt(np.diag(np.linalg.inv(matrix.T @ matrix)) * squares / (len(gains) - len(effects)))
print(f"{len(gains)} runs of {len(targets)} targets")
rows = zip(
    CHANGES.values(), matrix.sum(axis=0).astype(int), map("{:+.1f} ± {:.1f}".format, effects, errors), strict=False
)
print_table(("Change", "Runs with it", "Effect on the gain"), rows)
