"""Classifiers by name and version. A version comes from the content, so two trainings never race for one."""

import re
import time
from pathlib import Path
from typing import NamedTuple

from foldkiln.classifier.card import Card
from foldkiln.errors import InvalidInput, NotFound, SetupError
from foldkiln.files import digest_of
from foldkiln.runtime.store import Store, key_of
from foldkiln.signals import FEATURE_VERSION

SHIPPED = "shipped"
SHIPPED_FOLDER = Path(__file__).with_name("shipped")
CARD, NETWORK = "card.json", "network.onnx"
_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,62}")


class Saved(NamedTuple):
    name: str
    version: str
    card: Card
    network: str  # its digest; empty for the shipped one

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    def onnx(self, store: Store) -> bytes:
        return store.get(self.network) if self.network else (SHIPPED_FOLDER / NETWORK).read_bytes()


def require_name(name: str) -> None:
    if not _NAME.fullmatch(name) or name == SHIPPED:
        raise InvalidInput(f"{name!r} cannot name a classifier: use up to 63 lower-case letters, digits and '-'")


def add(store: Store, name: str, card: str, network: str) -> Saved:
    """`card` and `network` are digests."""
    require_name(name)
    saved = Saved(name, key_of([card, network])[:12], Card.parse(store.get(card)), network)
    store.write(f"classifiers/{name}/{saved.version}", {"card": card, "network": network, "added_at": time.time()})
    return saved


def names(store: Store) -> list[str]:
    return [SHIPPED, *store.children("classifiers")]


def versions(store: Store, name: str) -> list[Saved]:
    """Oldest first."""
    if name == SHIPPED:
        card, network = SHIPPED_FOLDER / CARD, SHIPPED_FOLDER / NETWORK
        return [Saved(name, key_of([digest_of(card), digest_of(network)])[:12], Card.parse(card.read_bytes()), "")]
    require_name(name)
    records = {
        version: store.read(f"classifiers/{name}/{version}") for version in store.children(f"classifiers/{name}")
    }
    by_age = sorted((record["added_at"], version, record) for version, record in records.items() if record)
    return [
        Saved(name, version, Card.parse(store.get(record["card"])), record["network"]) for _, version, record in by_age
    ]


def find(store: Store, reference: str) -> Saved:
    """NAME's newest version, or NAME@VERSION, if it can be used."""
    name, _, version = (reference or SHIPPED).partition("@")
    if not (found := [saved for saved in versions(store, name) if version in ("", saved.version)]):
        raise NotFound(f"there is no classifier {reference}; `foldkiln classifiers` lists those that there are")
    if (trained_on := found[-1].card.feature_version) != FEATURE_VERSION:
        raise SetupError(
            f"the classifier {found[-1]} was trained on version {trained_on} of the features, and this foldkiln "
            f"computes version {FEATURE_VERSION}; train it again"
        )
    return found[-1]
