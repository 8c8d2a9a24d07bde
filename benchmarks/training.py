"""Load a made-up table as large as DeepTrajectory's, time epochs on it, and time inference against featurization."""

import resource
import time

import numpy as np
import pyarrow
import torch
from pyarrow import csv

import foldkiln
from common import arguments, cpu_s, empty_store, print_table
from foldkiln.classifier.inputs import PUBLISHED
from foldkiln.training.dataset import read_samples
from foldkiln.training.fit import Fitter
from foldkiln.training.frames import Frames
from foldkiln.training.plan import resolve
from foldkiln.v1.inference_pb2 import ClassifyRunsRequest, RunFrames, RunStart

TARGETS, RUNS, FRAMES = 42, 27, 1500


def target_table(target):
    random, rows = np.random.default_rng(target), RUNS * FRAMES
    keys = {"TR": [f"TR{target}"] * rows, "RUNTYPE": ["no_rst"] * rows, "RUN": np.arange(rows) // FRAMES}
    features = {name: random.normal(size=rows) for name in PUBLISHED}
    labels = np.digitize(features["N_DOOP"] + random.normal(size=rows), [-2, -1])
    return pyarrow.table(
        keys | features | {"TIME_PS": np.arange(rows) % FRAMES * 2, "LABEL_D_GDTTS_COARSE_CRY": labels}
    )


def epoch_s(frames, plan):
    epochs, began = Fitter(frames, plan).epochs(), time.process_time()
    next(epochs)
    return time.process_time() - began


data = arguments(__doc__).data
torch.set_num_threads(1)
with empty_store() as folder:
    with csv.CSVWriter(folder / "table.csv", target_table(0).schema) as writer:
        for target in range(TARGETS):
            writer.write_table(target_table(target))
    before, plan = cpu_s(), resolve({"inputs": "paper"})
    frames = Frames.of(read_samples(folder / "table.csv"), plan.input_names)
    loading_s, default_s = cpu_s() - before, epoch_s(frames, plan)
    # The paper's network gets two runs, and its time is scaled up.
    paper_s = (
        epoch_s(frames.only(np.arange(len(frames.labels)) < 2 * FRAMES), resolve({"preset": "paper"}))
        * len(frames.runs)
        / 2
    )
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print_table(
        (
            "Rows",
            "Loading, core-s",
            "Peak MB, PyTorch included",
            "An epoch, core-s",
            "The paper's network, extrapolated",
        ),
        [(len(frames.labels), f"{loading_s:.0f}", f"{peak_mb:.0f}", f"{default_s:.0f}", f"{paper_s:.0f}")],
    )

    start = data / "trajectories/cameo_2017-10-21_26_1/start.pdb.gz"
    with foldkiln.connect(jobs=1) as kiln:
        (own,) = kiln.stream_features(start, None, None, ["classifier"])
        for _ in range(2):
            began = time.process_time()
            run = RunFrames(frames=kiln.stream_features(start.with_name("frames.xtc"), start, None, ["classifier"]))
            featurized = time.process_time()
            kiln.client.inference.ClassifyRuns(
                ClassifyRunsRequest(start=RunStart(features=own, residues=50, score=0.7), runs=[run])
            )
        share = (time.process_time() - featurized) / (featurized - began)
    print(f"Classifying 251 frames of 50 residues takes {share:.1%} of the CPU time of featurizing them.")
