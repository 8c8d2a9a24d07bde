"""The classifier's calls: from messages to arrays and back."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from foldkiln.classifier import registry
from foldkiln.classifier.card import CLASSES, Card
from foldkiln.classifier.inputs import RunStart
from foldkiln.classifier.predict import Classifier, Stream, Verdict
from foldkiln.errors import InvalidInput
from foldkiln.rows import Table
from foldkiln.runtime.store import Store
from foldkiln.v1 import inference_pb2 as messages
from foldkiln.v1.common_pb2 import Rows


def classify_runs(store: Store, request: messages.ClassifyRunsRequest) -> list[messages.Classes]:
    name = str(registry.find(store, request.classifier))
    if not request.runs:
        raise InvalidInput("give one or more runs")
    verdicts = _loaded(store, name).classify(_start(request.start), [_columns(run.frames) for run in request.runs])
    return [_classes(name, verdict) for verdict in verdicts]


def classify_stream(store: Store, requests: Iterator[messages.ClassifyStreamRequest]) -> Iterator[messages.Classes]:
    """A message without frames gets an answer without any."""
    stream = None
    for request in requests:
        if stream is None:
            name = str(registry.find(store, request.classifier))
            stream = Stream(_loaded(store, name), _start(request.start))
        has_frames = bool(request.frames.columns)
        yield _classes(name, stream(_columns([request.frames]))) if has_frames else messages.Classes(classifier=name)


def add(store: Store, request: messages.AddClassifierRequest) -> messages.ClassifierInfo:
    Classifier(Card.parse(store.get(request.card)), store.get(request.network))
    return described(registry.add(store, request.name, request.card, request.network))


def described(saved: registry.Saved) -> messages.ClassifierInfo:
    return messages.ClassifierInfo(name=saved.name, version=saved.version, card=saved.card.model_dump_json())


@lru_cache(maxsize=4)
def _loaded(store: Store, name_and_version: str) -> Classifier:
    saved = registry.find(store, name_and_version)
    return Classifier(saved.card, saved.onnx(store))


def _start(start: messages.RunStart) -> RunStart:
    if not start.residues or not 0 <= start.score <= 1:
        raise InvalidInput("the start needs its number of residues, and a score from 0 to 1")
    features = {column.name: column.values[0] for column in start.features.columns if column.values}
    return RunStart(features, start.residues, start.score)


def _columns(parts: Iterable[Rows]) -> dict[str, NDArray]:
    columns = Table.from_rows(parts).numbers()
    if len(lengths := set(map(len, columns.values()))) != 1 or not (length := lengths.pop()):
        raise InvalidInput("a run needs one or more frames, with a value of every feature for each")
    return {"time_ps": np.full(length, np.nan)} | columns


def _classes(name: str, verdict: Verdict) -> messages.Classes:
    improved, unchanged, decreased = verdict.probabilities.T.tolist()
    return messages.Classes(
        classes=[CLASSES[kind] for kind in verdict.classes.tolist()],
        p_improved=improved,
        p_unchanged=unchanged,
        p_decreased=decreased,
        classifier=name,
        unlike=verdict.unlike,
        stride=verdict.stride,
    )
