"""A worker's part of a training operation: the whole job."""

import io
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foldkiln.classifier import registry
from foldkiln.errors import about, needing_extra
from foldkiln.runtime.provenance import with_run_record
from foldkiln.runtime.store import Store, key_of
from foldkiln.runtime.task import Task
from foldkiln.settings import fields_of
from foldkiln.training.dataset import Sample, read_samples
from foldkiln.training.frames import Frames
from foldkiln.training.plan import TrainPlan, resolve
from foldkiln.v1.campaign_pb2 import Results
from foldkiln.v1.training_pb2 import DatasetFile, EvaluateClassifierRequest, TrainRequest


def work(task: Task) -> Results:
    request = (TrainRequest if task.record.kind == "train" else EvaluateClassifierRequest).FromString(
        task.record.request()
    )
    task.report("reading the data")
    samples, given = _samples(task.record.store, request.datasets), fields_of(request.settings)
    published = {} if all(sample.start.features for sample in samples) else {"inputs": "paper"}
    plan = resolve(published | given)
    with needing_extra("train"):
        if isinstance(request, TrainRequest):
            results = _train(task, request.name, samples, plan)
        else:
            results = _evaluate(task, samples, plan, not request.skip_ablations)
    return with_run_record(task.record, request, results, {"train": plan.model_dump()})


def _samples(store: Store, files: Sequence[DatasetFile]) -> list[Sample]:
    """In an order that the files' names do not change. A file that is given twice counts once."""
    samples = []
    with tempfile.TemporaryDirectory(prefix="foldkiln-") as folder:
        for digest, name in sorted({file.digest: file.name for file in files}.items()):
            with about(name):
                samples += read_samples(store.fetch(digest, Path(folder, "dataset")))
    return samples


def _train(task: Task, name: str, samples: Sequence[Sample], plan: TrainPlan) -> Results:
    from foldkiln.training.cards import card_for
    from foldkiln.training.fit import Fitter
    from foldkiln.training.on_ray import fitted_on_ray

    store, frames = task.record.store, Frames.of(samples, plan.input_names)
    system, root = store.backend.arrow()
    # Beneath the operation, so that they are pruned with it.
    storage = system, f"{root}/{task.record.name}/checkpoints"
    checkpoint = fitted_on_ray(
        frames, plan, storage, lambda done: task.proceed(f"training for {plan.epochs} epochs", done / (plan.epochs + 1))
    )
    task.proceed("calibrating", plan.epochs / (plan.epochs + 1))
    fitter = Fitter(frames, plan)
    fitter.restore(checkpoint)
    fitted = fitter.finish()
    card = card_for(samples, frames, plan, fitted)
    files = {registry.CARD: store.put(card.to_bytes()), registry.NETWORK: store.put(fitted.network.to_onnx())}
    saved = registry.add(store, name, *files.values())
    notes = [f"Trained {saved} on {card.data['frames']} frames of {card.data['proteins']} proteins."]
    if not card.figures:
        notes.append("No protein was held out, so its probabilities are not calibrated.")
    return Results(files=files, notes=notes, versions={"classifier": str(saved)})


def _evaluate(task: Task, samples: Sequence[Sample], plan: TrainPlan, ablations: bool) -> Results:
    from foldkiln.training.findings import findings
    from foldkiln.training.validation import cross_validate

    store = task.record.store

    def step(name: str, fraction: float, compute: Callable[[], dict[str, NDArray]]) -> dict[str, NDArray]:
        """Each fit is stored, so that an interrupted evaluation resumes."""
        task.proceed(f"fitting {name.partition(',')[0]}", fraction)
        if (record := store.read(key := f"{task.record.name}/fits/{key_of(name)}")) and store.has(record["arrays"]):
            return dict(np.load(io.BytesIO(store.get(record["arrays"]))))
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **(arrays := compute()))
        store.write(key, {"arrays": store.put(buffer.getvalue())})
        return arrays

    files = findings(samples, cross_validate(samples, plan, ablations, step))
    return Results(files={name: store.put(text.encode()) for name, text in files.items()})
