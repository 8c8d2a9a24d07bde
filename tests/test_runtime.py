"""Real processes that are served, interrupted and killed."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import mdtraj
import numpy as np
import pytest

from foldkiln.runtime.operations import Record
from foldkiln.runtime.runner import TRY_AGAIN
from foldkiln.runtime.store import Store
from foldkiln.structure.read import read_model
from foldkiln.v1.common_pb2 import Model
from foldkiln.v1.simulation_pb2 import Run, SimulateRequest
from support import COMMAND, MODELS, PEPTIDE, ROOT, processes, programs, rows, run, serving, shaken, until


def segments(store):
    return {path.name: path.read_bytes() for path in store.glob("segments/*")}


@pytest.mark.parametrize("how", ["ctrl-c", "kill the command", "kill the command and its worker"])
def test_an_interrupted_run_resumes_and_leaves_nothing_running(how, tmp_path):
    store = tmp_path / "store"
    environment = {"FOLDKILN_STORE": str(store), "FOLDKILN_SEGMENT_SECONDS": "1"}
    arguments = ["simulate", PEPTIDE, "-o", tmp_path / "out", "--duration-ps", "24", "--set", "frame_interval_ps=0.4"]
    # A shell's background job, as these tests may be, passes on that it ignores Ctrl-C.
    line = ["env", "--default-signal=INT", *COMMAND, *arguments]
    with subprocess.Popen(line, env={**os.environ, **environment}, start_new_session=True) as command:
        until(lambda: len(segments(store)) >= 2 and processes(store, "mdrun"))
        for worker in processes(store, "foldkiln.worker") if "worker" in how else ():
            os.kill(worker, signal.SIGKILL)
        os.killpg(command.pid, signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
    assert command.returncode != 0
    until(lambda: not processes(store, "mdrun") and not processes(store, "foldkiln.worker"), 20)
    saved = segments(store)

    run(*arguments, **environment)
    assert saved.items() < segments(store).items()
    frames = mdtraj.load(tmp_path / "out/trajectory.xtc", top=tmp_path / "out/topology.pdb")
    assert frames.time == pytest.approx(0.4 * np.arange(1, 61))
    # A finished command does not need GROMACS at all.
    run(*arguments, **environment, FOLDKILN_GMX="/absent")


def test_a_worker_that_is_stuck_still_ends_after_its_runner():
    script = """import threading, time, types
from foldkiln import worker
worker._GRACE_S = 0.1
threading.Thread(target=worker._until_runner_ends, args=[types.SimpleNamespace(stop=threading.Event())]).start()
time.sleep(30)"""
    assert subprocess.run([sys.executable, "-c", script], stdin=subprocess.DEVNULL, check=False).returncode == TRY_AGAIN


@pytest.fixture
def server(tmp_path):
    with serving(FOLDKILN_STORE=str(tmp_path / "served")) as address:
        yield address


def test_a_server_gives_the_same_ranking_as_a_local_run(server, kiln, tmp_path):
    run(
        "rank",
        MODELS,
        "--static",
        "-o",
        tmp_path / "there",
        "--server",
        server,
        FOLDKILN_STORE=str(tmp_path / "unused"),
    )
    kiln.rank(MODELS, tmp_path / "here", static=True)
    assert (tmp_path / "there/ranking.tsv").read_text() == (tmp_path / "here/ranking.tsv").read_text()
    assert not (tmp_path / "unused").exists()
    assert "cannot listen" in run("serve", "--listen", server, status=1).stderr


def test_work_outlives_its_client_and_cancelling_stops_it(server, tmp_path):
    store = tmp_path / "served"
    with subprocess.Popen(
        [*COMMAND, "rank", PEPTIDE, "-o", tmp_path / "out", "--effort", "100", "--server", server]
    ) as client:
        until(lambda: processes(store, "mdrun"))
        client.kill()
    states = {row["operation"]: row["state"] for row in rows(run("operations", FOLDKILN_SERVER=server).stdout)}
    (name,) = [name for name in states if "rank" in name]
    assert states[name].startswith("heating 1 model")
    run("operations", "cancel", name, "--server", server)
    until(lambda: not processes(store, "mdrun") and not processes(store, "foldkiln.worker"), 30)
    assert "cancelled" in run("operations", "watch", name, "--server", server, status=1).stderr


def test_a_machine_fault_fails_the_command_and_is_not_remembered(tmp_path):
    arguments = ("simulate", PEPTIDE, "-o", tmp_path, "--duration-ps", "0.2")
    assert "cannot run /absent" in run(*arguments, status=1, FOLDKILN_GMX="/absent").stderr
    assert "Simulated 0.2 ps" in run(*arguments).stderr


def test_a_killed_metadynamics_run_resumes_with_no_hill_or_frame_repeated(save, tmp_path):
    store, peptide = tmp_path / "store", read_model(PEPTIDE)
    environment = {"FOLDKILN_STORE": str(store), "FOLDKILN_SEGMENT_SECONDS": "1.5"}
    pool = [save(shaken(peptide, 0.1, seed), f"{seed}.pdb") for seed in range(3)]
    arguments = [
        "simulate",
        PEPTIDE,
        "-o",
        tmp_path / "out",
        "--protocol",
        "cm_min",
        "--duration-ps",
        "16",
        "--pool",
        *pool,
    ]

    def hills():
        records = [json.loads(text)["record"] for text in segments(store).values()]
        last = max(records, key=lambda record: record["frame_count"], default={})
        return Store(store).get(last["hills"]).decode() if last.get("hills") else ""

    with subprocess.Popen([*COMMAND, *arguments], env={**os.environ, **environment}) as command:
        # The gmx script has children of its own for a moment, before it becomes mdrun.
        (mdrun,) = until(lambda: hills() and len(found := processes(store, "mdrun")) == 1 and found)
        for process in (*processes(store, "foldkiln.worker"), mdrun, command.pid):
            os.kill(process, signal.SIGKILL)
    before = hills()
    run(*arguments, **environment)
    assert hills().startswith(before) and hills() != before
    assert np.loadtxt(hills().splitlines())[:, 0] == pytest.approx(np.arange(2, 17, 2), abs=0.01)
    frames = mdtraj.load(tmp_path / "out/trajectory.xtc", top=tmp_path / "out/topology.pdb")
    assert frames.time == pytest.approx(np.arange(2, 17, 2))


def test_a_first_release_store_is_resumed(tmp_path):
    """That release's records have no check or attempt, and this is the key that it gave the run."""
    store, key = tmp_path / "store", "604bb3cb00f771dcb710ab2ab2e565bec4b5d3c118e652088e9832927e982ed0"
    arguments = ("simulate", PEPTIDE, "-o", tmp_path, "--set", "frame_interval_ps=0.2", "--set", "nvt_ps=0.2")
    run(*arguments, "--duration-ps", "0.4", FOLDKILN_STORE=str(store))
    assert (store / f"runs/{key}.json").exists()
    first = mdtraj.load(tmp_path / "trajectory.xtc", top=tmp_path / "topology.pdb")
    for path in store.rglob("*.json"):
        record = json.loads(path.read_text())["record"]
        older = {name: value for name, value in record.items() if name not in ("attempt", "provisional")}
        path.write_text(json.dumps({"format": 1, "record": older}))
    assert rows(run("operations", FOLDKILN_STORE=str(store)).stdout)[0]["state"] == "done"
    run(*arguments, "--duration-ps", "0.6", FOLDKILN_STORE=str(store))
    longer = mdtraj.load(tmp_path / "trajectory.xtc", top=tmp_path / "topology.pdb")
    np.testing.assert_array_equal(longer.xyz[:2], first.xyz)


def test_a_batch_does_only_its_share_of_an_operation(tmp_path):
    store = Store(tmp_path / "store")
    runs = [Run(model=Model(digest=store.put(b"no model")), duration_ps=1, seed=seed) for seed in range(5)]
    record = Record.create(store, "simulate", SimulateRequest(runs=runs), [1] * 5)
    environment = os.environ | {"FOLDKILN_STORE": store.backend.location, "JOB_COMPLETION_INDEX": "1"}
    batch = [sys.executable, "-m", "foldkiln.batch", "2"]
    subprocess.run([*batch, record.name, "2", "0,2,3,4"], env=environment, check=True)
    assert record.pending() == [0, 1, 3]
    assert (
        subprocess.run([*batch, "operations/gone", "2", "0"], env=environment, check=False).returncode == os.EX_CONFIG
    )


def test_the_shell_completes_commands_and_options():
    def completions(*words):
        line = {"COMP_WORDS": " ".join(["foldkiln", *words]), "COMP_CWORD": str(len(words))}
        environment = os.environ | line | {"_FOLDKILN_COMPLETE": "complete_bash"}
        command = Path(sys.executable).with_name("foldkiln")
        return subprocess.run([command], env=environment, capture_output=True, text=True, check=True).stdout.split()

    assert completions("r") == ["rank", "refine"]
    assert completions("rank", "--sta") == ["--static"]


def test_help_imports_nothing_heavy():
    printed = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True, check=True
    )
    imported = {line.split("|")[-1].strip() for line in printed.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "grpc", "pydantic", "rich"}


def test_the_generated_code_matches_the_protos(tmp_path):
    subprocess.run([sys.executable, ROOT / "proto/generate.py", tmp_path], check=True)
    fresh = {path.name: path.read_text() for path in (tmp_path / "foldkiln/v1").iterdir()}
    assert fresh == {path.name: path.read_text() for path in (ROOT / "services/foldkiln/v1").glob("*_pb2*")}


def test_the_protos_pass_buf_lint():
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "proto", folder, dirs_exist_ok=True)
        # The imported protos come with googleapis-common-protos, one of them under another name.
        google = Path(sysconfig.get_path("purelib"), "google")
        for name in ("api", "rpc", "longrunning"):
            shutil.copytree(google / name, Path(folder, "google", name))
        Path(folder, "google/longrunning/operations_proto.proto").rename(
            f"{folder}/google/longrunning/operations.proto"
        )
        subprocess.run([programs("buf") / "buf", "lint", "--path", "foldkiln"], cwd=folder, check=True)
