"""Installing a conda-forge package with py-rattler."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import rattler
from rattler.install import InstallerReporter

from drysim.errors import SolverError

BytesProgress = Callable[[int, int], None]


class _Reporter(InstallerReporter):
    def __init__(self, total: int, progress: BytesProgress) -> None:
        self._total, self._progress = total, progress
        self._numbers = count()
        self._received: dict[int, int] = {}

    def on_download_start(self, cache_entry: int) -> int:
        return next(self._numbers)

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._received[download_idx] = progress
        self._progress(sum(list(self._received.values())), self._total)


async def _install(spec: str, prefix: Path, downloads: Path, progress: BytesProgress) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    reporter = _Reporter(sum(record.size or 0 for record in records), progress)  # type: ignore[abstract]
    await rattler.install(records, prefix, cache_dir=downloads / "packages", reporter=reporter)


def install_from_conda_forge(
    spec: str, prefix: Path, downloads: Path, progress: BytesProgress
) -> None:
    # A thread of its own, since a notebook's thread already runs an event loop.
    loop = asyncio.new_event_loop()
    task = loop.create_task(_install(spec, prefix, downloads, progress))
    try:
        with ThreadPoolExecutor(1) as thread:
            try:
                thread.submit(loop.run_until_complete, task).result()
            finally:
                loop.call_soon_threadsafe(task.cancel)
    except Exception as error:  # rattler's errors share no base
        raise SolverError(
            f"Could not install {spec} from conda-forge: {error}\nCheck the network and the free "
            f"space in {prefix.parent} (2 GB), and run again. Or set DRYSIM_OPENFOAM to the folder "
            "of an installation."
        ) from error
    finally:
        loop.close()
