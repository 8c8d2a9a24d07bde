"""Whole jobs on real MD, kept tiny."""

import json
import os
from dataclasses import replace
from pathlib import Path

import mdtraj
import numpy as np
import pandas
import pyarrow.parquet
import pytest
import yaml

from foldkiln.campaign.budget import fit_to_budget, most_ps
from foldkiln.campaign.choice import (
    LEANING,
    NOISE_NM,
    energy_merit,
    frame_weights,
    joint_merit,
    large_ca_moves,
    leaning,
    repacking_nm,
    trusted_ca_move,
)
from foldkiln.campaign.plans import RankPlan, RefinePlan
from foldkiln.campaign_file import read_campaign
from foldkiln.errors import InvalidInput
from foldkiln.featurization.pool import assess
from foldkiln.settings import fields_of
from foldkiln.structure.average import is_sound
from foldkiln.structure.read import read_model
from foldkiln.structure.repair import repair
from foldkiln.v1.campaign_pb2 import Target
from foldkiln.v1.common_pb2 import Model
from support import MODELS, NATIVE, PEPTIDE, ROOT, renamed, rows, run, shaken, turned, with_tail

QUICK = {"frame_interval_ps": 0.2, "nvt_ps": 0.2}


@pytest.fixture
def peptides(save, tmp_path):
    peptide = read_model(PEPTIDE)
    for seed in range(3):
        save(repair(shaken(peptide, 0.04, seed)).structure, f"pool/{seed}.pdb")
    return tmp_path / "pool"


def test_the_funnel_heats_a_shortlist_and_extends_part_of_it(kiln, peptides, tmp_path):
    (peptides / "copy.pdb").write_bytes((peptides / "0.pdb").read_bytes())
    # This effort means 3 models to 0.6 ps, and then 2 of them to 1.2 ps.
    output = kiln.rank(peptides, tmp_path / "out", effort=0.16, duration_ps=3, **QUICK)
    ranking, frames = output.table("ranking.tsv"), output.table("frames.tsv")
    assert sorted(ranking["simulated_ps"]) == pytest.approx([0, 0.6, 1.2, 1.2])
    assert set(ranking["status"]) == {"ok"}
    assert len(frames["model"]) == 15
    scores = dict(zip(ranking["model"], ranking["score"], strict=True))
    assert scores["copy.pdb"] == scores["0.pdb"]
    assert ranking["score"] != ranking["static_score"]


def test_the_papers_score_heats_everything_and_a_failure_gets_its_row(kiln, peptides, save, tmp_path):
    peptide = read_model(PEPTIDE)
    save(peptide.moved(10 * peptide.xyz), "pool/in_wrong_units.pdb")
    weights = {"rmsd": 1, "dssp": 1, "contacts": 1}
    ranking = kiln.rank(peptides, tmp_path / "out", paper_weights=weights, duration_ps=0.4, **QUICK).table(
        "ranking.tsv"
    )
    assert ranking["simulated_ps"] == pytest.approx([0.4, 0.4, 0.4, 0])
    assert ranking["status"][-1].startswith("not simulated: no two residues are joined")
    parts = (
        1 - np.array(ranking["rmsd_angstrom"]) / 10 + ranking["dssp_retained"] + np.array(ranking["contacts_retained"])
    )
    np.testing.assert_allclose(ranking["score"], parts / 3 * ranking["coverage"], atol=1e-3)


def test_the_paper_preset_has_the_papers_lengths():
    assert RankPlan.checked({"recipe": {"preset": "paper"}}).rounds(150) == [(150, 500)]
    protocols = {"no_rst": (8, 3000), "dist_rst": (8, 3000), "cm_min": (5, 10_000)}
    for protocol, sampling in protocols.items():
        assert RefinePlan.checked({"recipe": {"preset": "paper", "protocol": protocol}}).sampling() == sampling


def test_refine_returns_five_sound_models_with_the_inputs_names(save, tmp_path):
    start = renamed(turned(with_tail(read_model(MODELS / "model_a.pdb"), 14)), "Q", 101)
    settings = ("--duration-ps", "1", "--replicas", "2", "--set", "frame_interval_ps=0.2", "--set", "nvt_ps=0.2")
    printed = run("refine", save(start), "-o", tmp_path, *settings).stderr
    assert "core-minutes" in printed and "disordered tails" in printed
    models = [read_model(tmp_path / f"refined_{number}.pdb") for number in range(1, 6)]
    assert len({model.xyz.tobytes() for model in models}) == 5
    for model in models:
        assert is_sound(model, start) and not model.missing.any()
        assert (model.sequence, set(model.chains), model.numbers[0]) == (start.sequence, {"Q"}, 101)
        assert np.linalg.norm(model.ca - start.ca, axis=1)[:35].max() < 0.3
        assert model.b_factors[15, 1] > model.b_factors[-1, 1]
    snapshots = rows((tmp_path / "snapshots.tsv").read_text())
    assert [row["run"] for row in snapshots] == ["1"] * 5 + ["2"] * 5
    assert len(mdtraj.load(tmp_path / "snapshots.xtc", top=tmp_path / "topology.pdb")) == 10


def test_select_moves_a_model_towards_its_frames(kiln, own_run, tmp_path):
    start = MODELS / "model_c.pdb"
    kiln.select(own_run[0], tmp_path / "out", topology=own_run[1], start=start)
    before, after = (kiln.compare(path, native=NATIVE)["gdt_ha"][0] for path in (start, tmp_path / "out/refined_1.pdb"))
    assert after > before + 0.2


@pytest.mark.parametrize("why", ["no more than its own noise", "its pLDDT is"])
def test_where_no_gain_is_expected_the_start_comes_first(why, kiln, own_run, villin, save, tmp_path):
    start = villin
    if "pLDDT" in why:
        start = read_model(MODELS / "model_c.pdb")
        plddt = 88 + assess(start).residues["neighbours"] / 3
        start = replace(start, b_factors=np.broadcast_to(plddt[:, None], (35, 14)))
    output = kiln.select(own_run[0], tmp_path / "out", topology=own_run[1], start=save(start))
    assert why in output.notes[0]
    models = [read_model(output.folder / f"refined_{number}.pdb").xyz for number in range(1, 6)]
    assert [np.array_equal(xyz, start.xyz, equal_nan=True) for xyz in models] == [True, False, False, False, False]


def test_noise_and_swelling_are_dropped_and_a_repacked_core_is_kept(villin):
    noise = np.random.default_rng(0).normal(0, 0.004, (35, 3))
    swelling = 0.02 * (villin.ca - villin.ca.mean(axis=0))
    for damped in (trusted_ca_move, large_ca_moves):
        assert np.abs(damped(villin.ca, noise + swelling)).max() < 0.002
    assert repacking_nm(villin.ca, noise + swelling) < NOISE_NM
    assert trusted_ca_move(villin.ca, -10 * swelling) == pytest.approx(-10 * swelling, rel=0.03)


@pytest.mark.parametrize("frames", [1, 6, 24, 100, 512, 5000])
def test_enough_frames_matter_however_few_there_are(frames):
    weights = frame_weights(merit := np.random.default_rng(frames).normal(size=frames))
    assert weights.sum() == pytest.approx(1) and weights[merit.argmax()] == weights.max()
    assert 1 / (weights @ weights) >= min(0.5 * frames, 10)


def test_a_loose_end_does_not_vouch_for_the_cores_move_but_one_model_keeps_it(villin):
    move = np.random.default_rng(0).normal(0, 0.004, (35, 3))
    move[:4] = 0.5 * (villin.ca.mean(axis=0) - villin.ca[0])
    assert repacking_nm(villin.ca, move) < NOISE_NM
    assert large_ca_moves(villin.ca, move)[:4] == pytest.approx(move[:4], rel=0.05)


def test_repacking_ignores_rigid_motion_and_a_lone_helix_goes_by_its_move(villin):
    assert repacking_nm(villin.ca, turned(villin).ca - villin.ca) < 1e-3
    helix = villin.ca[21:32]
    assert repacking_nm(helix, np.full((11, 3), 0.1 / np.sqrt(3))) == pytest.approx(0.06)
    assert repacking_nm(helix[:0], helix[:0]) == 0


def test_a_campaign_ranks_variants_builds_a_dataset_and_outlives_a_bad_target(kiln, own_run, save, tmp_path):
    save("nothing", "junk.pdb")
    file = save(
        f"""
rank: {{static: yes}}
targets:
  - name: 007
    models: {MODELS}
    native: {NATIVE}
  - {{name: junk, models: junk.pdb, priority: 1}}
  - name: sampled
    start: {MODELS}/model_c.pdb
    native: {NATIVE}
    trajectories: "*.xtc"
    topology: run.gro
    dataset: true
""",
        "campaign.yaml",
    )
    output = kiln.campaign(file, tmp_path / "out")
    summary = output.table("summary.tsv")
    assert summary["target"] == ["junk", "007", "sampled"]
    assert "no atoms" in summary["status"][0]
    assert summary["gdt_ts_loss"][1] == pytest.approx(kiln.evaluate(output.folder)["loss"][0], abs=1e-3)
    assert summary["gdt_ha_gain"][2] > 0.2

    dataset = pyarrow.parquet.read_table(output.folder / "sampled/dataset.parquet").to_pydict()
    assert dataset["run"] == [0] + [1] * 24
    assert dataset["class"] == ["unchanged"] + ["improved"] * 24
    assert (dataset["start_gdt_ts"][0], len(dataset["ca_pm"][0])) == (1, 3 * 35)
    assert dataset["gdt_ts"][0] == pytest.approx(
        kiln.compare(MODELS / "model_c.pdb", native=NATIVE)["gdt_ts"][0], abs=0.015
    )
    assert json.loads((output.folder / "run.json").read_text())["command"] == "campaign"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("targets: [{name: ../x, models: %s}]", "a name has letters"),
        ("targets: [{name: a, models: %s}, {name: A, models: %s}]", "same name"),
        ("targets: [{name: a, model: %s}]", r"targets\.0\.model"),
        ("targets: [{name: a, models: %s, rank: {efort: 2}}]", "no setting 'efort'"),
        ("targets: [{name: a, models: %s, dataset: true}]", "needs a native"),
        ("targets: []\ntargets: []", "line 2.*twice"),
        ("targets:\n\t- name: a", "not valid YAML"),
        ("", "campaign.yaml"),
    ],
)
def test_a_bad_campaign_file_is_refused(text, cause, kiln, save, tmp_path):
    with pytest.raises(InvalidInput, match=cause):
        kiln.campaign(save(text.replace("%s", str(MODELS)), "campaign.yaml"), tmp_path / "out")


@pytest.mark.parametrize("file", sorted((ROOT / "pipelines").glob("*.yaml")), ids=lambda path: path.name)
def test_the_shipped_campaign_files_are_valid(file, kiln, tmp_path, request):
    campaign = yaml.safe_load(file.read_text())
    if "examples" not in campaign["root"]:
        campaign["root"] = str(request.getfixturevalue("shared"))
        (file := tmp_path / file.name).write_text(yaml.safe_dump(campaign))
    targets = read_campaign(file, kiln, tmp_path).targets
    assert len(targets) == len(campaign["targets"]) * len(campaign.get("variants", [""]))
    for target in targets:
        RankPlan.checked(fields_of(target.rank))
        RefinePlan.checked(fields_of(target.refine))


def test_a_campaign_that_grows_does_only_what_is_new(kiln, peptides, save, tmp_path):
    def simulated():
        return {path.name for path in Path(os.environ["FOLDKILN_STORE"]).glob("runs/*")}

    def campaign(targets):
        quick = "frame_interval_ps: 0.2, nvt_ps: 0.2, duration_ps: 0.4, seed: 77"
        text = f"rank: {{static: true}}\nrefine: {{{quick}, replicas: 1}}\ntargets: [{targets}]"
        before, output = simulated(), kiln.campaign(save(text, "campaign.yaml"), tmp_path / "out")
        assert {target.status for target in output.targets} == {"ok"}
        return len(simulated() - before), output

    first = "{name: a, start: pool/0.pdb, models: pool}"
    assert campaign(first)[0] == 1
    asked = set(kiln.operations()["operation"])
    runs, output = campaign(f"{first}, {{name: b, models: pool, priority: 3}}")
    assert (runs, [target.target for target in output.targets]) == (0, ["b", "a"])
    assert [name[:19] for name in set(kiln.operations()["operation"]) - asked] == ["operations/campaign"]
    assert "TARGET b" in (output.folder / "b/casp.qa").read_text()
    save(repair(shaken(read_model(PEPTIDE), 0.04, 9)).structure, "pool/new.pdb")
    runs, output = campaign(f"{first}, {{name: b, models: pool}}")
    assert (runs, output.targets[1].models) == (0, 4)


@pytest.mark.parametrize("seed", range(20))
def test_a_budget_is_nearly_used_and_never_passed(seed):
    random = np.random.default_rng(seed)
    target = Target(models=[Model()] * 150, refine_best=random.integers(3), budget_ns=10 ** random.uniform(-0.5, 2))
    fit_to_budget(target)
    assert 0.75 < most_ps(target) / (1000 * target.budget_ns) <= 1


def test_a_budget_too_small_for_one_frame_is_refused():
    with pytest.raises(InvalidInput, match="too small"):
        fit_to_budget(Target(start=Model(), budget_ns=0.001))


@pytest.mark.parametrize(
    ("interval_ps", "method"),
    [(2, "by the classifier shipped@"), (0.5, "resampling each run into 4"), (50, "potentials, not by the classifier")],
)
def test_select_says_how_it_picked_frames(interval_ps, method, kiln, own_run, tmp_path):
    settings = {"topology": own_run[1], "start": MODELS / "model_a.pdb", "frame_interval_ps": interval_ps}
    output = kiln.select(own_run[0], tmp_path / "out", **settings)
    snapshots = output.to_pandas()
    assert any(method in note for note in output.notes)
    assert set(snapshots["class"]) <= {"unchanged", "decreased", *["improved"] * (interval_ps < 50)}
    assert snapshots[["p_improved", "p_unchanged", "p_decreased"]].sum(axis=1).tolist() == pytest.approx(
        [1] * 24, abs=1e-3
    )
    log_odds = np.log(snapshots["p_improved"] / snapshots["p_decreased"])
    familiar = joint_merit(log_odds, snapshots) + LEANING * leaning(snapshots)
    merit = familiar if interval_ps < 50 else energy_merit(snapshots)
    assert snapshots["weight"].corr(pandas.Series(merit), "spearman") > 0.98
