"""The classifier's inputs, and its calls."""

import json
import shutil
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

from foldkiln.classifier.inputs import GROUPS, Inputs, expand
from foldkiln.classifier.predict import decide
from foldkiln.classifier.registry import SHIPPED_FOLDER
from foldkiln.errors import InvalidInput, NotFound, SetupError
from foldkiln.rows import to_rows
from foldkiln.training.dataset import read_samples
from foldkiln.v1 import inference_pb2 as messages
from support import NATIVE, ROOT, rows, run

(SAMPLE,) = read_samples(ROOT / "datasets/refinement/cameo_2017-10-21_26_1.given.parquet")
RUN = SAMPLE.runs[0]
START = messages.RunStart(
    features=to_rows([], {name: np.array([value]) for name, value in SAMPLE.start.features.items()}),
    residues=SAMPLE.start.residues,
    score=SAMPLE.start.score,
)


def part(span, **changes):
    return {name: values[span] for name, values in RUN.items()} | changes


def batch(kiln, *runs, classifier=""):
    frames = [messages.RunFrames(frames=[to_rows([], own)]) for own in runs]
    return kiln.client.inference.ClassifyRuns(
        messages.ClassifyRunsRequest(classifier=classifier, start=START, runs=frames)
    ).runs


def streamed(kiln, parts, classifier=""):
    requests = [messages.ClassifyStreamRequest(classifier=classifier, start=START)]
    requests += [messages.ClassifyStreamRequest(frames=to_rows([], own)) for own in parts]
    return list(kiln.client.inference.ClassifyStream(iter(requests)))


def test_no_default_input_depends_on_a_later_frame():
    names = expand(",".join(set(GROUPS) - {"paper"}))
    whole, early = (Inputs(names, SAMPLE.start, {})(part(span)) for span in (slice(None), slice(40)))
    np.testing.assert_array_equal(whole[:40], early)
    assert whole[7, names.index("running:contact")] == pytest.approx(
        RUN["contact"][7] - RUN["contact"][:8].mean(), abs=1e-6
    )
    assert whole[7, names.index("reference:rw")] == pytest.approx((RUN["rw"][7] - SAMPLE.start.features["rw"]) / 50)


@pytest.mark.parametrize("seed", range(3))
def test_a_stream_agrees_with_the_whole_run_however_it_is_cut(seed, kiln):
    cuts = [0, 1, *sorted(np.random.default_rng(seed).choice(range(2, 250), 6, replace=False)), None]
    answers = streamed(kiln, [part(slice(*span)) for span in pairwise(cuts)])
    whole, _ = batch(kiln, RUN, part(slice(5)))
    assert [p for answer in answers for p in answer.p_improved] == pytest.approx(list(whole.p_improved), abs=1e-5)
    assert [name for answer in answers for name in answer.classes] == list(whole.classes)
    assert np.ptp(whole.p_improved) > 0.02


def test_closer_frames_are_resampled_and_unlike_ones_are_never_called_improved(kiln):
    doubled = {name: np.repeat(values, 2) for name, values in RUN.items()} | {"time_ps": np.arange(502.0)}
    far = part(slice(None), start_rmsd_angstrom=RUN["start_rmsd_angstrom"] + 50)
    plain, dense, *unlike = batch(
        kiln, RUN, doubled, part(slice(None, None, 10)), part(slice(9), time_ps=np.full(9, np.nan)), far
    )
    assert (plain.stride, plain.unlike, dense.stride, dense.p_improved[1::2]) == (1, "", 2, list(plain.p_improved))
    for answer, cause in zip(unlike, ("20 ps apart", "no times", "from the start"), strict=True):
        assert cause in answer.unlike and "improved" not in answer.classes


def test_improved_needs_the_threshold():
    probabilities = np.array([[0.9, 0.05, 0.05], [0.7, 0.1, 0.2], [0.2, 0.3, 0.5], [0.3, 0.4, 0.3]])
    assert decide(probabilities, 0.8).tolist() == [0, 1, 2, 1]
    assert decide(probabilities, 0).tolist() == [0, 0, 2, 1]


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ({"time_ps": np.ones(3)}, "needs the feature"),
        (part(slice(3), doop=np.full(3, np.nan)), "doop"),
        (part(slice(0)), "one or more"),
    ],
)
def test_bad_frames_are_refused(frames, cause, kiln):
    with pytest.raises(InvalidInput, match=cause):
        batch(kiln, frames)


@pytest.fixture
def copy_with(tmp_path):
    def copy(**changes):
        shutil.copytree(SHIPPED_FOLDER, tmp_path, dirs_exist_ok=True)
        (tmp_path / "card.json").write_text(json.dumps(json.loads((tmp_path / "card.json").read_text()) | changes))
        return tmp_path

    return copy


def test_classifiers_are_named_and_versioned(kiln, copy_with):
    first, second = (kiln.add_classifier(copy_with(threshold=threshold), "mine") for threshold in (0.25, 0.5))
    assert [batch(kiln, RUN, classifier=name)[0].classifier for name in ("mine", first)] == [second, first]
    listed = [row["classifier"] for row in rows(run("classifiers").stdout)]
    assert listed[0].startswith("shipped@") and listed.index(first) + 1 == listed.index(second)
    page = kiln.client.inference.ListClassifiers(messages.ListClassifiersRequest(page_size=1, page_token=listed[0]))
    assert (len(page.classifiers), page.next_page_token) == (1, listed[1])
    with pytest.raises(NotFound, match="no classifier mine@0"):
        batch(kiln, RUN, classifier="mine@0")


def test_a_classifier_of_other_features_is_refused_before_any_md(kiln, copy_with, tmp_path):
    kiln.add_classifier(copy_with(feature_version=0), "stale")
    before = kiln.operations()["operation"]
    with pytest.raises(SetupError, match="version 0 of the features"):
        kiln.refine(NATIVE, tmp_path / "out", classifier="stale")
    assert kiln.operations()["operation"] == before


def test_files_that_are_no_classifier_are_refused(kiln, copy_with):
    with pytest.raises(InvalidInput, match="not the one that its card describes"):
        kiln.add_classifier(copy_with(inputs=["level:rw"]), "broken")
    with pytest.raises(SetupError, match="newer foldkiln"):
        kiln.add_classifier(copy_with(format=2), "broken")


def test_normalising_by_the_whole_target_cannot_stream(kiln, copy_with):
    inputs = json.loads((SHIPPED_FOLDER / "card.json").read_text())["inputs"]
    kiln.add_classifier(copy_with(inputs=["target:rw", *inputs[1:]]), "acausal")
    assert len(batch(kiln, RUN, classifier="acausal")[0].classes) == 251
    with pytest.raises(InvalidInput, match="needs whole runs"):
        streamed(kiln, [RUN], "acausal")


def test_onnx_runtimes_telemetry_is_off(tmp_path):
    """Where it is on, importing the library makes a device id and a queue of events in the user's cache."""
    code = "import foldkiln.classifier.predict, os; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", code], env={"HOME": str(tmp_path)}) == b"1\n"
    assert not list(tmp_path.iterdir())
