"""The GDT_HA that the default refinement gains with and without steering, by classifiers that never saw the protein.

With the store of pipelines/dataset.yaml, only the restarted replicas are simulated.
"""

import tempfile

import foldkiln
from common import arguments, plus_minus, print_table
from folds import out_of_fold_classifiers
from moves import entries
from refinement import tmscore_gdt_ha

CASES = (
    *("cameo_2017-10-21_26_1", "cameo_2017-10-21_29_1", "cameo_2017-10-21_32_1", "cameo_2017-10-28_134_1"),
    *("R1002-D2", "casp12_T0892D1", "casp12_T0893D1", "casp14_af2_T1073"),
)

data, rows = arguments(__doc__).data, []
with foldkiln.connect() as kiln, tempfile.TemporaryDirectory() as folder:
    classifiers = out_of_fold_classifiers(kiln)
    for case in CASES:
        entry, row = entries()[f"{case}.tethered"], [case]
        start, native = data / entry.start, data / entry.native
        for steer in (False, True):
            refined = kiln.refine(start, folder, steer=steer, classifier=classifiers[case], **entry.refine)
            runs = refined.table("snapshots.tsv")["run"]
            gain = tmscore_gdt_ha(refined.best, native) - tmscore_gdt_ha(start, native)
            row += [round(gain, 1), len(set(runs)), len(runs)]
        rows.append(row)
print_table(("Case", *(f"{what}, {how}" for how in ("plain", "steered") for what in ("Gain", "Runs", "Frames"))), rows)
print(f"Steered less plain: {plus_minus([row[4] - row[1] for row in rows], 1)}")
