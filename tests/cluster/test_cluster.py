"""Real pods, through a gRPC client. The tests share one release, and run in order."""

import json
import subprocess
import time
from contextlib import suppress

import pytest
from google.longrunning.operations_pb2 import CancelOperationRequest, GetOperationRequest

import foldkiln
from foldkiln.campaign_file import read_campaign
from foldkiln.errors import InvalidInput, Unauthenticated, Unavailable
from foldkiln.runtime.store import Store
from foldkiln.v1.campaign_pb2 import Results
from foldkiln.v1.simulation_pb2 import Run, SimulateRequest
from support import COMMAND, MODELS, PEPTIDE, synthetic_dataset, until


def patiently(call):
    """The answer, once the services can give one."""

    def attempt():
        with suppress(Unavailable):
            return [call()]

    return until(attempt, 300)[0]


@pytest.fixture(scope="module")
def store(release):
    keys = {"AWS_ACCESS_KEY_ID": "accessKey", "AWS_SECRET_ACCESS_KEY": "secretKey"}
    with release.forwarded("minio", 9000) as address, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://{address}")
        for variable, key in keys.items():
            patch.setenv(variable, release.secret("store", key))
        yield Store("s3://foldkiln")


def running_worker(release):
    """A simulation pod with an mdrun in it."""
    for pod in release.items("pods", "simulation-job"):
        if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]:
            name = pod["metadata"]["name"]
            if "-noappend" in release.kubectl("exec", name, "--", "sh", "-c", "cat /proc/[0-9]*/cmdline", check=False):
                return pod
    time.sleep(1)
    return None


def test_bad_calls_are_refused(release, kiln, tmp_path):
    patiently(kiln.operations)
    for token in ("", "a-token-that-is-wrong"):
        with foldkiln.connect(release.address, token=token, ca=release.ca) as stranger, pytest.raises(Unauthenticated):
            stranger.operations()
    with pytest.raises(InvalidInput, match="limit of 8 MiB"):
        kiln.upload([bytes(9 * 2**20)])
    (tmp_path / "bad.yaml").write_text(f"targets: [{{name: ../x, models: {MODELS}}}]")
    with pytest.raises(InvalidInput, match="a name has letters"):
        kiln.campaign(tmp_path / "bad.yaml", tmp_path / "out")


def test_helm_test_passes(release):
    assert "foldkiln works." in release.helm("test", "foldkiln", "--logs", "--timeout", "10m")


class Faults:
    def __init__(self, release):
        self.release = release

    def evict_a_worker(self, pod):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
        path = f"/api/v1/namespaces/{self.release.namespace}/pods/{pod['metadata']['name']}/eviction"
        self.release.kubectl("create", "--raw", path, "-f", "-", input=json.dumps(eviction))
        self.release.kubectl("wait", "--for=delete", f"pod/{pod['metadata']['name']}", "--timeout=2m")
        # Pre-emption is no failure.
        assert not any(job["status"].get("failed") for job in self.release.items("jobs", "simulation-job"))

    def kill_a_worker(self, pod):
        # Every process but the pod's first, and then the pod itself with the campaign's.
        self.release.kubectl("exec", pod["metadata"]["name"], "--", "bash", "-c", "kill -9 -1", check=False)
        names = [own["metadata"]["name"] for own in (pod, *self.release.items("pods", "campaign-job"))]
        self.release.kubectl("delete", "pod", *names, "--grace-period=1")

    def run_a_task_twice(self, pod):
        twin = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "twin"}, "spec": pod["spec"]}
        twin["metadata"]["labels"] = {
            name: own for name, own in pod["metadata"]["labels"].items() if name.startswith("app.")
        }
        variables = twin["spec"]["containers"][0]["env"]
        variables[-1] = {
            "name": variables[-1]["name"],
            "value": pod["metadata"]["labels"]["batch.kubernetes.io/job-completion-index"],
        }
        self.release.kubectl("create", "-f", "-", input=json.dumps(twin))
        until(
            lambda: (
                "-noappend"
                in self.release.kubectl("exec", "twin", "--", "sh", "-c", "cat /proc/[0-9]*/cmdline", check=False)
            ),
            300,
        )
        assert running_worker(self.release)

    def restart_every_service(self, pod):
        services = "app.kubernetes.io/component in (campaign,simulation,featurization,training,inference)"
        self.release.kubectl("delete", "pods", "-l", services)

    def stop_minio_for_a_minute(self, pod):
        self.release.kubectl("scale", "deployment/foldkiln-minio", "--replicas=0")
        until(lambda: not self.release.items("pods", "minio"))
        time.sleep(60)
        self.release.kubectl("scale", "deployment/foldkiln-minio", "--replicas=1")

    def upgrade(self, pod):
        self.release.install("--set", "access.hosts={kiln.example}", "--force-conflicts")
        assert self.release.secret("token", "token") == self.release.token
        assert self.release.secret("tls", "ca.crt") == self.release.ca.read_text()


def test_a_campaign_ranks_and_refines_with_its_client_gone(release, kiln, tmp_path):
    quick = "frame_interval_ps: 0.2, nvt_ps: 0.2, duration_ps: 0.8"
    (file := tmp_path / "campaign.yaml").write_text(f"""
rank: {{{quick}, effort: 0.25}}
refine: {{{quick}, replicas: 1}}
targets: [{{name: a, models: {MODELS}, refine_best: 1}}]""")
    environment = {"FOLDKILN_SERVER": release.address, "FOLDKILN_TOKEN": release.token, "FOLDKILN_CA": release.ca}
    before = len(release.items("jobs", "campaign-job"))
    with subprocess.Popen([*COMMAND, "campaign", file, "-o", tmp_path / "out"], env=environment) as client:
        until(lambda: len(release.items("jobs", "campaign-job")) > before)
        client.kill()
    release.kubectl("wait", "--for=condition=Complete", "jobs", "--all", "--timeout=10m")
    assert any(job["spec"]["completions"] == 2 for job in release.items("jobs", "simulation-job"))
    output = kiln.campaign(file, tmp_path / "out")
    assert (output.targets[0].status, len(output.table("a/refined_rank_1/snapshots.tsv")["class"])) == ("ok", 4)
    assert sum(time_ps > 0 for time_ps in output.table("a/ranking.tsv")["simulated_ps"]) == 4


@pytest.mark.parametrize(("seed", "fault"), list(enumerate(name for name in vars(Faults) if not name.startswith("_"))))
def test_a_campaign_loses_and_repeats_nothing(seed, fault, release, kiln, store, tmp_path):
    replicas, duration_ps = 3, 100 if "twice" in fault else 50
    (file := tmp_path / "campaign.yaml").write_text(f"""
refine: {{replicas: {replicas}, duration_ps: {duration_ps}, seed: {seed}}}
targets: [{{name: a, start: {PEPTIDE}}}]""")

    def results():
        """Every finished task, with the time of its result."""
        return {entry for entry in store.backend.walk("operations") if "/results/" in entry.path}

    def segments():
        return {(key, json.dumps(store.read(f"segments/{key}"))) for key in store.children("segments")}

    earlier = patiently(results)
    operation = patiently(lambda: kiln.client.campaign.RunCampaign(read_campaign(file, kiln, tmp_path)))
    # The pilot and the first replica are done, and the second is under way.
    until(lambda: len(results() - earlier) >= 2, 1200)
    pod = until(lambda: running_worker(release))
    done = results() | segments()
    getattr(Faults(release), fault)(pod)

    kiln.client.wait(operation, Results(), id)
    output = patiently(lambda: kiln.campaign(file, tmp_path / "out"))
    snapshots = output.table("a/snapshots.tsv")
    assert snapshots["time_ps"] == list(range(2, duration_ps + 1, 2)) * replicas
    assert len(set(zip(snapshots["ddfire"], snapshots["rw"], strict=True))) == replicas * duration_ps / 2
    assert done <= patiently(lambda: results() | segments())


def test_cancelling_stops_the_pods(release, kiln):
    run = Run(model=kiln.model(PEPTIDE), duration_ps=100_000)
    operation = kiln.client.simulation.Simulate(SimulateRequest(runs=[run]))
    until(lambda: running_worker(release), 300)
    kiln.client.operations.CancelOperation(CancelOperationRequest(name=operation.name))
    until(lambda: not any(pod["status"]["phase"] == "Running" for pod in release.items("pods", "simulation-job")))
    assert "cancelled" in kiln.client.operations.GetOperation(GetOperationRequest(name=operation.name)).error.message


def test_a_job_whose_pods_fail_for_good_ends_its_operation(release, kiln):
    templates = release.items("configmaps", "jobs")[0]["data"]
    broken = json.loads(templates["simulation"])
    broken["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"] = "s3://foldkiln/elsewhere"

    def use(text):
        release.kubectl("patch", "configmap/foldkiln-jobs", "-p", json.dumps({"data": {"simulation": text}}))

    use(json.dumps(broken))
    with pytest.raises(foldkiln.FoldkilnError, match="kept failing"):
        kiln.simulate(PEPTIDE, release.folder / "simulated", duration_ps=0.2)
    use(templates["simulation"])
    assert "Simulated 0.2 ps" in kiln.simulate(PEPTIDE, release.folder / "simulated", duration_ps=0.2).notes[0]


def test_a_classifier_is_trained_in_a_pod_and_survives_a_reinstall(release, kiln, tmp_path):
    trained = kiln.train(synthetic_dataset(tmp_path / "data"), tmp_path / "out", "in-a-pod", epochs=3)
    assert trained.card["data"]["frames"] == 720
    release.helm("uninstall", "foldkiln", "--wait")
    until(lambda: not release.items("jobs", "training-job"))
    release.install()
    assert trained.classifier in patiently(kiln.classifiers)["classifier"]
