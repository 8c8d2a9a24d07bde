"""The GDT_HA that refinement gains with and without steering, by classifiers that never saw the protein."""

import tempfile

import foldkiln
from common import arguments, plus_minus, print_table
from folds import out_of_fold_classifiers
from refinement import tmscore_gdt_ha

CASES = ("cameo_2017-10-21_26_1", "cameo_2017-10-21_29_1", "cameo_2017-10-21_32_1", "casp14_af2_T1073")
SAMPLING = {"replicas": 4, "duration_ps": 64}

data, rows = arguments(__doc__).data, []
with foldkiln.connect() as kiln, tempfile.TemporaryDirectory() as folder:
    classifiers = out_of_fold_classifiers(kiln)
    for case in CASES:
        start, native, row = *(data / "refine" / case / f"{name}.pdb.gz" for name in ("start", "native")), [case]
        # Steering goes first, so that the replicas that it keeps are shared with the plain run.
        for steer in (True, False):
            refined = kiln.refine(start, folder, steer=steer, classifier=classifiers[case], **SAMPLING)
            runs = refined.table("snapshots.tsv")["run"]
            row += [
                round(tmscore_gdt_ha(refined.best, native) - tmscore_gdt_ha(start, native), 1),
                len(set(runs)),
                len(runs),
            ]
        rows.append(row)
print_table(("Case", *(f"{what}, {how}" for how in ("steered", "plain") for what in ("Gain", "Runs", "Frames"))), rows)
print(f"Steered less plain: {plus_minus([row[1] - row[4] for row in rows], 1)}")
