"""Build the images, and run a real Kubernetes in a container on a network that leads nowhere."""

import os
import secrets
import shutil
import ssl
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support import ROOT, programs, until

IMAGES = ("services", "minio", "simulation-cpu", "training-cpu")
_BASE, _NODE, _PAUSE = (f"localhost/foldkiln-test-{name}:1" for name in ("base", "node", "pause"))
# What running containers inside a container takes. `--privileged` asks for more, which not every host grants.
_NESTING = (
    *(f"--cap-add={name}" for name in ("SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE", "DAC_READ_SEARCH")),
    *(f"--security-opt={name}=unconfined" for name in ("seccomp", "apparmor", "systempaths")),
)


def call(*command, check=True, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert not (check and done.returncode), f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def base_image():
    """Debian from debootstrap, so that no registry is needed. It trusts the authorities that this machine does."""
    if not call("docker", "images", "-q", _BASE):
        with tempfile.TemporaryDirectory() as folder:
            call(
                "debootstrap",
                "--variant=minbase",
                "--include=ca-certificates",
                "bookworm",
                root := Path(folder, "root"),
            )
            shutil.rmtree(root / "var/cache/apt/archives")
            shutil.copy(ssl.get_default_verify_paths().cafile, root / "etc/ssl/host.crt")
            trust = "ENV SSL_CERT_FILE=/etc/ssl/host.crt PIP_CERT=/etc/ssl/host.crt"
            with subprocess.Popen(["tar", "-C", root, "-c", "."], stdout=subprocess.PIPE) as tar:
                call(
                    "docker",
                    "import",
                    "-c",
                    trust,
                    "-c",
                    f"ENV PATH={os.defpath}:/usr/sbin:/sbin",
                    "-",
                    _BASE,
                    stdin=tar.stdout,
                )
    return _BASE


def build_images(registry, tag, *targets):
    settings = {
        "REGISTRY": registry,
        "TAG": tag,
        "BASE": base_image(),
        "IMAGES": " ".join(IMAGES),
        "BUILD_FLAGS": "--network=host",
    }
    call("make", "-C", ROOT, "images", *targets, *(f"{name}={value}" for name, value in settings.items()))
    return [f"{registry}/foldkiln-{image}:{tag}" for image in IMAGES]


def load_images(node, images):
    with subprocess.Popen(["docker", "save", *images], stdout=subprocess.PIPE) as saved:
        call("docker", "exec", "-i", node, "ctr", "-n", "k8s.io", "images", "import", "-", stdin=saved.stdout)


@contextmanager
def throwaway_cluster(kubeconfig):
    """Writes the kubeconfig, and gives the node's container."""
    here, folder, name = Path(__file__).parent, programs("kubernetes"), f"foldkiln-test-{secrets.token_hex(4)}"
    for target, image in (("pause", _PAUSE), ("node", _NODE)):
        options = ("--network=host", "--build-arg", f"BASE={base_image()}", "--target", target, "-t", image)
        call("docker", "build", *options, "-f", here / "node.Dockerfile", here)
    with ExitStack() as stack:
        call("docker", "network", "create", "--internal", name)
        stack.callback(call, "docker", "network", "rm", name)
        stack.callback(call, "docker", "rm", "--force", "--volumes", name)
        call(
            *("docker", "run", "--detach", "--init", "--cgroupns=private", "--tmpfs=/run", *_NESTING),
            *("--name", name, "--hostname", "node", "--network", name, "--volume", "/var/lib"),
            *(
                "--volume",
                f"{folder.parent}:{folder.parent}:ro",
                "-e",
                f"PROGRAMS={folder}",
                "-e",
                f"PAUSE={_PAUSE}",
                _NODE,
            ),
        )

        def is_ready():
            assert call("docker", "ps", "-q", "-f", f"name={name}"), call("sh", "-c", f"docker logs {name} 2>&1")
            return "ready" in call("docker", "exec", name, "ls", "/run/kubernetes", check=False)

        until(is_ready, 600)
        kubeconfig.touch(0o600)
        kubeconfig.write_text(call("docker", "exec", name, "cat", "/run/kubernetes/kubeconfig"))
        load_images(name, [_PAUSE])
        yield name
