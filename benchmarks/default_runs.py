"""Run pipelines/dataset-default.yaml into results/dataset, each start by a classifier that never saw its protein.

The costs that it prints hold for a store that has none of these runs.
"""

import shutil
import tempfile
from pathlib import Path

import yaml

import foldkiln
from common import CAMPAIGN, PIPELINES, arguments, cpu_s, print_table
from foldkiln.structure.read import read_model
from folds import out_of_fold_classifiers

data, rows = arguments(__doc__).data, []
campaign = yaml.safe_load((PIPELINES / "dataset-default.yaml").read_text())
with foldkiln.connect() as kiln:
    classifiers = out_of_fold_classifiers(kiln)
for entry in campaign["targets"]:
    own = entry | {"refine": {"classifier": classifiers.get(entry["name"].split("/")[0], "fold-0")}}
    before = cpu_s()
    with tempfile.TemporaryDirectory() as folder, foldkiln.connect() as kiln:
        Path(folder, "one.yaml").write_text(yaml.safe_dump(campaign | {"root": str(data), "targets": [own]}))
        kiln.campaign(Path(folder, "one.yaml"), Path(folder, "out"))
        shutil.copytree(Path(folder, "out", entry["name"]), CAMPAIGN / entry["name"], dirs_exist_ok=True)
    rows.append((entry["name"], len(read_model(data / entry["start"])), f"{(cpu_s() - before) / 60:.1f}"))
print_table(("Start", "Residues", "Core-minutes"), rows)
