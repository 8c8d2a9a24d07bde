"""Write a trained classifier's card."""

from collections.abc import Sequence

import numpy as np

from foldkiln.classifier.card import Card
from foldkiln.classifier.predict import decide
from foldkiln.signals import FEATURE_VERSION
from foldkiln.training.dataset import Sample
from foldkiln.training.fit import Fitted
from foldkiln.training.frames import Frames, joined
from foldkiln.training.metrics import class_figures
from foldkiln.training.plan import TrainPlan

_PAPERS_INTERVAL_PS = 2.0


def card_for(samples: Sequence[Sample], frames: Frames, plan: TrainPlan, fitted: Fitted) -> Card:
    steps_ps = np.diff(joined(samples, "time_ps"))
    figures = {}
    if not np.isnan(fitted.held_out).any():
        by_class = class_figures(frames.labels, fitted.held_out, decide(fitted.held_out, fitted.threshold))
        figures = {
            "method": "each member on the proteins that it was kept from, on which the threshold was also chosen",
            **{
                name: {key: None if np.isnan(v) else round(v, 4) for key, v in own.items()}
                for name, own in by_class.items()
            },
        }
    has_starts = all(sample.start.features for sample in samples)
    return Card(
        feature_version=FEATURE_VERSION,
        inputs=plan.input_names,
        threshold=fitted.threshold,
        frame_interval_ps=round(float(np.median(steps_ps[steps_ps > 0])), 4)
        if (steps_ps > 0).any()
        else _PAPERS_INTERVAL_PS,
        farthest_angstrom=round(1.25 * float(joined(samples, "start_rmsd_angstrom").max()), 2) if has_starts else None,
        protocols=sorted({sample.protocol for sample in samples}),
        data={
            "frames": len(frames.labels),
            "runs": len(frames.runs),
            "proteins": len(np.unique(frames.family)),
            "targets": sorted({sample.target for sample in samples}),
            "features_by": "foldkiln" if has_starts else "DeepTrajectory's authors",
        },
        settings=plan.model_dump(),
        figures=figures,
    )
