"""The model that a refinement begins from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foldkiln.campaign.job import Job
from foldkiln.errors import InvalidInput, about
from foldkiln.rows import Table
from foldkiln.runtime.models import load_ligands, load_model
from foldkiln.structure.ligands import Ligands
from foldkiln.structure.membrane import in_membrane
from foldkiln.structure.model import Structure
from foldkiln.structure.repair import Repaired, repair
from foldkiln.v1.common_pb2 import Model
from foldkiln.v1.featurization_pb2 import AssessPoolRequest
from foldkiln.v1.inference_pb2 import EstimateErrorsRequest, ScoreModelsRequest


@dataclass(frozen=True)
class Assessment:
    score: float  # the expected GDT_TS
    plddt: float  # its mean, from 0 to 1, or NaN
    error_nm: NDArray  # each residue's expected Cα error
    pool: list[Model]  # the other models that could be used


@dataclass(frozen=True)
class Start:
    model: Model
    given: Structure
    sound: Repaired
    ligands: Ligands
    membrane: NDArray  # (n,): the given residues that lie in one
    # What is simulated and classified depends on the model alone, so that a growing pool repeats no MD.
    alone: Assessment
    in_pool: Assessment

    @property
    def held(self) -> NDArray:
        """(n,): the given residues that must not move."""
        return self.membrane | self.ligands.near(self.given.xyz)

    def notes(self) -> list[str]:
        notes = []
        if self.ligands:
            notes.append(
                f"Left out of the simulation, and put back in the models as they were: {self.ligands}. "
                f"The {self.ligands.near(self.given.xyz).sum()} residues that touch them were held still."
            )
        if self.membrane.any():
            notes.append(
                f"This looks like a membrane protein, and water is no place for one, so its {self.membrane.sum()} "
                "residues in the membrane were held still. Set membrane=false if it is not."
            )
        return notes


def load_start(job: Job, model: Model, pool: Sequence[Model], membrane: bool | None) -> Start:
    first = Model(name=model.name, digest=model.digest, index=model.index)
    alone, given = assess(job, first), load_model(job.store, first)
    with about(model.name):
        sound = repair(given)
    ligands, in_pool = load_ligands(job.store, first), assess(job, first, pool) if pool else alone
    return Start(first, given, sound, ligands, in_membrane(given, membrane), alone, in_pool)


def assess(job: Job, model: Model, pool: Sequence[Model] = ()) -> Assessment:
    """`model` must have its index."""
    assessed = job.client.featurization.AssessPool(AssessPoolRequest(models=[model, *pool]))
    if assessed.models[0].failure:
        raise InvalidInput(f"{model.name}: {assessed.models[0].failure}")
    usable = [entry.model for entry in assessed.models[1:] if not entry.failure]
    if pool and not usable:
        raise InvalidInput(f"none of the pool's models can be used; {pool[0].name}: {assessed.models[1].failure}")
    parts = Table.from_rows([job.client.inference.ScoreModels(ScoreModelsRequest(signals=assessed.signals)).scores])
    errors = next(job.client.inference.EstimateErrors(EstimateErrorsRequest(signals=assessed.signals)))
    return Assessment(parts["score"][0], parts["plddt"][0], np.array(errors.error_nm), usable)
