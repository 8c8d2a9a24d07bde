"""What the benchmarks share."""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

import foldkiln
from foldkiln.evaluation.ranking import mean_and_error
from foldkiln.v1.simulation_pb2 import Run, RunResult, SimulateRequest, SimulateResponse

RESULTS, DATASET = Path(__file__).parent / "results", Path(__file__).parents[1] / "datasets/refinement"
PIPELINES, CAMPAIGN = Path(__file__).parents[1] / "pipelines", Path("results/dataset")
COMMAND = [sys.executable, "-m", "foldkiln"]
# The tests' helpers start MinIO and make up datasets.
sys.path.append(str(Path(__file__).parents[1] / "tests"))


def arguments(description: str, needs_data: bool = True, **flags: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    if needs_data:
        parser.add_argument(
            "data", type=lambda name: Path(name).absolute(), help="the benchmark data: pools/, refine/ and chains/"
        )
    for name, meaning in flags.items():
        parser.add_argument(f"--{name}", action="store_true", help=meaning)
    return parser.parse_args()


@contextmanager
def empty_store() -> Iterator[Path]:
    """Nothing that is timed may come from an earlier run. Gives a scratch folder."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FOLDKILN_STORE"] = f"{folder}/store"
        yield Path(folder)


def simulate(kiln: foldkiln.Session, runs: Sequence[Run]) -> Sequence[RunResult]:
    operation = kiln.client.simulation.Simulate(SimulateRequest(runs=runs))
    return kiln.client.wait(operation, SimulateResponse(), lambda _: None).results


def cpu_s() -> float:
    """Of this process and its finished children."""
    return sum(os.times()[:4])


def plus_minus(values, digits: int = 3) -> str:
    return "{:.{digits}f} ± {:.{digits}f}".format(*mean_and_error(values), digits=digits)


def print_table(header: Sequence[str], rows) -> None:
    """As Markdown."""
    print("| " + " | ".join(header) + " |\n" + "|-" * len(header) + "|")
    print("".join("| " + " | ".join(map(str, row)) + " |\n" for row in rows), flush=True)


@contextmanager
def watched(pid: int, apart: int = 0) -> Iterator[dict[str, float]]:
    """Fills in the block's `seconds`, and the peak `mb` of a process and its descendants together, but for `apart`."""
    found, done, began = {"mb": 0.0}, threading.Event(), time.perf_counter()

    def watch() -> None:
        while not (found["mb"] and done.wait(0.05)) and not done.is_set():
            with suppress(psutil.Error):
                family = [process := psutil.Process(pid), *process.children(recursive=True)]
                found["mb"] = max(found["mb"], sum(own.memory_info().rss for own in family if own.pid != apart) / 2**20)

    (thread := threading.Thread(target=watch)).start()
    try:
        yield found
    finally:
        found["seconds"] = time.perf_counter() - began
        done.set()
        thread.join()


@contextmanager
def server(*options: str, **environment: str) -> Iterator[tuple[str, int]]:
    """`foldkiln serve` on loopback: its address and its process."""
    command = [*COMMAND, "serve", "--listen", "127.0.0.1:0", *options]
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as own:
        try:
            yield own.stdout.readline().split()[-1], own.pid
        finally:
            own.terminate()
