"""Datasets, fitting, cross-validation, and training on a real Ray."""

import gzip
import ipaddress
import json
import os
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from pyarrow import parquet
from sklearn.metrics import precision_recall_fscore_support

from foldkiln.classifier.predict import Classifier
from foldkiln.errors import InvalidInput
from foldkiln.training.cards import card_for
from foldkiln.training.dataset import families, read_samples
from foldkiln.training.fit import Fitter, predict
from foldkiln.training.frames import Frames
from foldkiln.training.metrics import class_figures
from foldkiln.training.plan import resolve
from foldkiln.training.validation import network_fold
from support import COMMAND, ROOT, published_table, rows, run, synthetic_dataset, until

torch.set_num_threads(1)
QUICK = {
    "inputs": "reference:ddfire,running:rw,distance",
    "members": 2,
    "epochs": 6,
    "batch_size": 8,
    "offset_noise": 0,
}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return synthetic_dataset(tmp_path_factory.mktemp("dataset"), protocol="no_rst")


@pytest.fixture(scope="module")
def samples(dataset):
    return [sample for file in sorted(dataset.iterdir()) for sample in read_samples(file)]


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    ],
)
def test_the_published_table_is_read_into_runs(saved, tmp_path):
    (tmp_path / "table").write_bytes(saved(published_table()))
    found = {(sample.target, sample.protocol): sample for sample in read_samples(tmp_path / "table")}
    assert len(found) == 4 and len(set(families(list(found.values())))) == 2
    run = max(found["TR1", "no_rst"].runs, key=lambda run: run["ddfire"][0])
    assert (run["time_ps"].tolist(), run["label"].tolist()) == ([0, 2, 4, 6, 8, 10], [0, 1, 2] * 2)
    assert run["start_gdt_ts"] == pytest.approx(np.arange(30, 36) + 0.18)
    inputs = Frames.of(list(found.values()), resolve({"preset": "paper"}).input_names).inputs
    assert inputs.shape == (48, 19)
    assert (inputs[:24].mean(), inputs[:24].std()) == pytest.approx((0, 1), abs=1e-4)


def test_bad_datasets_are_refused_with_the_cause(dataset, tmp_path):
    table, path = parquet.read_table(dataset / "0.parquet"), tmp_path / "file"
    for write, cause in [
        (lambda: path.write_text(published_table().replace(",2\n", ",7\n")), "none of the three classes"),
        (lambda: path.write_text(published_table().replace("N_DOOP", "x")), "N_DOOP"),
        (lambda: path.write_text(published_table().splitlines()[0] + "\n"), "no frames"),
        (lambda: path.write_bytes((dataset / "0.parquet").read_bytes()[:-99]), "neither"),
        (lambda: parquet.write_table(table.replace_schema_metadata({}), path), "not a dataset"),
        (lambda: parquet.write_table(table.slice(1), path), "the start's"),
        (
            lambda: parquet.write_table(
                table.replace_schema_metadata({"foldkiln": '{"format": 1, "features": 0}'}), path
            ),
            "version 0",
        ),
    ]:
        write()
        with pytest.raises(InvalidInput, match=cause):
            read_samples(path)


def test_every_committed_dataset_opens():
    files = list((ROOT / "datasets/refinement").iterdir())
    assert sum(len(run["label"]) for file in files for run in read_samples(file)[0].runs) >= 30_000
    assert sum(file.stat().st_size for file in files) < 40e6


def test_folds_keep_a_protein_together_under_any_name(samples):
    alias = replace(samples[0], target="alias", sequence=samples[0].sequence[5:])
    frames = Frames.of([*samples, alias], ["level:rw"])
    folds = frames.folds(7).reshape(7, -1)
    assert (folds == folds[:, :1]).all() and folds[0, 0] == folds[-1, 0] and len(set(folds[:, 0])) > 4


@pytest.mark.parametrize("seed", range(10))
def test_batches_hold_every_frame_once_and_lanes_carry_on_in_order(seed):
    random = np.random.default_rng(seed)
    lengths = random.integers(1, 90, random.integers(1, 12))
    flat, length, lanes = np.zeros(lengths.sum()), random.integers(1, 40), random.integers(1, 9)
    frames = Frames(flat, flat, flat, flat, np.column_stack([np.cumsum(lengths) - lengths, lengths]))
    batches = list(frames.batches(random.permutation(len(lengths)), length, lanes))
    assert sorted(row for batch in batches for row in batch.rows.ravel() if row >= 0) == list(range(len(flat)))
    for before, batch in pairwise(batches):
        carried = batch.continues & (batch.rows[0] >= 0)
        assert (batch.rows[0] == before.rows[-1] + 1)[carried].all()
        assert np.isin(batch.rows[0], frames.runs[:, 0])[~batch.continues].all()


def test_figures_match_scikit_learns():
    random = np.random.default_rng(0)
    labels, probabilities = random.integers(3, size=200), random.dirichlet([1, 1, 1], 200)
    figures = class_figures(labels, probabilities, called := probabilities.argmax(axis=1)).values()
    ours = [[own[name] for own in figures] for name in ("precision", "recall", "f1")]
    np.testing.assert_allclose(ours, precision_recall_fscore_support(labels, called)[:3])


def test_a_fit_learns_resumes_exactly_and_exports_the_same_network(samples):
    plan = resolve(QUICK | {"offset_noise": 0.1})
    frames = Frames.of(samples, plan.input_names)
    straight, resumed = Fitter(frames, plan), Fitter(frames, plan)
    checkpoints = [straight.checkpoint() for _ in straight.epochs()]
    resumed.restore(checkpoints[2])
    assert [resumed.checkpoint() for _ in resumed.epochs()] == checkpoints[3:]
    fitted = resumed.finish()
    card = card_for(samples, frames, plan, fitted)
    assert card.figures["improved"]["precision"] >= 0.85 and card.figures["improved"]["recall"] > 0.3
    assert fitted.held_out[:, 0].mean() == pytest.approx(np.mean(frames.labels == 0), abs=0.02)
    served = Classifier(card, fitted.network.to_onnx()).classify(samples[0].start, samples[0].runs)
    np.testing.assert_allclose(served[1].probabilities, predict(fitted.network, frames)[60:120], atol=1e-5)


def test_a_protein_with_many_frames_does_not_sway_the_calibration(samples):
    plan = resolve(QUICK | {"inputs": "running:bond", "epochs": 2})
    frames = Frames.of([*samples, *samples[:1] * 8], plan.input_names)
    frames = replace(frames, labels=np.where(frames.family == frames.family[0], 0, frames.labels))
    list((fitter := Fitter(frames, plan)).epochs())
    weights = 1 / np.bincount(frames.family)[frames.family]
    said, real = (np.average(own, weights=weights) for own in (fitter.finish().held_out[:, 0], frames.labels == 0))
    assert said == pytest.approx(real, abs=0.02) and np.mean(frames.labels == 0) > real + 0.2


def test_the_reported_folds_labels_play_no_part_in_its_fit(samples):
    plan = resolve(QUICK | {"epochs": 2})
    frames = Frames.of(samples, plan.input_names)
    held_out = frames.folds(3) == 0
    spoiled = replace(frames, labels=np.where(held_out, 0, frames.labels), change=np.where(held_out, 9, frames.change))
    honest, other = (network_fold(own, plan, held_out) for own in (frames, spoiled))
    for name in ("probabilities", "called"):
        np.testing.assert_array_equal(honest[name], other[name])


def test_the_paper_preset_is_the_papers_network(samples):
    plan = resolve({"preset": "paper", "epochs": 1})
    assert (plan.sequence_length, plan.batch_size, plan.learning_rate, plan.class_weights) == (
        30,
        50,
        1e-4,
        (0.05, 1, 10),
    )
    fitter = Fitter(Frames.of(samples[:1], plan.input_names), plan.model_copy(update={"batch_size": 4}))
    (gru,) = fitter.network.grus
    assert (gru.input_size, gru.num_layers, gru.hidden_size, gru.dropout) == (19, 3, 1024, 0.1)
    (loss,) = fitter.epochs()
    assert 0 < loss < 11 * np.log(3)


def test_evaluate_compares_classifiers_on_held_out_proteins(tmp_path):
    settings = [f"--set={name}={value}" for name, value in (QUICK | {"members": 1}).items()]
    data = synthetic_dataset(tmp_path / "data", proteins=3, protocol="no_rst")
    summary = rows(run("evaluate", data, "-o", tmp_path, *settings).stdout)
    improved = {row["classifier"]: row for row in summary if (row["frames"], row["class"]) == ("all", "improved")}
    assert len(improved) == 6 and {row["frames"] for row in summary} == {"all", "no_rst"}
    assert all(float(row["average_precision"]) > 1.3 * float(row["base_rate"]) for row in improved.values())
    confusion = [row for row in rows((tmp_path / "per_fold.tsv").read_text()) if row["classifier"] == "GRU"]
    assert sum(int(value) for row in confusion for name, value in row.items() if name.startswith("called_")) == 360
    report = (tmp_path / "report.html").read_text()
    for plot in (
        "Transition prob",
        "Segment lengths",
        "ΔGDT_TS of",
        "Probability densities",
        "t-SNE of",
        "shuffled order",
    ):
        assert plot in report


def test_two_ray_workers_finish_from_the_checkpoint_after_one_is_killed(dataset, kiln, tmp_path):
    settings = [f"--set={name}={value}" for name, value in (QUICK | {"epochs": 40}).items()]
    arguments = ["train", dataset, "-o", tmp_path, "--name", "survivor", "--workers", "2", "--no-gpu", *settings]
    store, seen = Path(os.environ["FOLDKILN_STORE"]), []

    pattern = "operations/train-*/checkpoints/epoch-*"
    other_tests = set(store.glob(pattern))

    def epochs():
        with suppress(FileNotFoundError):
            return {int(path.name[6:]) for path in set(store.glob(pattern)) - other_tests}
        return set()

    def newest_epoch():
        seen.extend(epochs())
        return max(seen, default=0)

    with subprocess.Popen([*COMMAND, *arguments]) as command:
        try:
            until(lambda: command.poll() is not None or newest_epoch() >= 5, 300)
            family = psutil.Process(command.pid).children(recursive=True)
            workers = [process for process in family if process.cmdline()[:1] == ["ray::RayTrainWorker"]]
            assert len(workers) == 2
            workers[1].kill()
            killed_at = newest_epoch()
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    ends = [end.ip for own in process.net_connections() for end in (own.laddr, own.raddr) if end]
                    assert all(ipaddress.ip_address(end.removeprefix("::ffff:")).is_loopback for end in ends)
            earliest = set()
            while command.poll() is None:
                earliest |= epochs()
                time.sleep(0.02)
        finally:
            command.terminate()
    assert command.returncode == 0
    assert killed_at < 35 and killed_at - 3 <= min(earliest) and max(earliest) == 40
    assert json.loads((tmp_path / "card.json").read_text())["figures"]["improved"]["average_precision"] > 0.8
    trained = kiln.train(dataset, tmp_path, "survivor", workers=2, gpu=False, **QUICK | {"epochs": 40})
    assert trained.classifier in kiln.classifiers()["classifier"]
    until(lambda: not any(process.is_running() and process.status() != "zombie" for process in family), 30)
