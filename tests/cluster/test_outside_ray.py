"""Training joins a Ray cluster that it did not start."""

import os
import secrets
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from support import free_port, run, synthetic_dataset, until


def kill_first_client_server(head):
    def servers():
        with suppress(psutil.Error):
            return [own for own in head.children(recursive=True) if "--mode=specific-server" in " ".join(own.cmdline())]

    until(servers)
    servers()[0].kill()


def test_training_runs_on_the_cluster_at_ray_address_though_its_first_connection_fails(tmp_path_factory, tmp_path):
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
            with ThreadPoolExecutor() as pool:
                killed = pool.submit(kill_first_client_server, psutil.Process(head.pid))
                assert "Trained" in run(*arguments, RAY_ADDRESS=f"ray://127.0.0.1:{client}", **shared).stderr
            killed.result()
            assert any("RayTrainWorker" in log.read_text() for log in home.glob("session_*/logs/worker-*.out"))
        finally:
            head.terminate()
