"""The cost that `refine` estimates, against what it then spends, on a large protein."""

import re
import subprocess

from common import COMMAND, arguments, cpu_s, empty_store, print_table
from foldkiln.structure.read import read_model

model = arguments(__doc__).data / "chains/high-resolution/1smd_A.pdb.gz"
with empty_store() as folder:
    before, sampling = cpu_s(), ("--replicas", "2", "--duration-ps", "32", "--steer")
    printed = subprocess.run(
        [*COMMAND, "refine", model, "-o", folder / "out", *sampling], check=True, capture_output=True, text=True
    )
    spent = (cpu_s() - before) / 60
estimate = re.search(r"an estimated ([\d.]+)", printed.stderr)[1]
print_table(("Residues", "Estimate, core-minutes", "Spent"), [(len(read_model(model)), estimate, f"{spent:.1f}")])
