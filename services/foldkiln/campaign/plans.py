"""The settings of ranking and refinement, resolved into amounts of simulation."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Self, TypeVar

from pydantic import Field, model_validator

from foldkiln.errors import InvalidInput
from foldkiln.limits import MAX_DURATION_PS, MAX_FRAMES
from foldkiln.recipes import resolve
from foldkiln.settings import Settings, fields_of

Key = TypeVar("Key")
MAX_REPLICAS = MAX_EFFORT = 1000
# How far a score may lie behind the leader's and still be changed by a longer run.
_CONTENTION = 0.15
# In shorter replicas, a leg is too brief to judge, and restarts cost too large a share.
_STEERED_PS = 128


CASP_WORD = r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,59}"


class Submission(Settings):
    casp_target: str | None = Field(None, pattern=f"^{CASP_WORD}$")
    casp_author: str = Field("0000-0000-0000", pattern=f"^{CASP_WORD}$")
    casp_round: int = Field(16, ge=7, le=99)
    casp_stage: int = Field(1, ge=1, le=2)
    casp_qmode: int | None = Field(None, ge=1, le=3)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.casp_qmode == 2 and self.casp_round > 14:
            raise ValueError("casp_qmode 2 is written only for rounds up to 14")
        return self


class JobPlan(Settings):
    membrane: bool | None = None
    submission: Submission = Submission()


class SelectPlan(JobPlan):
    classifier: str = ""
    frame_interval_ps: float | None = Field(None, gt=0)

    @classmethod
    def like(cls, plan: "RefinePlan") -> Self:
        return cls(membrane=plan.membrane, submission=plan.submission, classifier=plan.classifier)


class Plan(JobPlan):
    effort: float = Field(1.0, gt=0, le=MAX_EFFORT)
    recipe: dict[str, Any] = Field(default_factory=dict)
    duration_ps: float | None = Field(None, gt=0, le=MAX_DURATION_PS)
    seed: int = Field(0, le=1_000_000)

    @property
    def is_paper(self) -> bool:
        return self.recipe.get("preset") == "paper"

    def whole_frames(self, duration_ps: float) -> float:
        interval_ps = resolve(self.recipe).frame_interval_ps
        if duration_ps > MAX_DURATION_PS:
            raise InvalidInput(
                f"effort and duration_ps come to {duration_ps:g} ps a run, over the limit of {MAX_DURATION_PS}"
            )
        return interval_ps * max(1, round(duration_ps / interval_ps))


class PaperWeights(Settings):
    rmsd: float = Field(0.0, ge=0)
    dssp: float = Field(0.0, ge=0)
    contacts: float = Field(0.0, ge=0)


class RankPlan(Plan):
    static: bool = False
    paper_weights: PaperWeights | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if resolve(self.recipe).protocol != "heat":
            raise ValueError("ranking heats models, so its protocol must be heat")
        if self.static and self.weights:
            raise ValueError("the paper's score needs MD, so it cannot be static")
        if self.weights and not sum(self.weights.values()):
            raise ValueError("at least one of paper_weights must be above 0")
        self.rounds(1)
        return self

    @property
    def weights(self) -> dict[str, float] | None:
        """Those of the paper's score, if that is the score."""
        if self.paper_weights:
            return self.paper_weights.model_dump()
        return dict.fromkeys(PaperWeights.model_fields, 1.0) if self.is_paper else None

    @staticmethod
    def in_contention(scores: Mapping[Key, float]) -> list[Key]:
        """The heated models near enough to the leader to be worth a longer run, best first; none if it is alone."""
        near = [
            key
            for key in sorted(scores, key=lambda key: -scores[key])
            if scores[key] > max(scores.values()) - _CONTENTION
        ]
        return near if len(near) > 1 else []

    def rounds(self, models: int) -> list[tuple[int, float]]:
        """For each round of heating: at most how many models, and up to what time."""
        if self.static:
            return []
        if self.weights:
            return [(models, self.whole_frames(self.effort * (self.duration_ps or 500)))]
        # More effort buys more models and longer runs in equal measure.
        width = math.sqrt(self.effort)
        length_ps = self.effort / width * (self.duration_ps or 120)
        return [
            (max(2, round(count * width)), self.whole_frames(share * length_ps)) for count, share in ((8, 0.5), (4, 1))
        ]

    def most_ps(self, models: int) -> float:
        rounds = [(0, 0.0), *self.rounds(models)]
        return sum(count * (time_ps - before_ps) for (_, before_ps), (count, time_ps) in pairwise(rounds))


class RefinePlan(Plan):
    replicas: int | None = Field(None, ge=1, le=MAX_REPLICAS)
    classifier: str = ""
    steer: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _default_protocol(cls, values: dict[str, Any]) -> dict[str, Any]:
        recipe = values.get("recipe", {})
        return {
            **values,
            "recipe": {"protocol": "point_rst" if recipe.get("preset") == "paper" else "tethered", **recipe},
        }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        replicas, duration_ps = self.sampling()
        if replicas * duration_ps > MAX_FRAMES * resolve(self.recipe).frame_interval_ps:
            raise ValueError(f"the runs come to more than the limit of {MAX_FRAMES} frames; raise frame_interval_ps")
        return self

    def sampling(self) -> tuple[int, float]:
        """How many replicas, and the length of each."""
        replicas, length_ps = 8, 128.0
        if self.is_paper:
            replicas, length_ps = (5, 10_000.0) if resolve(self.recipe).is_biased else (8, 3000.0)
        return self.replicas or replicas, self.whole_frames(self.effort * (self.duration_ps or length_ps))

    @property
    def is_steered(self) -> bool:
        replicas, length_ps = self.sampling()
        suitable = self.recipe["protocol"] == "tethered" and replicas > 1 and length_ps >= _STEERED_PS
        return suitable if self.steer is None else self.steer


def resolved_settings(request: Any) -> dict[str, Any]:
    """All that a request of the campaign service, or one target, comes to."""
    kinds: dict[str, type[JobPlan]] = {
        "RankSettings": RankPlan,
        "RefineSettings": RefinePlan,
        "SelectSettings": SelectPlan,
    }
    resolved = {}
    for field in request.DESCRIPTOR.fields:
        if field.message_type and (name := field.message_type.name) in kinds:
            plan = kinds[name].checked(fields_of(getattr(request, field.name)))
            own = resolved[name.removesuffix("Settings").lower()] = plan.model_dump()
            if isinstance(plan, Plan):
                own["recipe"] = resolve(plan.recipe).model_dump()
            if isinstance(plan, RefinePlan):
                own["replicas"], own["replica_ps"] = plan.sampling()
                own["steer"] = plan.is_steered
    return resolved
