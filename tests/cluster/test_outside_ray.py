"""Training joins a Ray cluster that it did not start."""

import os
import secrets
import subprocess
import sys
from pathlib import Path

from support import free_port, run, synthetic_dataset, until


def test_training_runs_on_the_cluster_at_ray_address(tmp_path_factory, tmp_path):
    home, port = tmp_path_factory.mktemp("r", numbered=False), free_port()
    # This file keeps Ray from asking the clouds' metadata addresses.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    shared = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16), "RAY_USAGE_STATS_ENABLED": "0"}
    own = {"HOME": str(home), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "GLOO_SOCKET_IFNAME": "lo"}
    options = ("--head", "--block", "--num-cpus=1", "--include-dashboard=false", "--object-store-memory=200000000")
    command = [Path(sys.executable).with_name("ray"), "start", *options, f"--port={port}", f"--temp-dir={home}"]
    with subprocess.Popen(
        [*command, f"--ray-client-server-port={(client := free_port())}"], env=os.environ | shared | own
    ) as head:
        try:
            until(lambda: list(home.glob("session_*/logs/ray_client_server*")))
            arguments = ("train", synthetic_dataset(tmp_path / "data"), "-o", tmp_path, "--epochs", "2")
            assert "Trained" in run(*arguments, RAY_ADDRESS=f"ray://127.0.0.1:{client}", **shared).stderr
            assert any("RayTrainWorker" in log.read_text() for log in home.glob("session_*/logs/worker-*.out"))
        finally:
            head.terminate()
