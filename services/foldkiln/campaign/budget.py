"""Scale a target's efforts to a budget of simulated time."""

import math

from foldkiln.campaign.plans import MAX_EFFORT, RankPlan, RefinePlan
from foldkiln.errors import InvalidInput
from foldkiln.settings import fields_of
from foldkiln.v1.campaign_pb2 import Target


def most_ps(target: Target) -> float:
    """The most that a target can simulate. Ranking often needs less."""
    refinement_ps = math.prod(RefinePlan.checked(fields_of(target.refine)).sampling())
    if target.HasField("start"):
        return 0 if target.trajectories else refinement_ps
    return RankPlan.checked(fields_of(target.rank)).most_ps(len(target.models)) + target.refine_best * refinement_ps


def fit_to_budget(target: Target) -> None:
    budget_ps = 1000 * target.budget_ns
    if not 0 < budget_ps < math.inf:
        raise InvalidInput(f"budget_ns must be above 0, got {target.budget_ns:g}")
    if not (planned_ps := most_ps(target)):
        return
    efforts = [(settings.effort or 1) * budget_ps / planned_ps for settings in (target.rank, target.refine)]
    # Runs are whole frames and shortlists whole models, so the first guess may overshoot.
    for step in range(100):
        target.rank.effort, target.refine.effort = (min(effort, MAX_EFFORT) * 0.97**step for effort in efforts)
        if most_ps(target) <= budget_ps:
            return
    raise InvalidInput(f"budget_ns is too small: a single frame for each run needs {most_ps(target) / 1000:g}")
