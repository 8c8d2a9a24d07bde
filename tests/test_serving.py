"""`serve` as the chart runs it: a front door and a service behind it, with TLS and a token."""

import http.client
import json
import re
import shlex
import subprocess
import time
from types import SimpleNamespace

import grpc
import pytest
from google.longrunning.operations_pb2 import GetOperationRequest, ListOperationsRequest
from google.protobuf import descriptor_pool
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

import foldkiln
from foldkiln.errors import InvalidInput, NotFound, Unauthenticated, Unavailable
from foldkiln.runtime.security import is_local
from foldkiln.server import Serving, served
from foldkiln.v1.campaign_pb2 import RankRequest
from foldkiln.v1.common_pb2 import Model
from foldkiln.v1.featurization_pb2 import FeaturizeRequest, Sources
from foldkiln.v1.files_pb2 import DownloadRequest, UploadBatchRequest
from foldkiln.v1.inference_pb2 import ClassifyStreamRequest, RunStart
from support import MODELS, NATIVE, ROOT, free_port, programs, serving

TOKEN = "a-token-for-this-test"
SERVICES = [
    descriptor_pool.Default().FindServiceByName(name)
    for name in (
        "google.longrunning.Operations",
        *(
            f"foldkiln.v1.{own}Service"
            for own in ("File", "Campaign", "Simulation", "Featurization", "Training", "Inference")
        ),
    )
]


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    folder, probes, metrics = tmp_path_factory.mktemp("door"), free_port(), free_port()
    subprocess.run(
        shlex.split(
            "openssl req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out ca.crt -subj /CN=test "
            "-addext subjectAltName=IP:127.0.0.1,DNS:localhost"
        ),
        cwd=folder,
        check=True,
        capture_output=True,
    )
    ca = folder / "ca.crt"
    files = {
        "FOLDKILN_STORE": folder / "store",
        "FOLDKILN_TLS_KEY": folder / "tls.key",
        "FOLDKILN_TLS_CERT": ca,
        "FOLDKILN_CA": ca,
    }
    environment = {name: str(path) for name, path in files.items()} | {"FOLDKILN_TOKEN": TOKEN}
    with (
        (folder / "log").open("w") as log,
        serving("--service", "featurization", "--service", "inference", **environment) as behind,
        serving(
            *("--forward", f"featurization={behind}", "--forward", f"inference={behind}"),
            *("--probe-listen", f"127.0.0.1:{probes}", "--metrics-listen", f"127.0.0.1:{metrics}"),
            stderr=log,
            FOLDKILN_MAX_UPLOAD_BYTES=str(2**21),
            FOLDKILN_DEFAULT_EFFORT="10",
            **environment,
        ) as address,
        foldkiln.connect(address, token=TOKEN, ca=ca) as kiln,
    ):
        yield SimpleNamespace(**locals())


def test_work_passes_through_the_front_door(door, kiln, tmp_path):
    ranking = door.kiln.rank(MODELS, tmp_path / "there", static=True)
    assert (
        ranking.table("ranking.tsv")["score"]
        == kiln.rank(MODELS, tmp_path / "here", static=True).table("ranking.tsv")["score"]
    )
    assert json.loads((ranking.folder / "run.json").read_text())["settings"]["rank"]["effort"] == 10
    opening = ClassifyStreamRequest(start=RunStart(residues=1))
    assert len(list(door.kiln.client.inference.ClassifyStream(iter([opening, opening])))) == 2
    with pytest.raises(InvalidInput, match="no feature 'colour'"):
        door.kiln.features(NATIVE, names=["colour"])


def test_a_deadline_ends_a_forwarded_call(door):
    request, began = FeaturizeRequest(sources=Sources(models=door.kiln.models(NATIVE) * 100_000)), time.monotonic()
    with pytest.raises(Unavailable, match="Deadline"):
        list(door.kiln.client.featurization.Featurize(request, timeout=1))
    assert time.monotonic() - began < 60


@pytest.mark.parametrize(("token", "cause"), [(None, "missing"), (TOKEN[:-1], "wrong")])
def test_every_call_but_health_needs_the_token(token, cause, door, monkeypatch):
    monkeypatch.delenv("FOLDKILN_TOKEN", raising=False)
    for address in (door.address, door.behind):
        with foldkiln.connect(address, token=token, ca=door.ca) as kiln:
            stubs = vars(kiln.client).values() if address == door.address else [kiln.client.featurization]
            calls = [(name, call) for stub in stubs for name, call in vars(stub).items()]
            for name, call in calls:
                service = next(own for own in SERVICES if name in own.methods_by_name)
                method = service.methods_by_name[name]
                request = GetMessageClass(method.input_type)()
                with pytest.raises(Unauthenticated, match=cause):
                    list(call(iter([request]) if method.client_streaming else request))
    with grpc.secure_channel(door.address, grpc.ssl_channel_credentials(door.ca.read_bytes())) as channel:
        health = HealthStub(channel).Check(HealthCheckRequest(service="foldkiln.v1.CampaignService"))
    with grpc.insecure_channel(f"127.0.0.1:{door.probes}") as channel:
        assert HealthStub(channel).Check(HealthCheckRequest()) == health == HealthCheckResponse(status="SERVING")


def test_a_client_without_tls_gets_nowhere(door, monkeypatch):
    monkeypatch.delenv("FOLDKILN_CA", raising=False)
    with foldkiln.connect(door.address, token=TOKEN) as kiln, pytest.raises(Unavailable):
        kiln.operations()


def test_oversized_uploads_and_names_that_lead_outside_are_refused(door):
    client = door.kiln.client
    with pytest.raises(InvalidInput, match="limit of 2 MiB"):
        client.upload([bytes(3 * 2**20)])
    with pytest.raises(InvalidInput, match="too large"):
        client.files.UploadBatch(UploadBatchRequest(files=[bytes(2**20)] * 65))
    for escape in (
        lambda: list(client.files.Download(DownloadRequest(digest="../x"))),
        lambda: client.operations.GetOperation(GetOperationRequest(name="operations/../x")),
        lambda: door.kiln.train(NATIVE, door.folder / "out", "../x"),
        lambda: door.kiln.refine(NATIVE, door.folder / "out", classifier="../x"),
    ):
        with pytest.raises(InvalidInput, match=r"\.\./x"):
            escape()
    with pytest.raises(NotFound, match="never uploaded"):
        client.campaign.Rank(RankRequest(models=[Model(digest="0" * 64)]))


def test_operations_come_in_pages(door, tmp_path):
    for seed in (1, 2):
        door.kiln.rank(NATIVE, tmp_path, static=True, seed=seed)
    first = door.kiln.client.operations.ListOperations(ListOperationsRequest(page_size=1))
    rest = door.kiln.client.operations.ListOperations(ListOperationsRequest(page_token=first.next_page_token))
    assert [own.name for own in (*first.operations, *rest.operations)] == door.kiln.operations()["operation"]
    assert (len(first.operations), rest.next_page_token) == (1, "")


def test_calls_are_counted_and_logged_without_the_token(door):
    with pytest.raises(NotFound):
        list(door.kiln.client.files.Download(DownloadRequest(digest="1" * 64)))
    connection = http.client.HTTPConnection("127.0.0.1", door.metrics)
    connection.request("GET", "/metrics")
    assert (
        'calls_total{method="/foldkiln.v1.FileService/Download",status="NOT_FOUND"} 1.0'
        in connection.getresponse().read().decode()
    )
    log = (door.folder / "log").read_text()
    assert json.loads(log.splitlines()[-1]).items() >= {"status": "NOT_FOUND", "level": "WARNING"}.items()
    assert TOKEN not in log


def test_the_manuals_grpcurl_example_ranks_a_model(door, tmp_path):
    (script,) = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)
    environment = {"PATH": f"{programs('grpcurl')}:/usr/bin:/bin", "FOLDKILN_SERVER": door.address, **door.environment}
    (tmp_path / "model.pdb").write_bytes(NATIVE.read_bytes())
    printed = subprocess.check_output(["bash", "-euc", script], cwd=tmp_path, env=environment, text=True)
    assert "foldkiln.v1.TrainingService" in printed
    assert printed.splitlines()[-1].startswith("1\tmodel.pdb\t0.")


@pytest.mark.parametrize("given", [{}, {"FOLDKILN_TOKEN": TOKEN}, {"FOLDKILN_TLS_CERT": "a", "FOLDKILN_TLS_KEY": "b"}])
@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", ":0", "127.0.0.1"])
def test_beyond_loopback_serve_needs_both_a_token_and_tls(address, given, monkeypatch):
    for name in ("FOLDKILN_TOKEN", "FOLDKILN_TLS_CERT", "FOLDKILN_TLS_KEY"):
        monkeypatch.setenv(name, given.get(name, ""))
    with pytest.raises(InvalidInput, match="loopback"), served(Serving(address)):
        pass


def test_only_local_addresses_go_without_tls():
    assert all(map(is_local, ["localhost:1", "127.0.0.9:1", "[::1]:1", "unix:/a"]))
    assert not any(map(is_local, ["localhost.example:1", "10.0.0.1:1", "localhost", "dns:///a:1"]))
