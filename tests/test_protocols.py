"""Each sampling protocol's rules, and a short real run that shows its restraint or bias at work."""

import threading

import numpy as np
import pytest

from foldkiln import recipes
from foldkiln.errors import InvalidInput
from foldkiln.runtime.store import Store
from foldkiln.simulation import install, metadynamics
from foldkiln.simulation.gromacs import Gromacs
from foldkiln.simulation.restraints import contact_slots, plan
from foldkiln.simulation.run import Run
from foldkiln.structure.geometry import pair_distances
from foldkiln.structure.read import read_model
from foldkiln.structure.residues import CA
from foldkiln.structure.trajectory import Topology, read_frames
from support import MODELS, PEPTIDE, shaken


def planned(start, protocol, pool=(), error_nm=None):
    return plan(start, recipes.resolve({"protocol": protocol}), pool, error_nm)


def with_end_moved(model, shift_nm):
    xyz = model.xyz.copy()
    xyz[-3:] += shift_nm
    return model.moved(xyz)


@pytest.fixture
def loose_ended(villin):
    """A pool that agrees on all but the last three residues, and one model that is nothing like the rest."""
    ends = [with_end_moved(villin, 0.7 * shift) for shift in np.vstack([np.eye(3), -np.eye(3)])]
    return [*ends, villin.moved(3 * villin.xyz)]


def test_positions_are_held_where_the_pool_agrees(villin, loose_ended):
    assert planned(villin, "point_rst", loose_ended).stiffness.tolist() == [1000] * 32 + [0] * 3


def test_distances_are_held_by_the_papers_three_rules(villin, loose_ended):
    expected = [[i, j] for j in range(32) for i in range(j - 4) if np.linalg.norm(villin.ca[i] - villin.ca[j]) < 0.9]
    restraints = planned(villin, "dist_rst", loose_ended)
    assert restraints.pairs.tolist() == expected
    assert not restraints.stiffness.any()


def test_contact_maps_hold_exclusive_or_shortest_contacts(villin):
    pool = [read_model(MODELS / f"model_{letter}.pdb") for letter in "acf"]
    sites = np.array([model.xyz[np.arange(35), contact_slots(villin)] for model in pool])
    distances = np.linalg.norm(sites[:, :, None] - sites[:, None], axis=-1)
    models_in_contact = np.triu((distances < 0.8).sum(axis=0), 2)
    for protocol, wanted in (("cm_excl", models_in_contact == 1), ("cm_min", models_in_contact > 0)):
        restraints = planned(villin, protocol, pool)
        np.testing.assert_array_equal(restraints.contacts, np.argwhere(wanted))
        np.testing.assert_allclose(restraints.contact_nm, distances.min(axis=0)[wanted], atol=1e-4)


def test_without_a_pool_restraints_follow_confidence_and_contact_maps_are_refused(villin):
    error_nm = np.repeat([0.03, 0.15, 0.6], [10, 20, 5])
    assert (planned(villin, "point_rst", error_nm=error_nm).stiffness > 0).tolist() == [True] * 30 + [False] * 5
    assert planned(villin, "dist_rst", error_nm=error_nm).pairs.max() == 29
    tethers = planned(villin, "tethered", error_nm=error_nm).stiffness
    assert tethers[0] > 3 * tethers[15] >= 3 * tethers[-1] > 0
    with pytest.raises(InvalidInput, match="pool"):
        planned(villin, "cm_excl", error_nm=error_nm)


def test_hills_laid_after_a_checkpoint_are_dropped():
    text = "#! FIELDS time cv\n2 0.1\n#! FIELDS time cv\n4 0.2\n6 0.3\n"
    assert metadynamics.hills_until(text, 5.9) == "#! FIELDS time cv\n2 0.1\n4 0.2\n"


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """Run a hot peptide; gives its start's Cα, its frames' atoms, its last segment and the run."""
    store, peptide = Store(tmp_path_factory.mktemp("store")), read_model(PEPTIDE)
    gromacs = Gromacs(install.find(), tmp_path_factory.mktemp("work"), threading.Event())
    pool = [shaken(peptide, 0.1, seed) for seed in range(3)]

    def run(protocol, duration_ps=6, **settings):
        quick = {"protocol": protocol, "temperature_k": 500, "nvt_ps": 0.2, "frame_interval_ps": 0.4}
        simulation = Run(store, gromacs, recipes.resolve({**quick, **settings}), 0, "peptide", peptide, pool)
        chain = simulation.extend(duration_ps, lambda _: None)
        assert not chain[-1].blow_up
        topology = Topology(store.fetch(simulation.start.topology, gromacs.folder / "topology.pdb"))
        xtc = store.fetch(simulation.trajectory(chain, duration_ps), gromacs.folder / "frames.xtc")
        xyz = np.concatenate([frames.xyz for frames in read_frames(xtc, topology)])
        hills = store.get(chain[-1].hills).decode().splitlines() if chain[-1].hills else []
        return topology.structure, xyz, np.loadtxt(hills, ndmin=2) if hills else None

    run.pool = pool
    return run


def drift_nm(start, xyz, _):
    return np.sqrt(np.mean(np.sum((xyz[5:, :, CA] - start.ca) ** 2, axis=-1)))


@pytest.mark.parametrize(
    ("protocol", "settings"),
    [("tethered", {}), ("point_rst", {"restraint_flat_nm": 0.005})],
    ids=["anchors", "flat-bottomed"],
)
def test_position_restraints_hold_what_no_rst_lets_go(protocol, settings, sample):
    # Equipartition gives sqrt(3 kT / k) = 0.025 nm.
    held_nm = drift_nm(*sample(protocol, restraint_kj_mol_nm2=20_000, **settings))
    assert held_nm < 0.035 < 0.05 < drift_nm(*sample("no_rst"))


def test_distance_restraints_hold_their_pairs(sample):
    start, held, _ = sample("dist_rst", restraint_kj_mol_nm2=20_000)
    pairs = planned(start, "dist_rst", sample.pool).pairs
    held_nm, free_nm = (
        np.abs(pair_distances(xyz[5:, :, CA], pairs) - pair_distances(start.ca, pairs)).mean()
        for xyz in (held, sample("no_rst")[1])
    )
    assert held_nm < 0.02 < free_nm


@pytest.mark.parametrize("protocol", ["cm_excl", "cm_min"])
def test_metadynamics_biases_the_papers_variable_and_resumes_with_no_hill_repeated(protocol, sample, monkeypatch):
    monkeypatch.setenv("FOLDKILN_SEGMENT_SECONDS", "0.7")
    sample(protocol, 4)
    start, xyz, hills = sample(protocol, 8)
    assert hills[:, 0] == pytest.approx([2, 4, 6, 8], abs=0.01)

    restraints = planned(start, protocol, sample.pool)
    x = (
        pair_distances(xyz[4::5, np.arange(len(start)), contact_slots(start)], restraints.contacts)
        / restraints.contact_nm
    )
    assert hills[:, 1] == pytest.approx(np.sum(((1 - x**6) / (1 - x**10) - 0.6) ** 2, axis=1), rel=0.03, abs=0.005)
    # Well-tempering lowers a hill by the bias that is already there, so the earlier hills are felt.
    assert hills[0, 3] == pytest.approx(5 * 10 / 9, rel=1e-3)
    assert hills[1:, 3].min() < 0.98 * hills[0, 3]


def test_the_paper_preset_runs_deeptrajectorys_force_field(sample):
    recipe = recipes.resolve({"preset": "paper", "protocol": "dist_rst"})
    assert (recipe.force_field, recipe.water, recipe.temperature_k, recipe.image_gap_nm) == (
        "gromos54a7",
        "tip3p",
        300,
        2.4,
    )
    assert len(sample("dist_rst", 0.4, preset="paper", temperature_k=300, npt_ps=0.2, minimise_steps=100)[1]) == 1
