"""Assess the pool that a request names."""

from collections.abc import Sequence
from functools import partial

from foldkiln.errors import InvalidInput
from foldkiln.featurization.pool import Assessed, assess, find_target, pool_signals
from foldkiln.limits import require_pool_size
from foldkiln.runtime.host import Host
from foldkiln.runtime.models import load_models
from foldkiln.structure.match import match_sequences
from foldkiln.structure.model import Structure
from foldkiln.threads import in_order
from foldkiln.v1.common_pb2 import Model
from foldkiln.v1.featurization_pb2 import AssessedModel, AssessPoolResponse


def assessed(host: Host, files: Sequence[Model]) -> AssessPoolResponse:
    """Assess every model in the files, and store the signals of those that belong to the pool's protein."""

    def read(file: Model) -> list[tuple[AssessedModel, Assessed | None]]:
        try:
            return [one(*model) for model in load_models(host.store, file)]
        except InvalidInput as error:
            return [(AssessedModel(model=file, failure=str(error)), None)]

    def one(model: Model, structure: Structure) -> tuple[AssessedModel, Assessed | None]:
        try:
            return AssessedModel(model=model), assess(structure)
        except InvalidInput as error:
            return AssessedModel(model=model, failure=str(error)), None

    entries: list[tuple[AssessedModel, Assessed | None]] = []
    for file_entries in in_order((partial(read, file) for file in files), host.jobs):
        entries += file_entries
        require_pool_size(len(entries))
    signals = ""
    if readable := [(entry, model) for entry, model in entries if model]:
        target = find_target([model for _, model in readable])
        for entry, model in readable:
            try:
                match_sequences(model.backbone, target)
            except InvalidInput as error:
                entry.failure = f"{error} with the rest of the pool"
        pool = [model for entry, model in readable if not entry.failure]
        signals = host.store.put(pool_signals(pool, target, host.jobs).to_bytes())
    return AssessPoolResponse(models=[entry for entry, _ in entries], signals=signals)
