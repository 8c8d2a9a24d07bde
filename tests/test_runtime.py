"""The store, and real processes that are served, interrupted and killed."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import mdtraj
import numpy as np
import pytest

from foldkiln.errors import InvalidInput, NotFound, SetupError
from foldkiln.runtime.store import Store
from support import COMMAND, MODELS, PEPTIDE, ROOT, rows, run, until


def processes(store, word):
    """Those that were started for this store and have the word among their arguments."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            ours = f"FOLDKILN_STORE={store}".encode() in (folder / "environ").read_bytes().split(b"\0")
            if ours and word.encode() in (folder / "cmdline").read_bytes().split(b"\0"):
                found.append(int(folder.name))
        except OSError:
            continue
    return found


def segments(store):
    return {path.name: path.read_bytes() for path in store.glob("segments/*")}


def test_the_store_returns_what_it_was_given(tmp_path):
    store = Store(tmp_path / "store")
    assert store.get(store.put([b"ab", b"c"])) == b"abc"
    store.write("a/b", {"x": 1})
    assert (store.read("a/b"), store.read("a/c"), store.children("a")) == ({"x": 1}, None, ["b"])
    assert store.folder.stat().st_mode & 0o077 == 0
    with pytest.raises(NotFound):
        store.get("0" * 64)
    for escape in (lambda: store.get("../x"), lambda: store.read("../x"), lambda: store.write("/x", {})):
        with pytest.raises(InvalidInput):
            escape()


def test_a_damaged_or_newer_store_is_never_misread(tmp_path):
    store = Store(tmp_path)
    digest = store.put(b"abc")
    next(tmp_path.rglob(digest)).write_bytes(b"abd")
    with pytest.raises(SetupError, match="damaged"):
        store.get(digest)
    assert store.get(store.put(b"abc")) == b"abc"
    (tmp_path / "record.json").write_text('{"format": 2}')
    with pytest.raises(SetupError, match="newer foldkiln"):
        store.read("record")


@pytest.mark.parametrize("how", ["ctrl-c", "kill the command", "kill the command and its worker"])
def test_an_interrupted_run_resumes_and_leaves_nothing_running(how, tmp_path):
    store = tmp_path / "store"
    environment = {"FOLDKILN_STORE": str(store), "FOLDKILN_SEGMENT_SECONDS": "1"}
    arguments = ["simulate", PEPTIDE, "-o", tmp_path / "out", "--duration-ps", "24", "--set", "frame_interval_ps=0.4"]
    with subprocess.Popen([*COMMAND, *arguments], env={**os.environ, **environment}, start_new_session=True) as command:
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


@pytest.fixture
def server(tmp_path):
    environment = {**os.environ, "FOLDKILN_STORE": str(tmp_path / "served")}
    with subprocess.Popen(
        [*COMMAND, "serve", "--listen", "127.0.0.1:0"], env=environment, stdout=subprocess.PIPE, text=True
    ) as serving:
        yield serving.stdout.readline().split()[-1]
        serving.terminate()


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


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", ":0", "127.0.0.1"])
def test_serve_takes_only_a_loopback_address(address):
    from foldkiln.server import hosted

    with pytest.raises(InvalidInput, match="loopback"), hosted(address):
        pass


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
