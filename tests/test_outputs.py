"""CASP files, ModelCIF, the run's record and the Python API's results."""

import io
import json
import re

import gemmi
import modelcif.reader
import numpy as np
import pytest

from foldkiln.errors import InvalidInput
from foldkiln.files import digest_of
from foldkiln.structure.read import parse_models, read_model
from foldkiln.structure.write import to_pdb
from support import MODELS, NATIVE, renamed


def test_qa_files_follow_their_round(kiln, save, villin, tmp_path):
    pool = [MODELS, save("TARGET T0999\n" + to_pdb(villin[2:]), "a server_TS1.pdb"), save("junk", "junk")]

    def records(**settings):
        output = kiln.rank(pool, tmp_path / "out", static=True, casp_author="1234-5678-9012", **settings)
        lines = (output.folder / "casp.qa").read_text().splitlines()
        assert (lines[0], lines[2], lines[3][:7], lines[-1]) == ("PFRMAT QA", "AUTHOR 1234-5678-9012", "METHOD ", "END")
        return output, [lines[1], *lines[4:6]], {line.split()[0]: line.split()[1:] for line in lines[6:-1]}

    output, header, found = records(casp_round=14, casp_stage=2)
    assert header == ["TARGET T0999", "MODEL 2", "QMODE 2"]
    assert [float(own[0]) for own in found.values()] == pytest.approx(
        np.nan_to_num([own.score for own in output.models])
    )
    assert found["junk"] == ["0.0000"] + ["X"] * 35 and found["a_server_TS1"][1:3] == ["X", "X"]
    errors = output.table("residue_errors.tsv")
    expected = [row["error_angstrom"] for row in errors.rows() if row["model"] == "model_b.pdb"]
    assert list(map(float, found["model_b"][1:])) == pytest.approx(expected, abs=0.011)

    _, header, found = records(casp_target="T1200")
    assert (header, found["junk"]) == (["TARGET T1200", "MODEL 1", "QMODE 1"], ["0.0000", "X"])
    _, header, found = records(casp_qmode=3)
    assert (header[2], len(found["a_server_TS1"])) == ("QMODE 3", 4)
    with pytest.raises(InvalidInput, match="casp_target"):
        records(casp_target="T1\nEND")


@pytest.mark.parametrize("casp_round", [14, 15])
def test_ts_files_hold_five_models_with_the_rounds_b_factors(casp_round, kiln, own_run, tmp_path):
    output = kiln.select(
        own_run[0], tmp_path / "out", topology=own_run[1], start=MODELS / "model_c.pdb", casp_round=casp_round
    )
    text = (output.folder / "casp.ts").read_text()
    assert re.fullmatch(
        r"PFRMAT TS\nTARGET T0000\nAUTHOR .+\nMETHOD .+\n(MODEL \d\nPARENT N/A\n(ATOM.{76}\n)+TER\nEND\n){5}", text
    )
    for written, path in zip(parse_models(text.encode()), output.models, strict=True):
        model, values = read_model(path), written.b_factors[:, 1]
        np.testing.assert_array_equal(written.xyz, model.xyz)
        confidence = values if casp_round == 15 else 70 - 25 * np.log(values / 1.5)
        assert confidence == pytest.approx(model.b_factors[:, 1], abs=0.5) and np.ptp(values) > 0


def test_modelcif_holds_the_model_and_our_scores(kiln, save, villin, tmp_path):
    model = renamed(villin, "Q", 101)
    output = kiln.rank(save(model), tmp_path / "out", static=True)
    written, as_pdb = read_model(output.folder / "best.cif"), read_model(output.best)
    assert (set(written.chains), written.numbers.tolist()) == ({"Q"}, model.numbers.tolist())
    np.testing.assert_allclose(written.xyz, model.xyz, atol=1e-4)
    text = (output.folder / "best.cif").read_text()
    overall, *local = modelcif.reader.read(io.StringIO(text))[0].model_groups[0][0].qa_metrics
    assert overall.value == pytest.approx(output.models[0].score, abs=1e-3)
    assert [100 * metric.value for metric in local] == pytest.approx(as_pdb.b_factors[:, 1], abs=0.1)
    assert set(gemmi.cif.read_string(text)[0].find_values("_ma_qa_metric.type")) == {"'normalized score'"}
    assert "plddt" not in text.lower()


def test_the_record_has_what_reproduces_a_run(kiln, tmp_path):
    output = kiln.rank(NATIVE, tmp_path, static=True)
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["request"]["models"] == [{"name": "native.pdb", "digest": digest_of(NATIVE)}]
    assert (record["settings"]["rank"]["recipe"]["temperature_k"], record["versions"]["numpy"]) == (500, np.__version__)
    assert record["digests"] == {name: digest_of(tmp_path / name) for name in output.files if name != "run.json"}


def test_typed_results_match_their_frames(kiln, tmp_path):
    output = kiln.rank(MODELS, tmp_path, static=True)
    frame, best = output.to_pandas(), output.models[0]
    assert (best.rank, best.model, best.parts["consensus"]) == tuple(frame.loc[0, ["rank", "model", "consensus"]])
    assert output.report.exists() and len(frame) == 6


def test_a_rerun_removes_only_what_would_now_mislead(kiln, tmp_path):
    kiln.rank(NATIVE, tmp_path, static=True)
    record = json.loads((tmp_path / "run.json").read_text())
    for name in ("frames.tsv", "edited.tsv", "mine.txt"):
        (tmp_path / name).write_text(name)
    record["files"] += ["frames.tsv", "edited.tsv"]
    record["digests"] |= {"frames.tsv": digest_of(b"frames.tsv"), "edited.tsv": digest_of(b"before")}
    (tmp_path / "run.json").write_text(json.dumps(record))
    output = kiln.rank(MODELS, tmp_path, static=True)
    assert {path.name for path in tmp_path.iterdir()} - set(output.files) == {"edited.tsv", "mine.txt"}


def test_a_result_that_an_earlier_call_read_can_be_written_again(kiln, tmp_path):
    first = kiln.rank(MODELS, tmp_path, static=True)
    kiln.compare(first.best, native=NATIVE)
    assert kiln.rank(MODELS, tmp_path, static=True).files == first.files
