"""Real GROMACS runs, kept tiny."""

import threading
from dataclasses import replace
from pathlib import Path

import mdtraj
import numpy as np
import pytest

from foldkiln import recipes
from foldkiln.errors import InvalidInput, SetupError, SimulationFailed
from foldkiln.runtime.store import Store
from foldkiln.simulation import install, mdp, watcher
from foldkiln.simulation.gromacs import Gromacs
from foldkiln.simulation.molecule import parametrise
from foldkiln.simulation.run import Run
from foldkiln.structure.read import read_model
from foldkiln.structure.repair import repair
from foldkiln.structure.residues import CB
from foldkiln.structure.stereochemistry import SG
from support import NATIVE, PEPTIDE, dimer, mutated, with_tail

QUICK = {"frame_interval_ps": 0.2, "nvt_ps": 0.2}


@pytest.fixture
def gromacs(tmp_path):
    (tmp_path / "work").mkdir()
    return Gromacs(install.find(), tmp_path / "work", threading.Event())


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def start_run(store, gromacs):
    def start(model=None, pool=(), **settings):
        return Run(
            store, gromacs, recipes.resolve({**QUICK, **settings}), 0, "model", model or read_model(PEPTIDE), pool
        )

    return start


@pytest.fixture
def frames_of(store, tmp_path):
    def load(run, duration_ps):
        chain = run.extend(duration_ps, lambda _: None)
        xtc = store.fetch(run.trajectory(chain, duration_ps), tmp_path / "frames.xtc")
        return chain, mdtraj.load(xtc, top=store.fetch(run.start.topology, tmp_path / "topology.pdb"))

    return load


def bonds_of(molecule):
    section = molecule.topology.split("[ bonds ]")[1].split("[")[0]
    pairs = [[int(atom) - 1 for atom in line.split()[:2]] for line in section.strip().splitlines()]
    return {tuple((molecule.atom_residues[atom], molecule.atom_names[atom]) for atom in pair) for pair in pairs}


def test_a_run_grows_and_shrinks_without_redoing_a_frame(start_run, frames_of):
    short_chain, short = frames_of(start_run(), 0.6)
    long_chain, long = frames_of(start_run(), 1.2)
    assert long_chain[: len(short_chain)] == short_chain
    assert long.time == pytest.approx(0.2 * np.arange(1, 7))
    np.testing.assert_array_equal(long.xyz[:3], short.xyz)
    np.testing.assert_array_equal(frames_of(start_run(), 0.8)[1].xyz, long.xyz[:4])
    assert {atom.element.symbol for atom in long.topology.atoms} == {"C", "N", "O"}
    assert 0.01 < mdtraj.rmsd(long, long)[-1] < 0.3


def test_a_segment_whose_file_is_lost_is_run_again(start_run, frames_of, store):
    chain, _ = frames_of(start_run(), 0.4)
    next(Path(store.backend.location).rglob(chain[-1].checkpoint)).unlink()
    assert frames_of(start_run(), 0.8)[1].time == pytest.approx([0.2, 0.4, 0.6, 0.8])


def test_segments_that_end_between_frames_join_up(start_run, frames_of, monkeypatch):
    monkeypatch.setenv("FOLDKILN_SEGMENT_SECONDS", "0.15")
    chain, frames = frames_of(start_run(frame_interval_ps=0.12), 3.6)
    assert any(segment.step % 30 for segment in chain)
    assert frames.time == pytest.approx(0.12 * np.arange(1, 31))


def test_no_stored_frame_has_met_its_image(start_run, frames_of, monkeypatch):
    checks = []

    def meets_on_the_third_look(atoms, box, reach_nm):
        checks.append(np.linalg.det(box))
        # A reach that spans the box stands in for a protein that has swollen.
        return watcher_check(atoms, box, 5.0 if len(checks) == 3 else reach_nm)

    watcher_check = watcher.meets_image
    monkeypatch.setattr(watcher, "meets_image", meets_on_the_third_look)
    chain, frames = frames_of(start_run(), 1.0)
    assert frames.time == pytest.approx(0.2 * np.arange(1, 6))
    assert (chain[-1].boxes, len(checks)) == (2, 6)
    assert checks[-1] > checks[0]


@pytest.mark.parametrize("failing_steps_fs", [[4], [4, 2]], ids=["once", "twice"])
def test_a_blow_up_is_retried_once_more_gently(failing_steps_fs, start_run, frames_of, monkeypatch):
    def unstable(recipe, seed):
        wild = {"dt": 0.02, "tcoupl": "no", "verlet_buffer_tolerance": -1, "rlist": 1.0, "constraints": "all-bonds"}
        return production(recipe, seed) | (wild if recipe.timestep_fs in failing_steps_fs else {})

    production = mdp.production
    monkeypatch.setattr(mdp, "production", unstable)
    if len(failing_steps_fs) == 2:
        with pytest.raises(SimulationFailed, match="blew up, and again"):
            frames_of(start_run(), 0.6)
    else:
        chain, frames = frames_of(start_run(), 0.6)
        assert chain[-1].blow_up
        assert (chain[-1].step, len(frames)) == (300, 3)


def test_breaks_disulfides_and_protonation_reach_the_topology(gromacs, villin):
    model = mutated(villin, [5, 9, 16], "CYS")
    xyz = model.xyz.copy()
    xyz[[5, 9, 16], SG] = xyz[[5, 9, 16], CB].mean(axis=0) + np.array([[0, 0, 0], [0.24, 0, 0], [0, 0.25, 0]])
    model = replace(model.moved(xyz), protonation=np.where(np.arange(35) == 26, "HIP", ""))[np.r_[0:20, 21:35]]
    for force_field in ("oplsaa", "amber14sb", "gromos54a7"):
        recipe = recipes.resolve({"force_field": force_field})
        molecule, _ = parametrise(gromacs, repair(model).structure, recipe)
        between = {bond for bond in bonds_of(molecule) if bond[0][0] != bond[1][0]}
        assert between == {((i, "C"), (i + 1, "N")) for i in range(33) if i != 19} | {((5, "SG"), (9, "SG"))}
        assert molecule.charge == 3


def test_tails_stay_out_of_the_box_and_a_complex_stays_together(start_run, frames_of, villin, store):
    run = start_run(dimer(with_tail(villin, 30)))
    assert 70 <= len(run.start.kept) < 82
    assert "disordered tails" in run.start.notes[-1]
    peptides = dimer(read_model(PEPTIDE))
    run = Run(store, run._gromacs, recipes.resolve(QUICK), 0, "dimer", peptides)
    frames = frames_of(run, 0.4)[1]
    assert frames.n_chains == 2
    assert np.abs(frames.xyz - peptides.xyz[peptides.present]).max() < 0.5


def test_the_paper_preset_is_the_ranking_papers_recipe(start_run, frames_of, gromacs):
    recipe = recipes.resolve({"preset": "paper"})
    assert [phase["nsteps"] for phase in mdp.equilibrations(recipe, 0).values()] == [50_000, 50_000]
    assert len(frames_of(start_run(preset="paper", npt_ps=0.2, minimise_steps=100), 0.2)[1]) == 1
    log = " ".join(next(gromacs.folder.glob("md*.log")).read_text().split())
    for setting in ("dt = 0.002", "coulombtype = PME", "ref-t: 500", "pcoupl = Parrinello-Rahman", "factor = 1"):
        assert setting in log
    assert (recipe.force_field, recipe.water, recipe.box) == ("oplsaa", "spce", "cubic")


def test_an_unsuitable_gmx_is_refused_if_chosen_and_passed_over_on_path(tmp_path, monkeypatch):
    old = tmp_path / "gmx"
    old.write_text("#!/bin/sh\necho 'GROMACS version:    2021.4'\necho 'MPI library:   thread_mpi'\n")
    old.chmod(0o755)
    monkeypatch.delenv("FOLDKILN_GMX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert install.find().version.startswith("2026")
    monkeypatch.setenv("FOLDKILN_GMX", str(old))
    with pytest.raises(SetupError, match="2026 or later"):
        install.find()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"temperature_k": 5000}, "temperature_k"),
        ({"duration_ps": 0}, "duration_ps"),
        ({"force_field": "x; rm"}, "force_field"),
        ({"frame_interval_ps": 0.101}, "whole number of time steps"),
        ({"protocol": "cm_min"}, "--pool"),
    ],
)
def test_bad_settings_are_refused_before_any_run(settings, cause, kiln, tmp_path):
    before = kiln.operations()["operation"]
    with pytest.raises(InvalidInput, match=cause):
        kiln.simulate(NATIVE, tmp_path, **settings)
    assert kiln.operations()["operation"] == before
