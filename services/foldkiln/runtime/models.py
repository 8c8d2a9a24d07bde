"""Read the models that requests name."""

from functools import lru_cache

from foldkiln.errors import InvalidInput
from foldkiln.runtime.store import Store
from foldkiln.structure.ligands import Ligands, parse_ligands
from foldkiln.structure.model import Structure
from foldkiln.structure.read import parse_models
from foldkiln.v1.common_pb2 import Model


def load_model(store: Store, model: Model) -> Structure:
    structures = _load_file(store, model.digest)
    if model.index >= len(structures):
        raise InvalidInput(f"the file has {len(structures)} models, so none has the index {model.index}")
    return structures[model.index]


def load_models(store: Store, model: Model) -> list[tuple[Model, Structure]]:
    """The one model named or, if it has no index, all of the file's."""
    if model.HasField("index"):
        return [(model, load_model(store, model))]
    return [
        (Model(name=numbered(model.name, index), digest=model.digest, index=index), structure)
        for index, structure in enumerate(_load_file(store, model.digest))
    ]


def numbered(name: str, index: int) -> str:
    return f"{name}#{index + 1}" if index else name


@lru_cache(maxsize=4)
def _load_file(store: Store, digest: str) -> list[Structure]:
    return parse_models(store.get(digest))


def load_ligands(store: Store, model: Model) -> Ligands:
    return parse_ligands(store.get(model.digest), model.index)
