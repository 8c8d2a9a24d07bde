"""Refine a model: sample around it with restrained MD, then choose and average."""

import numpy as np

from foldkiln.campaign.job import Job
from foldkiln.campaign.plans import MAX_REPLICAS, RefinePlan, SelectPlan
from foldkiln.campaign.select import select_from
from foldkiln.campaign.start import load_start
from foldkiln.campaign.steering import legs, steered
from foldkiln.errors import SimulationFailed
from foldkiln.settings import fields_of
from foldkiln.v1 import campaign_pb2, simulation_pb2

# The first replica's first stretch measures this machine's speed on this system.
_PILOT_PS = 4


def refine(job: Job, request: campaign_pb2.RefineRequest) -> campaign_pb2.Results:
    plan = RefinePlan.checked(fields_of(request.settings))
    job.report("assessing the model", 0)
    start = load_start(job, request.model, request.pool, plan.membrane)
    replicas, duration_ps = plan.sampling()
    assessment = start.alone if plan.recipe["protocol"] == "tethered" else start.in_pool

    def run(replica: int, time_ps: float) -> simulation_pb2.Run:
        return simulation_pb2.Run(
            model=start.model,
            recipe=simulation_pb2.Recipe(**plan.recipe),
            duration_ps=time_ps,
            seed=plan.seed * MAX_REPLICAS + replica,
            pool=assessment.pool,
            error_nm=assessment.error_nm.round(3).tolist(),
            held=np.flatnonzero(start.membrane).tolist(),
        )

    (pilot,) = job.part(0, 0).simulate([run(0, plan.whole_frames(min(_PILOT_PS, duration_ps)))], "preparing the system")
    if pilot.failure:
        raise SimulationFailed(f"{request.model.name}: {pilot.failure}")
    # The pilot's speed is low on a busy machine, and its CPU time is high by mdrun's start-up.
    seconds_per_ps = min(86.4 / max(pilot.ns_per_day, 0.01), pilot.mdrun_cpu_s / pilot.simulated_ps)
    boxes = replicas + plan.is_steered * (legs(duration_ps) - 1) * (replicas // 2)
    minutes = (boxes * pilot.prepare_cpu_s + replicas * duration_ps * seconds_per_ps) / 60
    stage = f"sampling {replicas} × {duration_ps:g} ps, an estimated {minutes:.1f} core-minutes"
    runs = [run(replica, duration_ps) for replica in range(replicas)]
    if plan.is_steered:
        results, notes = steered(job.part(0, 0.97), start, plan, runs, stage)
    else:
        results, notes = job.part(0, 0.97).simulate(runs, stage), []

    finished = [result for result in results if not result.failure]
    if not finished:
        raise SimulationFailed(f"{request.model.name}: {results[0].failure}")
    notes += [note for result in finished for note in result.notes if not note.startswith("simulated without")]
    notes += [f"left out a replica: {result.failure}" for result in results if result.failure]
    refined = select_from(
        job.part(0.97, 1),
        start,
        [result.trajectory for result in finished],
        SelectPlan.like(plan),
        [f"{note[0].upper()}{note[1:]}." for note in dict.fromkeys(notes)],
    )
    refined.versions["gromacs"] = pilot.engine
    return refined
