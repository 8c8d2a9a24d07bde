"""Turn trajectories into refined models: choose frames, average them and rebuild the averages."""

from collections.abc import Sequence

import numpy as np

from foldkiln.campaign import casp
from foldkiln.campaign.choice import LEANING, frame_weights
from foldkiln.campaign.job import Job
from foldkiln.campaign.model_files import to_model_cif, with_confidence
from foldkiln.campaign.models import five_models
from foldkiln.campaign.plans import SelectPlan
from foldkiln.campaign.reports import refinement_report
from foldkiln.campaign.snapshots import Judged, Snapshots, frame_merits, joined_features
from foldkiln.campaign.start import Start, load_start
from foldkiln.rows import to_tsv
from foldkiln.settings import fields_of
from foldkiln.v1 import campaign_pb2
from foldkiln.v1.common_pb2 import Trajectory


def select(job: Job, request: campaign_pb2.SelectRequest) -> campaign_pb2.Results:
    plan = SelectPlan.checked(fields_of(request.settings))
    return select_from(job, load_start(job, request.start, (), plan.membrane), request.trajectories, plan)


def select_from(
    job: Job, start: Start, trajectories: Sequence[Trajectory], plan: SelectPlan, notes: Sequence[str] = ()
) -> campaign_pb2.Results:
    snapshots = Snapshots(job.part(0, 0.8), start, trajectories[0])
    runs = snapshots.judged(trajectories, plan.classifier, plan.frame_interval_ps or 0)
    weights = frame_weights(frame_merits(runs, lean=LEANING))
    features = joined_features(runs)

    job.report("averaging and rebuilding", 0.8)
    (weighted, even), frames = snapshots.averaged(trajectories, [weights, np.ones(len(weights))])
    models, verdicts = five_models(start, weighted, even)
    results = campaign_pb2.Results(
        files={"snapshots.xtc": frames, "topology.pdb": snapshots.topology.digest},
        notes=[*verdicts, _method(runs), *start.notes(), *notes],
        versions={"classifier": runs[0].classes.classifier},
    )
    table = {
        "frame": np.arange(1, len(weights) + 1),
        "run": np.repeat(np.arange(1, len(runs) + 1), [len(run.classes.classes) for run in runs]),
        "time_ps": features["time_ps"],
        "class": [name for run in runs for name in run.classes.classes],
        "weight": weights * len(weights),
        **{
            name: np.concatenate([getattr(run.classes, name) for run in runs])
            for name in ("p_improved", "p_unchanged", "p_decreased")
        },
        **features,
    }
    texts = {
        "snapshots.tsv": to_tsv(table),
        "casp.ts": casp.structures(casp.header(job.store, start.model, plan.submission), models),
        "report.html": refinement_report(start, models, table, results.notes),
    }
    for number, model in enumerate(models, 1):
        texts[f"refined_{number}.pdb"] = with_confidence(model, start.ligands)
        texts[f"refined_{number}.cif"] = to_model_cif(model, start.ligands, start.in_pool.score)
    results.files.update({name: job.put(text) for name, text in texts.items()})
    return results


def _method(runs: Sequence[Judged]) -> str:
    """A sentence that says what the frames were weighted by."""
    classifier, stride = runs[0].classes.classifier, max(run.classes.stride for run in runs)
    if unlike := next((run.classes.unlike for run in runs if run.classes.unlike), ""):
        return (
            f"Frames were picked by statistical potentials, not by the classifier {classifier}: {unlike}. "
            "Their classes are only a rough guide."
        )
    classes = [name for run in runs for name in run.classes.classes]
    resampled = f", after resampling each run into {stride} at the spacing that it was trained on" * (stride > 1)
    return (
        f"Frames were picked by the classifier {classifier}{resampled}. "
        f"It is confident that {classes.count('improved')} of {len(classes)} are improved."
    )
