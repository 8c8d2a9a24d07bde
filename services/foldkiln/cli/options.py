"""Options that several commands share, and the session that they open."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from foldkiln.errors import InvalidInput

if TYPE_CHECKING:
    from foldkiln.results import Output
    from foldkiln.session import Session

Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the results.")]
Server = Annotated[str | None, Option(metavar="HOST:PORT", help="Run there, not here. Default: FOLDKILN_SERVER.")]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Use at most this many cores. Default: all.")]
Preset = Annotated[str | None, Option(metavar="fast|paper", help="`paper` is the source paper's own recipe.")]
Effort = Annotated[float | None, Option(help="Scales the simulated time. Default: 1.")]
Temperature = Annotated[float | None, Option("--temperature-k", "--temperature", help="In kelvin.")]
Duration = Annotated[float | None, Option("--duration-ps", help="The length of a run, before --effort.")]
Seed = Annotated[int | None, Option(min=0, help="Another seed gives independent runs.")]
Protocol = Annotated[str | None, Option(help="tethered, no_rst, point_rst, dist_rst, cm_excl, cm_min or heat.")]
Pool = Annotated[list[Path] | None, Option(metavar="MODELS...", help="Other models of the protein, for restraints.")]
Topology = Annotated[Path | None, Option(metavar="FILE", help="A PDB, mmCIF or GRO file with the trajectories' atoms.")]
Classifier = Annotated[str | None, Option(metavar="NAME[@VERSION]", help="It picks the frames. Default: shipped.")]
Name = Annotated[str, Option(help="What the store calls the classifier.")]
CaspTarget = Annotated[str | None, Option(metavar="ID", help="For the CASP file. Default: the model's own TARGET.")]
CaspAuthor = Annotated[str | None, Option(metavar="CODE", help="Your group's registration code, for the CASP file.")]
CaspRound = Annotated[int | None, Option(metavar="N", help="Whose formats to write. Default: 16.")]
Overrides = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any other setting; repeatable.")]


def parsed(overrides: list[str] | None, option: str = "--set") -> dict[str, str]:
    for override in overrides or ():
        if "=" not in override:
            raise InvalidInput(f"{option} takes NAME=VALUE, not {override!r}")
    return dict(override.split("=", 1) for override in overrides or ())


@contextmanager
def session(server: str | None, jobs: int | None) -> Iterator["Session"]:
    from foldkiln.cli.progress import progress_display
    from foldkiln.session import connect

    with progress_display() as on_progress, connect(server, jobs, on_progress) as opened:
        yield opened


def announce(output: "Output") -> None:
    print(*output.notes, f"The results are in {output.folder}", sep="\n", file=sys.stderr)
