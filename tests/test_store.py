"""One suite for the directory store and for the S3 store, against real MinIO and SeaweedFS."""

import errno
import json
import os
import resource
import secrets
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress

import pytest
from pyarrow.fs import FileSelector

from foldkiln.errors import Cancelled, InvalidInput, NotFound, SetupError, Unavailable
from foldkiln.runtime import s3
from foldkiln.runtime.operations import Record
from foldkiln.runtime.prune import unused
from foldkiln.runtime.runner import LocalRunner
from foldkiln.runtime.store import Store
from foldkiln.v1.campaign_pb2 import RankRequest, Results
from foldkiln.v1.common_pb2 import Model
from support import COMMAND, MODELS, free_port, minio, programs, rows, run, s3_environment, until


@contextmanager
def seaweedfs(folder):
    environment = s3_environment(port := free_port())
    keys = {"accessKey": environment["AWS_ACCESS_KEY_ID"], "secretKey": environment["AWS_SECRET_ACCESS_KEY"]}
    (folder / "s3.json").write_text(
        json.dumps({"identities": [{"name": "a", "credentials": [keys], "actions": ["Admin"]}]})
    )
    ports = [f"-{part}.port{kind}={free_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    options = ("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=100")
    gateway = ("-s3", f"-s3.port={port}", f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0", "-s3.config=s3.json")
    command = [
        programs("weed") / "weed",
        "server",
        "-dir=.",
        "-volume.max=50",
        "-volume.minFreeSpace=0",
        *options,
        *ports,
        *gateway,
    ]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            yield environment
        finally:
            server.kill()


@pytest.fixture(scope="module", params=["directory", "minio", "seaweedfs"])
def root(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "directory":
        yield folder
        return
    with (
        (minio if request.param == "minio" else seaweedfs)(folder) as environment,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in environment.items():
            patch.setenv(name, value)

        def answers():
            with suppress(Unavailable):
                return Store("s3://bucket").put(b"")

        until(answers)
        yield "s3://bucket"


@pytest.fixture
def store(root):
    return Store(f"{root}/{secrets.token_hex(4)}")


def overwrite(store, path, content, tmp_path):
    (tmp_path / "file").write_bytes(content)
    store.backend.publish(tmp_path / "file", path)


def test_it_returns_what_it_was_given(store):
    large = os.urandom(17 * 2**20)
    assert [store.get(store.put(content)) for content in ([b"ab", b"c"], b"", large)] == [b"abc", b"", large]
    for key in ("a/b", "a/b/c", "a/d/e", "ab/x"):
        store.write(key, {"key": key})
    assert (store.read("a/b"), store.read("a/c"), store.children("a")) == ({"key": "a/b"}, None, ["b", "d"])
    for _ in range(2):
        store.remove("a/b")
    assert (store.read("a/b"), store.children("absent")) == (None, [])
    assert store.missing(["0" * 64, store.put(b"abc"), "0" * 64]) == ["0" * 64]
    with pytest.raises(NotFound):
        store.get("0" * 64)


def test_no_name_leads_outside(store):
    for escape in (lambda: store.get("../x"), lambda: store.read("../x"), lambda: store.write("/x", {})):
        with pytest.raises(InvalidInput):
            escape()


def test_an_upload_that_breaks_off_leaves_nothing(store):
    def chunks():
        yield b"abc"
        raise Cancelled("gone")

    with pytest.raises(Cancelled):
        store.put(chunks())
    assert not list(store.backend.walk("blobs"))


def test_damage_is_an_error_once_and_a_newer_format_always(store, tmp_path):
    digest = store.put(b"abc")
    overwrite(store, f"blobs/{digest[:2]}/{digest}", b"abd", tmp_path)
    with pytest.raises(SetupError, match="damaged"):
        store.get(digest)
    assert not store.has(digest)
    store.write("record", {"frames": 125})
    stored = b"".join(store.backend.read("record.json"))
    for damaged in (stored.replace(b"125", b"126"), stored[:-9], b"", b"[]"):
        overwrite(store, "record.json", damaged, tmp_path)
        with pytest.raises(SetupError, match="damaged"):
            store.read("record")
        assert store.read("record") is None
    overwrite(store, "record.json", b'{"format": 2}', tmp_path)
    for _ in range(2):
        with pytest.raises(SetupError, match="newer foldkiln"):
            store.read("record")


def test_ray_sees_the_same_files(store):
    store.write("a/b", {})
    system, folder = store.backend.arrow()
    assert [entry.base_name for entry in system.get_file_info(FileSelector(f"{folder}/a"))] == ["b.json"]


def operation(store, content):
    return Record.create(store, "rank", RankRequest(models=[Model(digest=store.put(content))]), [1])


def test_a_repeated_request_redoes_what_failed_was_provisional_or_is_lost(store):
    first = operation(store, b"model")
    first.fail(Cancelled("stop"))
    second = operation(store, b"model")
    first.fail(Cancelled("a late word from the first attempt"))
    assert (second.name, second.attempt, second.is_live()) == (first.name, first.attempt + 1, True)
    second.finish(0, Results(), provisional=True)
    assert operation(store, b"model").is_live()
    second.finish(0, Results(files={"a": (digest := store.put(b"result"))}))
    second.finish(0, Results(notes=["from a second worker"]))
    assert Results.FromString(operation(store, b"model").to_proto().response.value) == Results(files={"a": digest})
    store.backend.remove(f"blobs/{digest[:2]}/{digest}")
    assert operation(store, b"model").is_live()


def test_pruning_keeps_what_recent_or_unfinished_work_names(store):
    model, result, network, orphan, frames = (store.put(name.encode()) for name in "abcde")
    store.write("classifiers/mine/1", {"network": network})
    store.write("segments/used", {"frames": frames})
    store.write("segments/unused", {"frames": orphan})
    (old := operation(store, b"old")).finish(0, Results())
    live = operation(store, b"live")
    time.sleep(1.1)
    boundary = time.time()
    time.sleep(1.1)
    recent = Record.create(store, "rank", RankRequest(models=[Model(digest=model)]), [1])
    recent.finish(0, Results(files={"a": result}))
    store.write("segments/used", {"frames": frames})
    assert unused(store, time.time() - boundary) == ([], live.name)

    live.fail(Cancelled("no longer wanted"))
    entries, holder = unused(store, time.time() - boundary)
    store.each(store.backend.remove, [entry.path for entry in entries])
    assert (holder, store.missing([model, result, network, frames, orphan])) == ("", [orphan])
    assert store.children("segments") == ["used"]
    assert not store.read(f"{old.name}/plan")
    assert recent.to_proto().done


def test_a_ranking_runs_on_it_and_is_pruned(store, tmp_path):
    location = {"FOLDKILN_STORE": store.backend.location}
    run("rank", MODELS, "--static", "-o", tmp_path, **location)
    assert len(rows((tmp_path / "ranking.tsv").read_text())) == 6
    assert "Deleted 0 files" in run("prune", "--unused-days", "1", **location).stdout
    time.sleep(1)
    run("prune", "--unused-days", "0", **location)
    assert not [entry for folder in ("blobs", "operations") for entry in store.backend.walk(folder)]


def test_wrong_keys_no_keys_and_no_server_are_told_apart(tmp_path, monkeypatch):
    with minio(tmp_path) as environment:
        for name, value in (environment | {"AWS_SECRET_ACCESS_KEY": "wrong"}).items():
            monkeypatch.setenv(name, value)
        with pytest.raises(SetupError, match=r"refused.*signature"):
            Store("s3://bucket").read("a")
    monkeypatch.setattr(s3, "_RETRIES", 0)
    with pytest.raises(Unavailable, match="does not answer"):
        Store("s3://bucket").read("a")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("FOLDKILN_S3_IAM", raising=False)
    with pytest.raises(SetupError, match="needs AWS_ACCESS_KEY_ID"):
        Store("s3://bucket")


def test_a_directory_is_its_owners_alone(tmp_path):
    Store(tmp_path / "store").put(b"")
    assert (tmp_path / "store").stat().st_mode & 0o077 == 0


def test_a_full_disk_is_a_clear_error_and_leaves_no_partial_result(tmp_path):
    def rank(most_bytes):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

        command = [*COMMAND, "rank", MODELS, "--static", "-o", tmp_path / "out"]
        environment = os.environ | {"FOLDKILN_STORE": str(tmp_path / "store")}
        return subprocess.run(command, env=environment, preexec_fn=limit, capture_output=True, text=True, check=False)

    assert "cannot write to the store" in rank(10_000).stderr.splitlines()[-1]
    assert rank(resource.RLIM_INFINITY).returncode == 0
    whole = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    shutil.rmtree(tmp_path / "out")
    assert rank(10_000).stderr.splitlines()[-1].startswith(f"foldkiln: {tmp_path}/out/")
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}.items() < whole.items()


def test_a_store_that_fills_up_under_a_worker_ends_the_wait(tmp_path, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    record = operation(Store(tmp_path), b"model")
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    monkeypatch.setattr(record.store.backend, "publish", no_room)
    with closing(LocalRunner(1, "")) as runner:
        runner.start(record)
        until(runner.is_idle)
        with pytest.raises(SetupError, match="No space left"):
            runner.start(record)
