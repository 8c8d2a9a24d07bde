"""The commands that run long and write a folder."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from foldkiln.cli import options
from foldkiln.cli.options import announce, parsed, session


def rank(
    models: Annotated[list[Path], Argument(metavar="MODELS...", help="Files, folders or a tarball.")],
    output: options.Folder,
    static: Annotated[bool, Option("--static", help="Skip MD.")] = False,
    effort: options.Effort = None,
    preset: options.Preset = None,
    temperature_k: options.Temperature = None,
    duration_ps: options.Duration = None,
    seed: options.Seed = None,
    casp_target: options.CaspTarget = None,
    casp_author: options.CaspAuthor = None,
    casp_round: options.CaspRound = None,
    overrides: options.Overrides = None,
    jobs: options.Jobs = None,
    server: options.Server = None,
) -> None:
    """Rank models of one protein, best first."""
    casp = {"casp_target": casp_target, "casp_author": casp_author, "casp_round": casp_round}
    settings = {
        "effort": effort,
        "preset": preset,
        "temperature_k": temperature_k,
        "duration_ps": duration_ps,
        "seed": seed,
    }
    with session(server, jobs) as kiln:
        results = kiln.rank(models, output, **{"static": static or None, **settings, **casp, **parsed(overrides)})
    announce(results)


def refine(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model file; FILE#2 is its second model.")],
    output: options.Folder,
    pool: options.Pool = None,
    protocol: options.Protocol = None,
    effort: options.Effort = None,
    preset: options.Preset = None,
    temperature_k: options.Temperature = None,
    duration_ps: options.Duration = None,
    replicas: Annotated[int | None, Option(min=1, help="How many independent runs.")] = None,
    seed: options.Seed = None,
    classifier: options.Classifier = None,
    steer: Annotated[bool | None, Option(help="Restart the worse replicas. Default: if tethered, from 128 ps.")] = None,
    casp_target: options.CaspTarget = None,
    casp_author: options.CaspAuthor = None,
    casp_round: options.CaspRound = None,
    overrides: options.Overrides = None,
    jobs: options.Jobs = None,
    server: options.Server = None,
) -> None:
    """Refine a model with restrained MD."""
    casp = {"casp_target": casp_target, "casp_author": casp_author, "casp_round": casp_round}
    choice = {"classifier": classifier, "steer": steer}
    recipe = {"protocol": protocol, "preset": preset, "temperature_k": temperature_k}
    amounts = {"effort": effort, "duration_ps": duration_ps, "replicas": replicas, "seed": seed}
    with session(server, jobs) as kiln:
        results = kiln.refine(model, output, pool or (), **{**recipe, **amounts, **choice, **casp, **parsed(overrides)})
    announce(results)


def select(
    trajectories: Annotated[list[Path], Argument(metavar="TRAJECTORY...", help="xtc, trr or dcd files.")],
    output: options.Folder,
    topology: Annotated[Path, Option(metavar="FILE", help="A PDB, mmCIF or GRO file with the same atoms.")],
    start: Annotated[Path, Option(metavar="MODEL", help="The model that the runs began from.")],
    classifier: options.Classifier = None,
    frame_interval_ps: Annotated[float | None, Option(help="The time between frames, which dcd files lack.")] = None,
    casp_target: options.CaspTarget = None,
    casp_author: options.CaspAuthor = None,
    casp_round: options.CaspRound = None,
    overrides: options.Overrides = None,
    jobs: options.Jobs = None,
    server: options.Server = None,
) -> None:
    """Refine from trajectories that you already have."""
    casp = {"casp_target": casp_target, "casp_author": casp_author, "casp_round": casp_round}
    settings = {"classifier": classifier, "frame_interval_ps": frame_interval_ps, **casp, **parsed(overrides)}
    with session(server, jobs) as kiln:
        results = kiln.select(trajectories, output, topology=topology, start=start, **settings)
    announce(results)


def simulate(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model file; FILE#2 is its second model.")],
    output: options.Folder,
    pool: options.Pool = None,
    protocol: options.Protocol = None,
    preset: options.Preset = None,
    temperature_k: options.Temperature = None,
    duration_ps: Annotated[float, Option(help="The length of the run, before --effort.")] = 100,
    effort: Annotated[float, Option(help="Scales the simulated time.")] = 1,
    seed: options.Seed = None,
    overrides: options.Overrides = None,
    jobs: options.Jobs = None,
    server: options.Server = None,
) -> None:
    """Run one simulation (by default, heat) and keep its trajectory."""
    settings = {"protocol": protocol, "preset": preset, "temperature_k": temperature_k, "seed": seed}
    with session(server, jobs) as kiln:
        results = kiln.simulate(
            model,
            output,
            pool or (),
            **{"duration_ps": effort * duration_ps, **settings, **parsed(overrides)},
        )
    announce(results)


def train(
    datasets: Annotated[
        list[Path], Argument(metavar="DATASET...", help="Campaigns' Parquet files or folders, or DeepTrajectory's CSV.")
    ],
    output: options.Folder,
    name: options.Name = "trained",
    preset: options.Preset = None,
    epochs: Annotated[int | None, Option(min=1, help="Passes over the data.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Ray Train's workers. Default: 1.")] = None,
    gpu: Annotated[bool | None, Option(help="A GPU for each worker. Default: if there are enough.")] = None,
    seed: options.Seed = None,
    overrides: options.Overrides = None,
    jobs: options.Jobs = None,
    server: options.Server = None,
) -> None:
    """Train a snapshot classifier, on a private Ray or on the cluster at RAY_ADDRESS."""
    settings = {"preset": preset, "epochs": epochs, "workers": workers, "gpu": gpu, "seed": seed}
    with session(server, jobs) as kiln:
        results = kiln.train(datasets, output, name, **{**settings, **parsed(overrides)})
    announce(results)


def campaign(
    file: Annotated[Path, Argument(metavar="FILE.yaml", help="The targets and their settings.")],
    output: options.Folder,
    jobs: options.Jobs = None,
    server: options.Server = None,
) -> None:
    """Rank and refine many targets."""
    with session(server, jobs) as kiln:
        results = kiln.campaign(file, output)
    announce(results)
