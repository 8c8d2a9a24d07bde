"""Fit on Ray Train, on the cluster at `RAY_ADDRESS` or else on a private Ray on loopback."""

import os
import secrets
import site
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyarrow.fs import FileSelector

from foldkiln.errors import FoldkilnError, InvalidInput
from foldkiln.training.fit import Fitter
from foldkiln.training.frames import Frames
from foldkiln.training.plan import TrainPlan

_LOST_WORKERS = 5
_FILE = "state.npz"


def fitted_on_ray(frames: Frames, plan: TrainPlan, storage: tuple[Any, str], report: Callable[[int], None]) -> bytes:
    """The last epoch's checkpoint. `storage` is a pyarrow file system and a folder, from which a second call resumes.

    `report` hears how many epochs are done, and may raise to stop the training.
    """
    system, folder = storage
    with _ray(plan, frames.inputs.nbytes) as (ray, rendezvous):
        gpus = ray.cluster_resources().get("GPU", 0)
        if rendezvous and plan.gpu and gpus < plan.workers:
            raise InvalidInput(f"{plan.workers} workers need a GPU each, and this machine has {gpus:g}")
        plan = plan.model_copy(update={"gpu": gpus >= plan.workers if plan.gpu is None else plan.gpu})
        # As a task, since a driver that is only a client of a cluster cannot run a trainer itself.
        running = ray.remote(num_cpus=0)(_drive).remote([ray.put(frames)], plan, storage, rendezvous)
        while not ray.wait([running], timeout=1)[0]:
            saved = system.get_file_info(FileSelector(folder, allow_not_found=True))
            epochs = [int(entry.base_name[6:]) for entry in saved if entry.base_name.startswith("epoch-")]
            report(max(epochs, default=0))
        try:
            return ray.get(running)
        except ray.exceptions.RayError as error:
            raise FoldkilnError(f"training failed: {_cause(error)}") from error


@contextmanager
def _ray(plan: TrainPlan, data_bytes: int) -> Iterator[tuple[Any, str]]:
    """Ray, and for a private one, a folder in which its workers meet. Ray reads its settings when it is imported."""
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.05"}
    options: dict[str, Any] = {"log_to_driver": False, "logging_level": "ERROR"}
    # Ray's sockets' paths must be short, which a user's TMPDIR need not be.
    with tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True) as home:
        if private := not os.environ.get("RAY_ADDRESS"):
            # Without this file in its home, Ray asks the clouds' metadata addresses, even with usage reports off.
            Path(home, "ray_bootstrap_config.yaml").write_text("{}")
            os.environ |= {
                "PYTHONUSERBASE": site.getuserbase(),
                "HOME": home,
                "RAY_AUTH_MODE": "token",
                "RAY_AUTH_TOKEN": secrets.token_hex(32),
                "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
                "GLOO_SOCKET_IFNAME": "lo",
                "NCCL_SOCKET_IFNAME": "lo",
            }
            options |= {
                "address": "local",
                "num_cpus": plan.workers,
                "include_dashboard": False,
                "object_store_memory": 2 * data_bytes + 2**28,
                "_temp_dir": home,
            }
        import ray

        try:
            _connect(ray, options)
            yield ray, home if private else ""
        except ConnectionError as error:
            raise FoldkilnError(f"cannot reach Ray: {_cause(error)}") from error
        finally:
            ray.shutdown()


def _cause(error: Exception) -> str:
    """Ray's messages are whole tracebacks."""
    return str(error).strip().rpartition("\n")[2]


def _connect(ray: Any, options: dict[str, Any], tries: int = 3) -> None:
    """The process that a cluster forks for each client now and then dies at once (Ray's issue 63202)."""
    try:
        ray.init(**options)
    except ConnectionAbortedError:
        if tries == 1:
            raise
        ray.shutdown()
        _connect(ray, options, tries - 1)


def _drive(frames: list[Any], plan: TrainPlan, storage: tuple[Any, str], rendezvous: str) -> bytes:
    from ray import train
    from ray.train.torch import TorchTrainer

    from foldkiln.training.rendezvous import FileRendezvous

    system, folder = storage
    parent, _, name = folder.rpartition("/")
    trainer = TorchTrainer(
        _on_each_worker,
        train_loop_config={"frames": frames[0], "plan": plan},
        torch_config=FileRendezvous(folder=rendezvous) if rendezvous else None,
        scaling_config=train.ScalingConfig(num_workers=plan.workers, use_gpu=bool(plan.gpu)),
        run_config=train.RunConfig(
            name=name,
            storage_path=parent,
            storage_filesystem=system,
            failure_config=train.FailureConfig(max_failures=_LOST_WORKERS),
            checkpoint_config=train.CheckpointConfig(num_to_keep=2),
        ),
    )
    return _read(trainer.fit().checkpoint)


def _on_each_worker(config: dict[str, Any]) -> None:
    import ray
    from ray import train
    from ray.train.torch import prepare_model

    rank, workers = train.get_context().get_world_rank(), train.get_context().get_world_size()
    fitter = Fitter(ray.get(config["frames"]), config["plan"], prepare_model)
    if earlier := train.get_checkpoint():
        fitter.restore(_read(earlier))
    for loss in fitter.epochs(rank, workers):
        with tempfile.TemporaryDirectory() as folder:
            checkpoint = None
            if not rank:
                Path(folder, _FILE).write_bytes(fitter.checkpoint())
                checkpoint = train.Checkpoint.from_directory(folder)
            train.report({"loss": loss}, checkpoint, f"epoch-{fitter.epochs_done}")


def _read(checkpoint: Any) -> bytes:
    with checkpoint.as_directory() as folder:
        return Path(folder, _FILE).read_bytes()
