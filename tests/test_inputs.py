"""What users really bring: predictors' folders, complexes, ligands and membrane proteins."""

import io
import itertools
import tarfile
import zipfile

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from foldkiln import inputs, limits
from foldkiln.campaign.model_files import Finished, to_model_cif, with_confidence
from foldkiln.errors import InvalidInput
from foldkiln.inputs import model_files
from foldkiln.structure import trajectory
from foldkiln.structure.compare import Native
from foldkiln.structure.ligands import parse_ligands
from foldkiln.structure.membrane import in_membrane
from foldkiln.structure.read import parse_models, read_model
from foldkiln.structure.repair import repair
from foldkiln.structure.residues import ATOMS
from foldkiln.structure.superpose import superposed
from foldkiln.structure.write import to_pdb
from support import MODELS, PEPTIDE, as_mmcif, dimer, joined, mutated, renamed, shaken, turned, with_hetero

QUICK = {"frame_interval_ps": 0.2, "nvt_ps": 0.2}
# Each predictor's models, then its side files.
LAYOUTS = {
    "colabfold": (
        "t_unrelaxed_rank_001_alphafold2_model_3_seed_000.pdb t_relaxed_rank_001_alphafold2_model_3_seed_000.pdb",
        "t.a3m t.done.txt t_pae.png t_scores_rank_001.json cite.bibtex log.txt t_env/msa.sh t_env/out.tar.gz "
        "t_env/pdb70.m8 t_env/templates_101/1abc.cif t_env/templates_101/pdb70_cs219.ffindex",
    ),
    "alphafold2": (
        "ranked_0.pdb unrelaxed_model_1_pred_0.pdb relaxed_model_1_pred_0.cif",
        "features.pkl result_model_1_pred_0.pkl ranking_debug.json msas/uniref90_hits.sto msas/pdb_hits.hhr",
    ),
    "alphafold3": (
        "t_model.cif seed-1_sample-0/model.cif seed-1_sample-1/model.cif",
        "TERMS_OF_USE.md t_data.json ranking_scores.csv seed-1_sample-0/confidences.json seed-1_embeddings/e.npz",
    ),
    "alphafold server": (
        "fold_t_model_0.cif fold_t_model_1.cif",
        "fold_t_full_data_0.json terms_of_use.md msas/fold_t_unpaired_msa_chains_a.a3m "
        "templates/fold_t_template_hit_0_chains_a.cif",
    ),
    "boltz": (
        "predictions/t/t_model_0.cif predictions/t/t_model_1.cif",
        "predictions/t/plddt_t_model_0.npz processed/manifest.json processed/mols/t.pkl msa/t_0.csv "
        "lightning_logs/version_0/events.out.tfevents.1.node lightning_logs/version_0/hparams.yaml",
    ),
    "chai": (
        "pred.model_idx_0.cif pred.model_idx_1.cif",
        "scores.model_idx_0.npz msa_depth.pdf msas/a.aligned.pqt .DS_Store",
    ),
}


@pytest.mark.parametrize("predictor", LAYOUTS)
def test_a_predictors_folder_or_zip_gives_its_models_alone(predictor, save, tmp_path):
    models, others = map(str.split, LAYOUTS[predictor])
    with zipfile.ZipFile(tmp_path / "job.zip", "w") as archive:
        for name in (*models, *others):
            archive.write(save(name, f"job/{name}"), f"job/{name}")
    assert sorted(file.content.read_text() for file in model_files([tmp_path / "job"])) == sorted(models)
    assert sorted(file.content.decode() for file in model_files([tmp_path / "job.zip"])) == sorted(models)


def test_every_file_that_users_brought_is_ranked_and_repaired_or_refused_with_the_remedy(shared, kiln, tmp_path):
    files = [path for path in sorted((shared / "files").iterdir()) if path.name != "index.tsv"]
    text = "".join(f"  - {{name: t{place}, models: {path}}}\n" for place, path in enumerate(files))
    (tmp_path / "all.yaml").write_text(f"rank: {{static: true}}\ntargets:\n{text}")
    output = kiln.campaign(tmp_path / "all.yaml", tmp_path / "out")
    for path, target in zip(files, output.targets, strict=True):
        if path.name == "1AIN.pdb":
            assert "Cα only" in target.status and "PULCHRA" in target.status
            continue
        assert target.status == "ok" and 0 < target.score < 1
        for best in (output.folder / target.target / f"best.{suffix}" for suffix in ("pdb", "cif")):
            assert read_model(best).sequence == read_model(path).sequence
            assert str(parse_ligands(best.read_bytes())) == str(parse_ligands(path.read_bytes()))


def trimer(model):
    """Three copies that no turn maps onto one another."""
    shifts = np.array([[0, 0, 0], [2.3, 0, 0], [0.6, 2.4, 0.4]])
    turns = Rotation.random(3, rng=1).as_matrix()
    return [
        model.moved((model.xyz - model.ca.mean(axis=0)) @ turn + shift)
        for turn, shift in zip(turns, shifts, strict=True)
    ]


def complex_of(chains):
    return joined(*map(renamed, chains, "ABC"))


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_identical_chains_pair_by_where_they_lie(order, villin):
    chains = trimer(villin)
    model = turned(complex_of([chains[i][i:] for i in order]))
    assert Native(complex_of(chains)).compare(model).gdt_ts == pytest.approx(102 / 105)


@pytest.mark.parametrize("seed", range(3))
def test_a_complexs_scores_ignore_pose_numbers_chain_names_format_and_order(seed, kiln, save, tmp_path):
    random = np.random.default_rng(seed)
    for place, path in enumerate(sorted(MODELS.iterdir())[:4]):
        chains = trimer(read_model(path))
        save(complex_of(chains), f"plain/{place}")
        names, numbers = random.permutation(list("XYZ")), random.integers(-20, 900, 3)
        text = to_pdb(turned(joined(*map(renamed, [chains[i] for i in random.permutation(3)], names, numbers)), place))
        save(as_mmcif(text) if random.integers(2) else text, f"changed/{9 - place}")
    plain, changed = (
        kiln.rank(tmp_path / name, tmp_path / f"{name}.out", static=True).models for name in ("plain", "changed")
    )
    assert [9 - int(own.model) for own in changed] == [int(own.model) for own in plain]
    for value in (lambda own: own.score, lambda own: own.parts["interface"]):
        assert list(map(value, changed)) == pytest.approx(list(map(value, plain)), abs=0.015)


def test_the_interface_score_tells_docked_chains_from_parted_ones(shared, kiln, save, tmp_path):
    docked = read_model(shared / "files/4E43.pdb")
    parted = docked.moved(docked.xyz + 1.2 * (docked.chains == "B")[:, None, None] * np.array([1, 1, 1]))
    output = kiln.rank([save(docked, "docked"), save(parted, "parted")], tmp_path / "out", static=True)
    assert [own.model for own in output.models] == ["docked", "parted"]
    assert output.models[0].parts["interface"] > 0.6 > 0.3 > output.models[1].parts["interface"]
    assert (
        f"docked {output.models[0].score:.4f} {output.models[0].parts['interface']:.4f}"
        in (output.folder / "casp.qa").read_text()
    )


def test_a_complex_with_ligands_is_refined_around_them_and_gets_them_back(kiln, save, tmp_path):
    model = dimer(read_model(PEPTIDE))
    tip = model.xyz[model.present][model.xyz[model.present][:, 0].argmin()]
    outside = [tip - [gap_nm, 0, 0] for gap_nm in (0.25, 0.6, 0.9, 1.2)]
    others = [("ZN", "ZN", "A", 90, outside[0], "ZN"), ("CL12", "LIG", "L", 1, outside[1], "CL")]
    others += [(" P", "DA", "D", 1, outside[2], "P"), (" O", "HOH", "W", 1, outside[3], "O")]
    path = save(with_hetero(model, others))
    output = kiln.refine(path, tmp_path / "out", duration_ps=2, replicas=1, temperature_k=500, **QUICK)
    held = parse_ligands(path.read_bytes()).near(model.xyz)
    assert f"as they were: ZN, LIG, DNA. The {held.sum()} residues that touch" in " ".join(output.notes) and held.any()
    for refined in (output.models[1], output.folder / "refined_2.cif"):
        atoms = [
            (c.name, a.element.name, *a.pos.tolist())
            for c in parse_ligands(refined.read_bytes()).chains
            for r in c
            for a in r
        ]
        assert [atom[:2] for atom in atoms] == [("A", "Zn"), ("L", "Cl"), ("D", "P")]
        np.testing.assert_allclose([atom[2:] for atom in atoms], 10 * np.array(outside[:3]), atol=2e-3)
        moved_nm = np.nanmax(
            np.linalg.norm(read_model(refined).xyz - repair(read_model(path)).structure.xyz, axis=2), axis=1
        )
        assert moved_nm[held].max() < 0.02 < 0.05 < moved_nm[~held].max()
        assert set(read_model(refined).chains) == {"A", "B"}


@pytest.mark.parametrize("chain", ["A", "L"])
def test_a_free_amino_acid_is_a_ligand_but_a_chains_last_residue_is_not(chain):
    model = renamed(read_model(PEPTIDE), "A", 1)

    def last_residue(chain, number, shift_nm):
        places = [*model.xyz[-1, model.present[-1]], model.xyz[-1, 2] + 0.07]
        names = [*ATOMS[model.types[-1]], "OXT"]
        return [(f" {n}", "GLU", chain, number, xyz + shift_nm, n[0]) for n, xyz in zip(names, places, strict=True)]

    text = with_hetero(model[:-1], last_residue("A", 10, 0) + last_residue(chain, 90, 2))
    text = "".join(line for line in text.splitlines(True) if not line.startswith("TER"))
    finished = Finished(model, np.full(len(model), 0.1), "")
    ligands = parse_ligands(text.encode())
    for written in (text, as_mmcif(text), with_confidence(finished, ligands), to_model_cif(finished, ligands, 0.5)):
        assert parse_models(written.encode())[0].sequence == model.sequence
        assert [(own.name, own[0].name, len(own[0])) for own in parse_ligands(written.encode()).chains] == [
            (chain, "GLU", 10)
        ]


@pytest.fixture
def anchor():
    """A straight helix of 22 leucines between charged ends."""
    turn = read_model(PEPTIDE)[2:8]
    for _ in range(28):
        step = turn[-4:].moved(
            superposed(turn.xyz[-4:], turn.xyz[-5:-1, :3].reshape(-1, 3), turn.xyz[-4:, :3].reshape(-1, 3))
        )
        turn = joined(turn, step[-1:])
    return repair(renamed(mutated(mutated(turn, np.arange(34), "LYS"), np.arange(6, 28), "LEU"), "A")).structure


def test_a_membrane_protein_is_not_heated_and_is_told_why(anchor, villin, kiln, save, tmp_path):
    assert not in_membrane(villin).any()
    for seed in range(3):
        np.testing.assert_array_equal(in_membrane(turned(anchor, seed)), in_membrane(anchor))
    output = kiln.rank([save(anchor), save(shaken(anchor, 0.02), "other")], tmp_path / "out")
    assert [own.simulated_ps for own in output.models] == [0, 0] and "membrane protein" in output.notes[-1]
    assert (
        kiln.rank(save(anchor), tmp_path / "out", membrane=False, duration_ps=0.4, **QUICK).models[0].simulated_ps > 0
    )


def test_real_membrane_proteins_are_told_from_soluble_ones(shared):
    chains = shared / "chains/high-resolution"
    assert all(in_membrane(read_model(chains / f"{name}.pdb.gz")).any() for name in ("1c3w_A", "1v54_C", "2por_A"))
    assert not any(in_membrane(read_model(path)).any() for path in shared.glob("refine/*/start.pdb.gz"))


def test_input_past_a_limit_is_refused(own_run, tmp_path, monkeypatch):
    with (tmp_path / "huge.pdb").open("wb") as file:
        file.truncate(limits.MAX_MODEL_BYTES + 1)
    with pytest.raises(InvalidInput, match="at most 512 MiB"):
        model_files([tmp_path / "huge.pdb"])
    for count, size, cause in ((limits.MAX_MODELS + 1, 0, "1 to 10000 models"), (3, 600, "unpacks to more")):
        with tarfile.open(tmp_path / "pool.tar", "w") as tar:
            for place in range(count):
                (entry := tarfile.TarInfo(str(place))).size = size
                tar.addfile(entry, io.BytesIO(bytes(size)))
        monkeypatch.setattr(inputs, "MAX_ARCHIVE_BYTES", 1000)
        with pytest.raises(InvalidInput, match=cause):
            model_files([tmp_path / "pool.tar"])
    monkeypatch.setattr(trajectory, "MAX_FRAMES", 23)
    with pytest.raises(InvalidInput, match="24 frames is over the limit"):
        next(trajectory.read_frames(own_run[0], trajectory.Topology(own_run[1])))
