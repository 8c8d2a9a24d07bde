"""A campaign of 150-model targets on MinIO, with the services apart as the chart runs them. MD IS A STAND-IN HERE."""

import gzip
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import grpc
import numpy as np
import psutil
from google.longrunning.operations_pb2 import GetOperationRequest

import foldkiln
from common import arguments, print_table, server
from foldkiln.campaign_file import read_campaign
from foldkiln.files import chunks_of
from foldkiln.runtime.host import Host
from foldkiln.runtime.models import load_model
from foldkiln.runtime.store import Store
from foldkiln.simulation.service import SimulationService
from foldkiln.structure.repair import completed
from foldkiln.structure.trajectory import Frames, write_xtc
from foldkiln.structure.write import to_pdb
from foldkiln.v1.simulation_pb2 import SimulateRequest, SimulateResponse
from foldkiln.v1.simulation_pb2_grpc import add_SimulationServiceServicer_to_server
from support import minio


class StandInRunner:
    """Simulates nothing: each run is answered at once with two still frames of its model."""

    def start(self, record):
        store = record.store
        for task, run in enumerate(SimulateRequest.FromString(record.request()).runs):
            model, response = completed(load_model(store, run.model)), SimulateResponse()
            result = response.results.add(simulated_ps=run.duration_ps, engine="a stand-in", ns_per_day=1)
            with tempfile.TemporaryDirectory() as folder:
                write_xtc(
                    path := Path(folder, "a.xtc"),
                    model,
                    [Frames(run.duration_ps * np.array([0.5, 1]), np.stack([model.xyz] * 2))],
                )
                frames, topology = result.trajectory.frames, result.trajectory.topology
                frames.digest, frames.suffix = store.put(chunks_of(path)), ".xtc"
                topology.digest, topology.suffix = store.put(to_pdb(model).encode()), ".pdb"
            record.finish(task, response)


def campaign_file(data, folder, targets):
    """Every target has T0953s1's models, made distinct by a remark."""
    texts = [gzip.decompress(path.read_bytes()) for path in sorted((data / "pools/casp13/T0953s1/models").iterdir())]
    for target in range(targets):
        (folder / f"t{target}").mkdir()
        for place, text in enumerate(texts[:150]):
            (folder / f"t{target}/{place}.pdb").write_bytes(b"REMARK %d\n" % target + text)
    entries = ", ".join(f"{{name: t{target}, models: t{target}}}" for target in range(targets))
    (folder / "campaign.yaml").write_text(f"targets: [{entries}]")
    return folder / "campaign.yaml"


def measure(data, targets):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ |= stack.enter_context(minio(folder)) | {"FOLDKILN_STORE": "s3://benchmark"}
        simulation = grpc.server(ThreadPoolExecutor(8))
        add_SimulationServiceServicer_to_server(SimulationService(Host(Store(), StandInRunner(), 1)), simulation)
        forwards = [f"--forward=simulation=127.0.0.1:{simulation.add_insecure_port('127.0.0.1:0')}"]
        simulation.start()
        stack.callback(simulation.stop, 0)
        services = {name: stack.enter_context(server("--service", name)) for name in ("featurization", "inference")}
        forwards += [f"--forward={name}={address}" for name, (address, _) in services.items()]
        services["campaign"] = stack.enter_context(server(*forwards))
        kiln, file = (
            stack.enter_context(foldkiln.connect(services["campaign"][0])),
            campaign_file(data, folder, targets),
        )

        began = time.perf_counter()
        operation = kiln.client.campaign.RunCampaign(read_campaign(file, kiln, folder / "out"))
        submitted_s, status_s = time.perf_counter() - began, []
        while not operation.done:
            time.sleep(0.5)
            asked = time.perf_counter()
            operation = kiln.client.operations.GetOperation(GetOperationRequest(name=operation.name))
            status_s.append(time.perf_counter() - asked)
        assert not operation.error.message, operation.error.message
        wall_s = time.perf_counter() - began
        peaks = [Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0] for _, pid in services.values()]
        cpu_s = sum(sum(psutil.Process(pid).cpu_times()[:4]) for _, pid in services.values())
        status = "{:.0f}, {:.0f}".format(*1000 * np.quantile(status_s, [0.5, 0.99]))
        return (
            targets,
            f"{submitted_s:.1f}",
            status,
            f"{max(map(int, peaks)) / 1024:.0f}",
            f"{wall_s:.0f}",
            f"{cpu_s:.0f}",
        )


if __name__ == "__main__":
    options = arguments(__doc__, quick="only the tenth")
    header = ("Targets", "Submitted in, s", "Status call, ms: median, 99th percentile", "Largest service, MB")
    print_table(
        (*header, "Finished in, s", "Services' core-s"),
        [measure(options.data, n) for n in (10, 100)[: 2 - options.quick]],
    )
