"""A release of the chart: in a throwaway cluster, or in the one that FOLDKILN_TEST_KUBECONFIG names."""

import base64
import json
import os
import secrets
import subprocess
import threading
from contextlib import ExitStack, contextmanager

import pytest

import foldkiln
from cluster.throwaway import build_images, call, load_images, throwaway_cluster
from support import ROOT, free_port, programs


class Release:
    def __init__(self, kubeconfig, registry, tag, folder):
        self.namespace, self.ca, self.folder = f"foldkiln-test-{secrets.token_hex(3)}", folder / "ca.crt", folder
        self._options = ("--kubeconfig", kubeconfig, "--namespace", self.namespace)
        self._image = ("--set", f"image.registry={registry}", "--set-string", f"image.tag={tag}")

    def kubectl(self, *arguments, **options):
        return call(programs("kubernetes") / "kubectl", *self._options, *arguments, **options)

    def helm(self, *arguments):
        return call(programs("helm") / "helm", *self._options, *arguments)

    def install(self, *arguments):
        chart = (ROOT / "charts/foldkiln", "-f", ROOT / "tests/cluster/values.yaml", *self._image)
        self.helm("upgrade", "--install", "foldkiln", *chart, "--wait=legacy", "--timeout", "10m", *arguments)

    def items(self, kind, component):
        listing = self.kubectl("get", kind, "-l", f"app.kubernetes.io/component={component}", "-o", "json")
        return json.loads(listing)["items"]

    def secret(self, name, key):
        return base64.b64decode(self.items("secrets", name)[0]["data"][key]).decode()

    @contextmanager
    def forwarded(self, service, port):
        """A loopback address that leads to a service, even after its pod has been replaced."""
        local, done = free_port(), threading.Event()

        def forward():
            command = [
                programs("kubernetes") / "kubectl",
                *self._options,
                "port-forward",
                f"service/foldkiln-{service}",
            ]
            while not done.wait(0.2):
                with subprocess.Popen(
                    [*command, f"{local}:{port}"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
                ) as own:
                    while own.poll() is None and not done.wait(0.2):
                        pass
                    own.terminate()

        (thread := threading.Thread(target=forward)).start()
        try:
            yield f"127.0.0.1:{local}"
        finally:
            done.set()
            thread.join()


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    folder, tag = tmp_path_factory.mktemp("cluster"), "test"
    registry = os.environ.get("FOLDKILN_TEST_REGISTRY", "localhost")
    with ExitStack() as stack:
        if kubeconfig := os.environ.get("FOLDKILN_TEST_KUBECONFIG"):
            # Without a registry, the cluster's nodes must already hold the images.
            if registry != "localhost":
                build_images(registry, tag := f"test-{secrets.token_hex(4)}", "push")
        else:
            images = build_images(registry, tag)
            load_images(stack.enter_context(throwaway_cluster(kubeconfig := folder / "kubeconfig")), images)
        own = Release(kubeconfig, registry, tag, folder)
        own.kubectl("create", "namespace", own.namespace)
        stack.callback(own.kubectl, "delete", "namespace", own.namespace, "--wait=false")
        own.kubectl("label", "namespace", own.namespace, "pod-security.kubernetes.io/enforce=restricted")
        own.install()
        own.ca.write_text(own.secret("tls", "ca.crt"))
        own.token, own.address = own.secret("token", "token"), stack.enter_context(own.forwarded("campaign", 7457))
        yield own


@pytest.fixture(scope="session")
def kiln(release):
    with foldkiln.connect(release.address, token=release.token, ca=release.ca) as session:
        yield session
