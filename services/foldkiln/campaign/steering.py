"""Steer a refinement's replicas by the classifier, in legs of equal length."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from foldkiln.campaign.job import Job
from foldkiln.campaign.plans import RefinePlan
from foldkiln.campaign.snapshots import Snapshots
from foldkiln.campaign.start import Start
from foldkiln.recipes import resolve
from foldkiln.v1.simulation_pb2 import Run, RunResult, Snapshot

_LEGS = 4
# A replica has decayed if its log odds over the last leg lie this far behind the best one's, and below even.
_DECAYED = 0.2
# Sampling ends once this share of all the frames that were planned is improved.
_ENOUGH = 0.5


def restarts(merits: Sequence[NDArray], leg_frames: int) -> dict[int, tuple[int, int]]:
    """For the decayed replicas, half of all at most: the replica and the frame that each gives way to.

    `merits` has each replica's log odds of improved against decreased. Restarts take the others' best recent frames.
    """
    recent = np.array([merit[-leg_frames:].mean() for merit in merits])
    order = np.argsort(recent).tolist()
    decayed = [run for run in order[: len(order) // 2] if recent[run] < min(recent.max() - _DECAYED, 0)]
    return {
        run: (
            source,
            len(merits[source]) - leg_frames + int(uniform_filter1d(merits[source][-leg_frames:], 5).argmax()),
        )
        for run, source in zip(decayed, order[::-1], strict=False)
    }


def steered(
    job: Job, start: Start, plan: RefinePlan, runs: Sequence[Run], stage: str
) -> tuple[Sequence[RunResult], list[str]]:
    """The runs and their restarts, which together are no longer than the runs alone would be, and notes."""
    interval_ps = resolve(plan.recipe).frame_interval_ps
    frames = round(runs[0].duration_ps / interval_ps)
    planned, restarted = len(runs) * frames, 0
    ends = sorted({0, *(round(frames * (leg + 1) / _LEGS) for leg in range(_LEGS))})
    lanes, began = list(runs), dict.fromkeys((run.seed for run in runs), 0)
    stopped: list[RunResult] = []
    improved = 0
    for begin, end in pairwise(ends):
        for run in lanes:
            run.duration_ps = (end - began[run.seed]) * interval_ps
        results = job.part(begin / frames, end / frames).simulate(lanes, stage)
        stopped += [result for result in results if result.failure]
        lanes = [run for run, result in zip(lanes, results, strict=True) if not result.failure]
        results = [result for result in results if not result.failure]
        if end == frames or not results:
            break
        quiet = replace(job, report=lambda *_, done=end / frames: job.report(stage, done))
        trajectories = [result.trajectory for result in results]
        judged = Snapshots(quiet, start, trajectories[0]).judged(trajectories, plan.classifier)
        counts = [list(run.classes.classes).count("improved") for run in judged]
        if improved + sum(counts) >= _ENOUGH * planned:
            return [*results, *stopped], [
                f"steering finished after {end / frames:.0%} of the time, with enough improved frames"
            ]
        if any(run.classes.unlike for run in judged):
            continue
        for lane, (source, frame) in restarts([run.merit for run in judged], end - begin).items():
            stopped.append(results[lane])
            improved, restarted = improved + counts[lane], restarted + 1
            lanes[lane].origin.CopyFrom(Snapshot(trajectory=trajectories[source], frame=frame))
            began[lanes[lane].seed] = end
    return [*results, *stopped], [f"steering restarted {restarted} replicas from better snapshots"]
