"""Let the workers of one machine meet through a file. PyTorch's default meeting place listens on every interface."""

import secrets
from dataclasses import dataclass
from typing import Any

import ray
from ray.train.backend import Backend
from ray.train.torch import TorchConfig
from torch import distributed


@dataclass
class FileRendezvous(TorchConfig):
    folder: str = ""

    @property
    def backend_cls(self) -> type[Backend]:
        return _FileBackend


class _FileBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        place, workers = f"file://{backend_config.folder}/{secrets.token_hex(8)}", len(worker_group)
        backend = "nccl" if worker_group.get_resources_per_worker().get("GPU") else "gloo"
        joining = [
            worker_group.execute_single_async(rank, _join, backend, place, rank, workers) for rank in range(workers)
        ]
        ray.get(joining)


def _join(backend: str, place: str, rank: int, workers: int) -> None:
    distributed.init_process_group(backend, place, rank=rank, world_size=workers)
