"""Find GROMACS and PLUMED, or fetch them from conda-forge."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from foldkiln import conda
from foldkiln.errors import SetupError

_PINNED = "2026.3"
# The first release to ship Amber14SB.
_OLDEST = 2026


@dataclass(frozen=True)
class Install:
    gmx: Path
    version: str
    gpus: int  # those that this build can use
    plumed_kernel: Path | None

    def __str__(self) -> str:
        return f"GROMACS {self.version} on {'GPU' if self.gpus else 'CPU'}"


def find(say: Callable[[str], None] = lambda _: None) -> Install:
    """`FOLDKILN_GMX`, or else a suitable `gmx` on PATH, or else the pinned build in the user's cache."""
    if chosen := os.environ.get("FOLDKILN_GMX"):
        return _inspect(Path(shutil.which(chosen) or chosen))
    if on_path := shutil.which("gmx"):
        try:
            return _inspect(Path(on_path))
        except SetupError:
            pass
    return _inspect(_fetched(say) / "bin" / "gmx")


def plumed_kernel(install: Install) -> Path:
    """The install's own PLUMED, or else the pinned one."""
    return install.plumed_kernel or next(_fetched(lambda _: None).glob("lib/libplumedKernel.*"))


def _inspect(gmx: Path) -> Install:
    try:
        report = subprocess.run([gmx, "--version"], capture_output=True, text=True, timeout=120, check=True).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise SetupError(f"cannot run {gmx}: {error}") from error
    facts = dict(re.findall(r"^([\w ]+): +(\S+)", report, re.MULTILINE))
    version = facts.get("GROMACS version", "")
    if not version[:4].isdigit() or int(version[:4]) < _OLDEST or facts.get("MPI library") != "thread_mpi":
        raise SetupError(f"{gmx} is not a thread-MPI GROMACS of {_OLDEST} or later; unset FOLDKILN_GMX to fetch one")
    kernel = os.environ.get("PLUMED_KERNEL") or next(gmx.parent.parent.glob("lib/libplumedKernel.*"), None)
    gpus = _nvidia_gpus() if facts.get("GPU support") == "CUDA" else 0
    return Install(gmx.absolute(), version, gpus, Path(kernel) if kernel else None)


def _nvidia_gpus() -> int:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1") or not shutil.which("nvidia-smi"):
        return 0
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60, check=False).stdout
    count = len(re.findall(r"^GPU \d", listing, re.MULTILINE))
    return min(count, len(visible.split(","))) if visible else count


def _fetched(say: Callable[[str], None]) -> Path:
    cuda = _nvidia_gpus() > 0
    cache = Path(os.environ.get("FOLDKILN_CACHE") or platformdirs.user_cache_dir("foldkiln")).absolute()
    try:
        return conda.installed(
            cache / f"gromacs-{_PINNED}-{'cuda' if cuda else 'cpu'}",
            [f"gromacs {_PINNED}.* nompi_{'cuda' if cuda else 'h'}*", "plumed 2.* *nompi*"],
            lambda: say("fetching GROMACS and PLUMED from conda-forge (first use only)"),
        )
    except Exception as error:  # rattler's errors share no base class.
        raise SetupError(
            f"cannot fetch GROMACS from conda-forge ({error}); "
            f"install GROMACS {_OLDEST} or later and put gmx on PATH or in FOLDKILN_GMX"
        ) from error
