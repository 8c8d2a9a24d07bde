"""Rank a pool: score everything, heat the shortlist, and extend the runs still in contention."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from foldkiln.campaign.job import Job
from foldkiln.campaign.plans import RankPlan
from foldkiln.campaign.ranked import Entry, written
from foldkiln.errors import InvalidInput
from foldkiln.rows import Table
from foldkiln.runtime.models import load_model
from foldkiln.settings import fields_of
from foldkiln.structure.membrane import in_membrane
from foldkiln.v1 import campaign_pb2, featurization_pb2, inference_pb2, simulation_pb2

# The paper's validity rule. It prints 2.5 Å, which hardly any protein stays within at 500 K; its tools work in nm.
_INVALID_RMSD_ANGSTROM = 25
_PAPER_FEATURES = ("start_rmsd_angstrom", "dssp_retained", "contacts_retained")
_MEMBRANE = (
    "This looks like a membrane protein, so it was not heated: in hot water even its native would fall apart. "
    "This is the static ranking. Set membrane=false to heat it anyway."
)


def rank(job: Job, request: campaign_pb2.RankRequest) -> campaign_pb2.Results:
    plan = RankPlan.checked(fields_of(request.settings))
    job.report("scoring every model", 0)
    pool = job.client.featurization.AssessPool(featurization_pb2.AssessPoolRequest(models=request.models))
    entries = [Entry(assessed.model, assessed.failure or "ok") for assessed in pool.models]
    scored = [entry for entry in entries if entry.status == "ok"]
    if not scored:
        raise InvalidInput(f"no model can be ranked; {entries[0].model.name}: {entries[0].status}")

    contenders, notes = _score(job, plan, pool.signals, scored), []
    if not plan.static and (_in_membrane(job, contenders[:3]) if plan.membrane is None else plan.membrane):
        plan = RankPlan(static=True, submission=plan.submission)
        contenders, notes = _score(job, plan, pool.signals, scored), [_MEMBRANE]
    shortlist = scored if plan.weights else contenders
    rounds = plan.rounds(len(scored))
    gained_ps = np.diff([0, *(time_ps for _, time_ps in rounds)])
    spent_ps = np.cumsum([0, *(gained_ps * [min(count, len(shortlist)) for count, _ in rounds])])
    for (count, time_ps), span in zip(rounds, pairwise(spent_ps / (spent_ps[-1] or 1)), strict=True):
        if shortlist:
            _heat(job.part(*span), plan, shortlist[:count], time_ps)
            contenders = _score(job, plan, pool.signals, scored)
            shortlist = plan.in_contention({entry: entry.score for entry in scored if entry.frames})

    return written(job, pool.signals, entries, contenders, plan.submission, notes)


def _heat(job: Job, plan: RankPlan, entries: Sequence[Entry], time_ps: float) -> None:
    recipe = simulation_pb2.Recipe(**plan.recipe)
    runs = [
        simulation_pb2.Run(model=entry.model, recipe=recipe, duration_ps=time_ps, seed=plan.seed) for entry in entries
    ]
    stage = f"heating {len(runs)} model{'s' * (len(runs) > 1)} to {time_ps:g} ps"
    for entry, result in zip(entries, job.simulate(runs, stage), strict=True):
        job.report(stage, 1)
        if result.failure:
            entry.status, entry.frames = f"not simulated: {result.failure}", []
            continue
        entry.simulated_ps, entry.notes, entry.engine = result.simulated_ps, result.notes, result.engine
        entry.frames = job.featurize(
            featurization_pb2.Sources(trajectories=[result.trajectory]), _PAPER_FEATURES if plan.weights else ()
        )
        rmsd_angstrom = Table.from_rows(entry.frames[-1:])["start_rmsd_angstrom"][-1]
        if plan.weights and rmsd_angstrom > _INVALID_RMSD_ANGSTROM:
            entry.status, entry.frames = (
                f"invalid: it moved {rmsd_angstrom:.0f} Å, over the limit of {_INVALID_RMSD_ANGSTROM}",
                [],
            )


def _score(job: Job, plan: RankPlan, signals: str, entries: Sequence[Entry]) -> list[Entry]:
    """Update every entry's parts. Returns the entries from best to worst, with one of each set of copies."""
    request = inference_pb2.ScoreModelsRequest(
        signals=signals,
        heatings=[
            inference_pb2.Heating(model=i, frames=entry.frames) for i, entry in enumerate(entries) if entry.frames
        ],
        paper=inference_pb2.PaperWeights(**plan.weights) if plan.weights else None,
    )
    response = job.client.inference.ScoreModels(request)
    for i, entry in enumerate(entries):
        entry.parts, entry.terms = (
            {own.name: own.values[i] for own in rows.columns} for rows in (response.scores, response.terms)
        )
    return [entries[i] for i in response.contenders]


def _in_membrane(job: Job, best: Sequence[Entry]) -> bool:
    """By most of the best models, since a poor one can have an oily surface by mistake."""
    return 2 * sum(any(in_membrane(load_model(job.store, entry.model))) for entry in best) > len(best)
