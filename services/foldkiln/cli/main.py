"""The entry point."""

import os
import signal
import sys

import typer

from foldkiln.cli import admin, jobs, tables
from foldkiln.errors import FoldkilnError, explained

app = typer.Typer(
    help="Rank and refine predicted protein structures. Running a command again resumes it.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(jobs.rank, jobs.refine, jobs.select, tables.compare, tables.features, jobs.simulate, jobs.train),
    *(
        tables.evaluate,
        jobs.campaign,
        admin.serve,
        admin.operations,
        admin.classifiers,
        admin.prune,
        admin.doctor,
        admin.derive,
    ),
):
    app.command()(command)


def main() -> None:
    # --jobs decides how many cores are used, so no library may start threads of its own.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = "1"
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(_with_pool_repeated(sys.argv[1:]))
    except (FoldkilnError, OSError) as error:
        print(f"foldkiln: {explained(error)}", file=sys.stderr)
        sys.exit(explained(error).exit_code)


def _with_pool_repeated(arguments: list[str]) -> list[str]:
    """`--pool a b` as `--pool a --pool b`, since a shell's wildcard gives the first and typer takes the second."""
    spelled: list[str] = []
    for argument in arguments:
        if spelled[-2:-1] == ["--pool"] and not argument.startswith("-"):
            spelled.append("--pool")
        spelled.append(argument)
    return spelled
