"""CPU time and peak memory of the commands that need no MD, on inputs of growing size."""

import os
import subprocess

import numpy as np

from common import COMMAND, arguments, empty_store, print_table
from foldkiln.structure.read import read_model
from foldkiln.structure.trajectory import Frames, write_xtc
from foldkiln.structure.write import to_pdb

RANDOM = np.random.default_rng(0)


def measured(*arguments) -> tuple[float, float]:
    """A command's CPU seconds with its workers', and the peak MB of the largest of them."""
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"foldkiln {arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def noisy(structure, count: int) -> np.ndarray:
    return structure.xyz + RANDOM.normal(0, 0.03, (count, len(structure), 1, 3)).astype(np.float32)


options = arguments(__doc__, large="go up to 5,000 models and 100,000 frames")
pool = options.data / "pools/casp13/T0953s1"
models = [read_model(path) for path in sorted((pool / "models").iterdir())]
rows = []
with empty_store() as folder:
    (topology := folder / "topology.pdb").write_text(to_pdb(models[0]))
    for count in (5, 500, 5000) if options.large else (5, 50, 500):
        (inputs := folder / f"models-{count}").mkdir()
        for i in range(count):
            model = models[i % len(models)]
            (inputs / f"{i}.pdb").write_text(to_pdb(model.moved(noisy(model, 1)[0])))
        rank = ("rank", inputs, "--static", "-o", folder / "out")
        rows.append(("rank --static", f"{count} models", *measured(*rank)))
        rows.append(("compare", f"{count} models", *measured("compare", inputs, "--native", pool / "native.pdb.gz")))
    for count in (10_000, 100_000) if options.large else (1000, 10_000):
        chunks = (Frames(np.arange(start, start + 500), noisy(models[0], 500)) for start in range(0, count, 500))
        write_xtc(frames := folder / f"{count}.xtc", models[0], chunks)
        features = (
            "features",
            frames,
            "--topology",
            topology,
            "--only",
            "deeptrajectory",
            "-o",
            folder / "out.parquet",
        )
        rows.append(("features, 19", f"{count} frames", *measured(*features)))
print_table(
    ("Command", "Input", "Core-seconds", "Peak MB"), ((*row[:2], f"{row[2]:.1f}", f"{row[3]:.0f}") for row in rows)
)
