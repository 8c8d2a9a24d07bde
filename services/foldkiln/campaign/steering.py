"""Steer a refinement's replicas: after each leg, the worse ones give way to the best."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from foldkiln.campaign.job import Job
from foldkiln.campaign.plans import RefinePlan
from foldkiln.campaign.snapshots import Snapshots, frame_merits
from foldkiln.campaign.start import Start
from foldkiln.recipes import resolve
from foldkiln.v1.simulation_pb2 import Run, RunResult, Snapshot

# A replica keeps about half of its lead for one leg of this length. Each leg starts every worker, or pod, anew.
_LEG_PS, _FEWEST_LEGS, _MOST_LEGS = 32, 4, 8
# Sampling ends once this share of all the frames that were planned is improved.
_ENOUGH = 0.5


def legs(duration_ps: float) -> int:
    return min(max(round(duration_ps / _LEG_PS), _FEWEST_LEGS), _MOST_LEGS)


def restarts(merits: NDArray) -> dict[int, tuple[int, int]]:
    """For the worse half of the replicas: the replica and the frame that each gives way to.

    `merits` is (replicas, frames). Restarts take the best moments of the best quarter, in turn.
    """
    order = np.argsort(merits.mean(axis=1), kind="stable").tolist()
    leaders = order[::-1][: max(1, len(order) // 4)]
    return {
        run: (leader, int(uniform_filter1d(merits[leader], 5).argmax()))
        for run, leader in zip(order[: len(order) // 2], cycle(leaders))
    }


def steered(
    job: Job, start: Start, plan: RefinePlan, runs: Sequence[Run], stage: str
) -> tuple[Sequence[RunResult], list[str]]:
    """The runs and their restarts, which together are no longer than the runs alone would be, and notes."""
    interval_ps = resolve(plan.recipe).frame_interval_ps
    frames = round(runs[0].duration_ps / interval_ps)
    planned, restarted = len(runs) * frames, 0
    ends = sorted({round(end) for end in np.linspace(0, frames, legs(runs[0].duration_ps) + 1).tolist()})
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
        merits = frame_merits(judged, end - begin).reshape(len(lanes), -1)
        for lane, (source, frame) in restarts(merits).items():
            stopped.append(results[lane])
            improved, restarted = improved + counts[lane], restarted + 1
            before = begin - began[lanes[source].seed]
            lanes[lane].origin.CopyFrom(Snapshot(trajectory=trajectories[source], frame=before + frame))
            began[lanes[lane].seed] = end
    return [*results, *stopped], [f"steering restarted {restarted} replicas from better snapshots"]
