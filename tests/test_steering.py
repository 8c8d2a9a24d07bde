"""Steering, on real MD."""

import json

import numpy as np

from foldkiln.campaign.plans import RefinePlan
from foldkiln.campaign.steering import restarts
from foldkiln.classifier.network import Network
from foldkiln.classifier.registry import SHIPPED_FOLDER
from foldkiln.runtime.store import Store
from foldkiln.runtime.trajectories import open_trajectory
from foldkiln.v1.simulation_pb2 import Recipe, Run, SimulateRequest, SimulateResponse, Snapshot
from support import PEPTIDE

QUICK = {"frame_interval_ps": 0.2, "nvt_ps": 0.2}


def test_the_worse_half_gives_way_to_the_best_quarters_best_moments():
    rising, flat = np.linspace(0, 1, 10), np.zeros(10)
    peaked = np.exp(-((np.arange(10) - 4) ** 2) / 8) + 1
    assert restarts(np.array([flat - 2, rising, peaked, flat - 0.5])) == {0: (2, 4), 3: (2, 4)}
    eight = np.array([flat - 4, flat - 3, flat - 2, flat - 1, flat, flat + 0.1, rising, peaked])
    assert restarts(eight) == {0: (7, 4), 1: (6, 9), 2: (7, 4), 3: (6, 9)}
    assert restarts(flat[None]) == {}


def test_a_replica_only_ever_gives_way_to_a_better_one_that_goes_on():
    random = np.random.default_rng(0)
    for replicas, frames in random.integers(1, 20, (50, 2)):
        chosen = restarts(merits := random.normal(size=(replicas, frames)))
        assert len(chosen) == replicas // 2
        for run, (leader, frame) in chosen.items():
            assert leader not in chosen and merits[leader].mean() > merits[run].mean() and 0 <= frame < frames


def test_only_long_tethered_replicas_are_steered_unasked():
    plain = [{"steer": False}, {"replicas": 1}, {"effort": 0.9}, {"recipe": {"protocol": "no_rst"}}]
    steered = [{}, {"effort": 3}, {"effort": 0.1, "steer": True}]
    assert not any(RefinePlan.checked(own).is_steered for own in [*plain, {"recipe": {"preset": "paper"}}])
    assert all(RefinePlan.checked(own).is_steered for own in steered)


def test_a_run_restarts_from_a_snapshot_and_is_still_tied_to_its_model(kiln):
    def simulate(**fields):
        recipe = Recipe(protocol="tethered", temperature_k=600, restraint_kj_mol_nm2=5, **QUICK)
        request = SimulateRequest(runs=[Run(model=kiln.model(PEPTIDE), recipe=recipe, **fields)])
        (result,) = kiln.client.wait(kiln.client.simulation.Simulate(request), SimulateResponse(), id).results
        assert not result.failure and not result.notes[1:]
        with open_trajectory(Store(), result.trajectory) as (protein, chunks):
            return result.trajectory, protein.ca, next(chunks).xyz[:, :, 1]

    trajectory, start, first = simulate(duration_ps=6)
    frame = np.linalg.norm(first - start, axis=(1, 2)).argmax()
    again, _, second = simulate(duration_ps=0.2, origin=Snapshot(trajectory=trajectory, frame=frame))
    assert again.topology == trajectory.topology
    assert np.linalg.norm(second[0] - first[frame]) < 0.7 * np.linalg.norm(second[0] - start)


def test_steering_restarts_replicas_and_simulates_no_more(kiln, tmp_path):
    # This classifier calls a frame the worse the further it is from the start, and never calls one improved.
    network = Network(1, 1, 1, 1, 0)
    for parameter in network.parameters():
        parameter.data.zero_()
    network.grus[0].weight_ih_l0.data[2], network.grus[0].bias_ih_l0.data[1] = 0.2, -20
    network.heads[0].weight.data[2] = 100
    card = json.loads((SHIPPED_FOLDER / "card.json").read_text())
    card |= {"inputs": ["level:start_rmsd_angstrom"], "frame_interval_ps": 0.2, "threshold": 1}
    (tmp_path / "card.json").write_text(json.dumps(card))
    (tmp_path / "network.onnx").write_bytes(network.to_onnx())
    name = kiln.add_classifier(tmp_path, "nearness")
    output = kiln.refine(
        PEPTIDE, tmp_path / "out", steer=True, classifier="nearness", replicas=2, duration_ps=1.6, **QUICK
    )
    snapshots = output.table("snapshots.tsv")
    assert len(snapshots["run"]) == 16
    assert "Steering restarted 3 replicas from better snapshots." in output.notes and max(snapshots["run"]) == 5
    by_distance = np.take(snapshots["p_decreased"], np.argsort(snapshots["start_rmsd_angstrom"]))
    assert (np.diff(by_distance) >= -1e-3).all() and by_distance[-1] > by_distance[0]
    assert json.loads((output.folder / "run.json").read_text())["versions"]["classifier"] == name

    network.heads[0].weight.data[0], card["threshold"] = 200, 0.5
    (tmp_path / "card.json").write_text(json.dumps(card))
    (tmp_path / "network.onnx").write_bytes(network.to_onnx())
    kiln.add_classifier(tmp_path, "nearness")
    output = kiln.refine(
        PEPTIDE, tmp_path / "out", steer=True, classifier="nearness", replicas=2, duration_ps=1.6, **QUICK
    )
    assert output.table("snapshots.tsv")["class"] == ["improved"] * 8
    assert "Steering finished after 50% of the time, with enough improved frames." in output.notes
