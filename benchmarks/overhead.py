"""How much of a default campaign's CPU time is not mdrun, on the example: a protein this small is the worst case."""

import subprocess

from common import COMMAND, arguments, cpu_s, empty_store, print_table
from foldkiln.runtime.store import Store, key_of
from support import MODELS, NATIVE

arguments(__doc__, needs_data=False)
with empty_store() as folder:
    (folder / "default.yaml").write_text(f"targets: [{{name: a, models: {MODELS}, native: {NATIVE}, refine_best: 1}}]")
    before = cpu_s()
    subprocess.run([*COMMAND, "campaign", folder / "default.yaml", "-o", folder / "out"], check=True)
    total_s, mdrun_s, preparing_s, store = cpu_s() - before, 0, 0, Store()
    for name in store.children("runs"):
        key = key_of([f"runs/{name}", last := store.read(f"runs/{name}")])
        while segment := store.read(f"segments/{key}"):
            key, last = key_of([key, segment]), segment
        mdrun_s, preparing_s = mdrun_s + last["mdrun_cpu_s"], preparing_s + last["prepare_cpu_s"]
rest_s = total_s - mdrun_s - preparing_s
print_table(
    ("mdrun, core-s", "Preparation", "All else", "All else's share, preparation aside"),
    [(f"{mdrun_s:.0f}", f"{preparing_s:.0f}", f"{rest_s:.0f}", f"{rest_s / (rest_s + mdrun_s):.1%}")],
)
