"""The chart as Helm renders it. `make test-cluster` installs it."""

import base64
import json
import subprocess

import pytest
import yaml

from support import ROOT, programs


def helm(values, check=True):
    command = [
        programs("helm") / "helm",
        "template",
        "one",
        ROOT / "charts/foldkiln",
        "-n",
        "lab",
        "--kube-version",
        "1.34.0",
    ]
    values = json.dumps({"image": {"registry": "localhost"}} | values)
    return subprocess.run([*command, "-f", "-"], input=values, capture_output=True, text=True, check=check)


def rendered(**values):
    """By kind and component, with the Jobs' templates among them."""
    found = {}
    for item in filter(None, yaml.safe_load_all(helm(values).stdout)):
        found.setdefault(item["kind"], {})[item["metadata"]["name"].removeprefix("one-foldkiln-")] = item
    return found | {"Job": {name: json.loads(text) for name, text in found["ConfigMap"]["jobs"]["data"].items()}}


def pod(item):
    return item["spec"].get("template", item)["spec"]


def variables(item):
    return {own["name"]: own.get("value", own.get("valueFrom")) for own in pod(item)["containers"][0]["env"]}


@pytest.fixture(scope="module")
def default():
    return rendered()


def test_every_pod_is_confined_and_only_servers_get_the_key(default):
    assert set(default["Deployment"]) == {"campaign", "simulation", "featurization", "training", "inference", "minio"}
    for kind in ("Deployment", "Job", "Pod"):
        for item in default[kind].values():
            (container,) = pod(item)["containers"]
            assert (
                pod(item)["securityContext"]["runAsNonRoot"] and container["securityContext"]["readOnlyRootFilesystem"]
            )
            assert container["resources"]["requests"] and ("readinessProbe" in container) == (kind == "Deployment")
            secrets = [volume["secret"] for volume in pod(item)["volumes"] if "secret" in volume]
            assert kind == "Deployment" or secrets[0]["items"] == [{"key": "ca.crt", "path": "ca.crt"}]
    assert {pod(job)["serviceAccountName"] for job in default["Job"].values()} == {"one-foldkiln-worker"}
    assert default["ServiceAccount"]["worker"]["automountServiceAccountToken"] is False
    assert {kind for role in default["Role"].values() for rule in role["rules"] for kind in rule["resources"]} == {
        "jobs",
        "configmaps",
    }
    assert {own["spec"].get("type", "ClusterIP") for own in default["Service"].values()} == {"ClusterIP"}


def test_only_the_front_door_is_open_and_workers_cannot_call_out(default):
    policies = {name: policy["spec"] for name, policy in default["NetworkPolicy"].items()}
    assert set(policies) == set(default["Deployment"]) | {f"{name}-job" for name in default["Job"]}
    assert [name for name, own in policies.items() if any("from" not in rule for rule in own.get("ingress", ()))] == [
        "campaign"
    ]
    assert {name for name, own in policies.items() if "Egress" not in own["policyTypes"]} == set(default["Job"])


def test_secrets_are_random_and_outlive_an_uninstall_with_the_volume(default):
    for item in (*default["Secret"].values(), *default["PersistentVolumeClaim"].values()):
        assert item["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"
    token = default["Secret"]["token"]["data"]["token"]
    assert len(base64.b64decode(token)) > 40 and token != rendered()["Secret"]["token"]["data"]["token"]


def test_gpus_choose_the_image_and_the_effort(default):
    plain = rendered(jobs={"simulation": {"gpus": 0, "resources": {"requests": {"cpu": 2}}}})
    for chart, image, gpus, effort in ((default, "simulation", "1", "10"), (plain, "simulation-cpu", None, "1")):
        (container,) = pod(chart["Job"]["simulation"])["containers"]
        assert (container["image"], container["resources"]["limits"].get("nvidia.com/gpu")) == (
            f"localhost/foldkiln-{image}:0.3.0",
            gpus,
        )
        assert variables(chart["Deployment"]["campaign"])["FOLDKILN_DEFAULT_EFFORT"] == effort
    assert container["resources"]["requests"]["cpu"] == "2"


def test_outside_parts_and_placement_are_values():
    toleration = [{"key": "gpu", "operator": "Exists"}]
    values = {
        "image": {"registry": "localhost", "pullSecrets": ["pull"]},
        "existingSecrets": {"token": "a", "tls": "b", "store": "c"},
        "minio": {"enabled": False},
        "store": {"endpoint": "https://s3.example", "prefix": "kiln"},
        "ray": {"address": "ray://head.example:10001", "tokenSecret": "d"},
        "access": {"type": "LoadBalancer"},
        "nodeSelector": {"pool": "cpu"},
        "jobs": {"queue": "gpus", "simulation": {"nodeSelector": {"pool": "gpu"}, "tolerations": toleration}},
    }
    chart = rendered(**values)
    assert not {"Secret", "PersistentVolumeClaim"} & set(chart) and helm(values).stdout == helm(values).stdout
    queues = {name: job["metadata"]["labels"].get("kueue.x-k8s.io/queue-name") for name, job in chart["Job"].items()}
    assert queues == {"campaign": None, "simulation": "gpus", "training": "gpus"}
    simulation = pod(chart["Job"]["simulation"])
    assert (simulation["nodeSelector"], simulation["tolerations"]) == ({"pool": "gpu"}, toleration)
    assert (pod(chart["Job"]["campaign"])["nodeSelector"], simulation["imagePullSecrets"]) == (
        {"pool": "cpu"},
        [{"name": "pull"}],
    )
    wanted = {
        "RAY_ADDRESS": "ray://head.example:10001",
        "AWS_ENDPOINT_URL": "https://s3.example",
        "FOLDKILN_STORE": "s3://foldkiln/kiln",
    }
    assert variables(chart["Job"]["training"]).items() >= wanted.items()
    assert chart["Service"]["campaign"]["spec"]["type"] == "LoadBalancer"


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"image": {}}, "image.registry"),
        ({"jobs": {"simulation": {"gpu": 1}}}, "gpu"),
        ({"minio": {"enabled": False}}, "existingSecrets.store"),
        ({"store": {"endpoint": "https://s3.example"}}, "minio.enabled=false"),
        ({"services": {"inference": {"replicas": {"min": 9}}}}, "min is above max"),
    ],
)
def test_bad_values_fail_at_once(values, cause):
    assert cause in helm(values, check=False).stderr
