"""The errors that users see. Each message names the subject, the cause and, where there is one, the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class FoldkilnError(Exception):
    """A failure that the message explains. `status` names its gRPC code."""

    status = "INTERNAL"
    exit_code = 1


class InvalidInput(FoldkilnError):
    status = "INVALID_ARGUMENT"
    exit_code = 2


class NotFound(FoldkilnError):
    status = "NOT_FOUND"
    exit_code = 2


class SetupError(FoldkilnError):
    """The machine lacks something, such as a suitable GROMACS."""

    status = "FAILED_PRECONDITION"


class SimulationFailed(FoldkilnError):
    """GROMACS cannot run this model."""

    status = "ABORTED"


class WorkerDied(FoldkilnError):
    """Again and again, and without a word."""

    status = "UNKNOWN"


class Cancelled(FoldkilnError):
    status = "CANCELLED"


class Unavailable(FoldkilnError):
    status = "UNAVAILABLE"


class Unauthenticated(FoldkilnError):
    status = "UNAUTHENTICATED"


def explained(error: Exception) -> FoldkilnError:
    if isinstance(error, FoldkilnError):
        return error
    if isinstance(error, OSError) and error.strerror:
        return SetupError(f"{error.filename or 'a file'}: {error.strerror}")
    return FoldkilnError(f"an unexpected {type(error).__name__}: {error}")


def from_status(status: str, message: str) -> FoldkilnError:
    """The error that a gRPC status stands for."""
    kinds = {kind.status: kind for kind in FoldkilnError.__subclasses__()}
    return kinds.get(status, FoldkilnError)(message)


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Name the subject of any InvalidInput raised inside."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{subject}: {error}") from error


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """For imports that a plain install lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SetupError(f"this needs {error.name}; install foldkiln[{extra}]") from error
