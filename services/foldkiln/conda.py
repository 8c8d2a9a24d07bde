"""Install programs from conda-forge. This needs only py-rattler, so images run it as a script: PREFIX SPEC..."""

import asyncio
import fcntl
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path


def installed(prefix: Path, specs: Sequence[str], before: Callable[[], None] = lambda: None) -> Path:
    """Install unless that has been done. Of several processes, one installs and the others wait."""
    if not (complete := prefix / "complete").exists():
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with (prefix.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                before()
                shutil.rmtree(prefix, ignore_errors=True)
                with tempfile.TemporaryDirectory(dir=prefix.parent) as packages:
                    asyncio.run(_install(specs, prefix, Path(packages)))
                complete.touch()
    return prefix


async def _install(specs: Sequence[str], prefix: Path, packages: Path) -> None:
    import rattler

    machine = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=packages, show_progress=False)


if __name__ == "__main__":
    installed(Path(sys.argv[1]), sys.argv[2:])
