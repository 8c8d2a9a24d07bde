from dataclasses import replace

import mdtraj
import numpy as np
import pyarrow.parquet
import pytest

from foldkiln import tables
from foldkiln.errors import InvalidInput
from foldkiln.featurization.features import Featurizer, resolve_names
from foldkiln.featurization.stability import Stability
from foldkiln.structure import drift, trajectory
from foldkiln.structure.read import read_model
from foldkiln.structure.residues import CA, CB
from foldkiln.structure.stereochemistry import BOND
from foldkiln.training.dataset import read_samples
from support import MODELS, NATIVE, dimer, renamed, rows, run, shaken, turned

POOL = [read_model(path) for path in sorted(MODELS.iterdir())]


def test_the_19_features_are_all_there_and_none_is_an_alias(villin):
    names = resolve_names(["deeptrajectory"])
    frames = np.array([shaken(model, 0.01 * seed, seed).xyz for model in POOL for seed in range(3)])
    columns = np.array(list(Featurizer(villin, villin, names)(frames).values()))
    assert columns.shape == (19, 18)
    assert (np.abs(np.corrcoef(columns)[np.triu_indices(19, 1)]) < 0.99999).all()


def test_features_ignore_position_and_numbering(villin):
    moved = renamed(turned(POOL[0]), "Q", 500)
    before, after = (Featurizer(model, villin, resolve_names(["all"]))(model.xyz[None]) for model in (POOL[0], moved))
    for name in before:
        assert after[name] == pytest.approx(before[name], rel=0.02), name


@pytest.mark.parametrize("feature", ["bond", "angle", "improper"])
def test_a_displaced_atom_raises_the_bonded_terms(feature, villin):
    xyz = np.array([villin.xyz] * 2)
    xyz[1, 7, CB] += 0.08
    values = Featurizer(villin, villin, [feature, "molpdf"])(xyz)
    assert values[feature][1] > values[feature][0] + 10
    assert np.diff(values["molpdf"]) >= np.diff(values[feature]) - 5


def test_stability_matches_mdtrajs_own_recipe(villin):
    start, frame = mdtraj.load(NATIVE), mdtraj.load(MODELS / "model_b.pdb")
    residue = np.array([atom.residue.index for atom in start.topology.atoms])
    pairs = np.argwhere(residue[None] - residue[:, None] > 3)
    before, after = (mdtraj.compute_distances(conformation, pairs)[0] for conformation in (start, frame))
    q = np.mean(1 / (1 + np.exp(50 * (after - 1.8 * before).astype(float)))[before < 0.45])
    dssp = np.mean(mdtraj.compute_dssp(start, simplified=False) == mdtraj.compute_dssp(frame, simplified=False))
    assert Stability(villin, villin).retention(POOL[1].xyz[None])[0] == pytest.approx([dssp, q], abs=1e-4)
    assert q < 0.9


@pytest.mark.parametrize(("gap_nm", "kept"), [(0.44, 1), (0.46, 0)])
def test_a_contact_is_under_4_5_angstrom(gap_nm, kept, villin):
    xyz = np.full((2, 14, 3), np.nan, np.float32)
    xyz[:, CA] = [[0, 0, 0], [gap_nm, 0, 0]]
    pair = replace(villin[:2], xyz=xyz, chains=np.array(["A", "B"]))
    assert Stability(pair, pair).retention(xyz[None])[0, 1] == pytest.approx(kept, abs=1e-3)


@pytest.fixture
def dimer_files(villin, save, tmp_path):
    """One trajectory twice: the whole protein alone, and wrapped into a box with water."""
    whole = mdtraj.load(save(dimer(villin), "whole.pdb"))
    whole = whole.join([whole, whole])
    whole.xyz = (whole.xyz + np.random.default_rng(0).normal(0, 0.01, whole.xyz.shape)).round(3)
    water = mdtraj.Topology()
    water.add_atom("O", mdtraj.element.oxygen, water.add_residue("HOH", water.add_chain()))
    wet = whole.stack(mdtraj.Trajectory(np.zeros((3, 1, 3)), water))
    wet.xyz = (wet.xyz + 4) % 7
    wet.unitcell_vectors = np.array([np.eye(3) * 7] * 3)
    whole.save(tmp_path / "whole.trr")
    for name in ("wet.xtc", "wet.trr", "wet.dcd"):
        wet.save(tmp_path / name)
    wet[0].save(tmp_path / "wet.gro")
    return tmp_path


@pytest.mark.parametrize("name", ["wet.xtc", "wet.trr", "wet.dcd"])
def test_water_and_wrapping_change_no_feature(name, dimer_files, kiln):
    start = dimer_files / "whole.pdb"
    whole = kiln.features(dimer_files / "whole.trr", topology=start, start=start)
    wet = kiln.features(dimer_files / name, topology=dimer_files / "wet.gro", start=start)
    assert wet["model"] == [name, f"{name}#2", f"{name}#3"]
    for feature in resolve_names([]):
        assert wet[feature] == pytest.approx(whole[feature], rel=0.01, abs=1e-3), feature


def test_a_trajectory_that_is_cut_short_or_mismatched_is_refused(dimer_files, kiln):
    cut = dimer_files / "cut.xtc"
    cut.write_bytes((dimer_files / "wet.xtc").read_bytes()[:-200])
    with pytest.raises(InvalidInput, match=r"cut\.xtc.*cut short"):
        kiln.features(cut, topology=dimer_files / "wet.gro")
    blown = mdtraj.load(dimer_files / "whole.trr", top=dimer_files / "whole.pdb")
    blown.xyz[1, 5] = np.nan
    blown.save(dimer_files / "blown.trr")
    with pytest.raises(InvalidInput, match="frame 2 has blown up"):
        kiln.features(dimer_files / "blown.trr", topology=dimer_files / "whole.pdb")
    with pytest.raises(InvalidInput, match="atoms and the topology"):
        kiln.features(dimer_files / "wet.xtc", topology=NATIVE)
    with pytest.raises(InvalidInput, match="needs --topology"):
        kiln.features(dimer_files / "wet.xtc")


def test_the_command_prints_only_the_table_or_writes_parquet(dimer_files):
    arguments = ("features", dimer_files / "wet.dcd", "--topology", dimer_files / "wet.gro", "--only", "goap,sasa_nm2")
    printed = rows(run(*arguments).stdout)
    assert list(printed[0]) == ["model", "time_ps", "goap", "sasa_nm2"]
    run(*arguments, "-o", dimer_files / "features.parquet")
    stored = pyarrow.parquet.read_table(dimer_files / "features.parquet").to_pydict()
    assert stored["goap"] == pytest.approx([float(row["goap"]) for row in printed], abs=1e-3)


def test_an_outside_gromacs_run_is_read_whole(shared, kiln):
    folder = shared / "trajectories/adk"
    table = kiln.features(
        folder / "adk_oplsaa.xtc", topology=folder / "adk_oplsaa.gro", names=["radius_of_gyration_nm"]
    )
    assert table["radius_of_gyration_nm"] == pytest.approx([1.95] * 10, abs=0.08)


def test_derive_makes_tables_shaped_like_the_shipped_ones(shared, tmp_path):
    assert "residues" in run("derive", NATIVE, "-o", tmp_path, status=2).stderr
    run("derive", *sorted((shared / "chains/high-resolution").iterdir())[:15], "-o", tmp_path)
    for name in ("geometry", "potentials", "quality"):
        derived, shipped = np.load(tmp_path / f"{name}.npz"), tables.load(name)
        assert {key: derived[key].shape for key in derived} == {key: shipped[key].shape for key in shipped}
    shipped, derived = tables.load("geometry"), np.load(tmp_path / "geometry.npz")
    bonds = shipped["kind"] == BOND
    assert derived["ideal"][bonds] == pytest.approx(shipped["ideal"][bonds], abs=0.002)


def test_drift_and_jitter_use_no_later_frame_and_match_the_datasets(kiln, own_run, save, tmp_path, monkeypatch):
    # Chunks of 5 frames.
    monkeypatch.setattr(trajectory, "_CHUNK_RESIDUES", 175)
    start = MODELS / "model_c.pdb"
    served = kiln.features(own_run[0], topology=own_run[1], start=start, names=drift.NAMES)
    files = f"start: {start}, native: {NATIVE}, trajectories: run.xtc, topology: run.gro"
    text = f"targets: [{{name: a, {files}, dataset: true}}]"
    (sample,) = read_samples(kiln.campaign(save(text, "campaign.yaml"), tmp_path / "out").folder / "a/dataset.parquet")
    for name in drift.NAMES:
        assert served[name] == pytest.approx(sample.runs[0][name], abs=0.02)
    # The first frame is its own mean. Noise of 0.3 Å on each axis gives 0.195, and fitting to a poor start adds some.
    assert (served["jitter"][0], np.mean(served["jitter"][10:])) == pytest.approx((0, 0.21), abs=0.02)
    assert drift.Drift()(np.array([[[0.1, 0, 0]], [[-0.1, 0, 0]]]))["drift"].tolist() == [0.5, 0]


def test_a_residue_has_settled_only_if_it_moved_further_than_it_shakes():
    signs = np.resize([1, -1], 4000)[:, None, None]
    moved, shaking = np.full((4000, 1, 3), [0.1, 0, 0]), signs * np.array([0, 0.2, 0])
    last = [drift.Drift()(moves)["settled"][-1] for moves in (moved, moved + shaking / 4, moved + shaking, shaking)]
    assert last == pytest.approx([0.5, 0.3, 0, 0], abs=0.005)
