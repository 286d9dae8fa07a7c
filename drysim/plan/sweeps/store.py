"""A sweep's folder, which keeps every design that was ever solved in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from drysim.io.output import check_folder, output_folder, write_json
from drysim.io.stored_json import read_json
from drysim.plan.sweeps.result import DESIGNS
from drysim.plan.sweeps.worker import RUN_FILES, Outcome

FORMAT_VERSION = 1
KIND, _DESIGN = "sweep", "design"
_FLOW, _HYPERCUBE = "design.json", "hypercube.json"


class Store:
    """Each design has a folder, named by its key, that appears whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def flow(self, key: str) -> dict[str, Any] | None:
        folder = self.place(key)
        flow = _read(folder / _FLOW)
        needed = RUN_FILES if flow and "figures" in flow else ()
        return flow if all((folder / name).exists() for name in needed) else None

    def batch(self, key: str, recipe: str) -> dict[str, Any] | None:
        return _read(self.place(key) / f"batch-{recipe}.json")

    def files(self, key: str) -> dict[str, bytes]:
        folder = check_folder(self.place(key), _DESIGN)  # a worker could not name a damaged file
        return {name: (folder / name).read_bytes() for name in RUN_FILES}

    def keep(self, key: str, recipe: str, outcome: Outcome) -> None:
        folder = self.place(key)
        if outcome.flow:
            with output_folder(folder, _DESIGN) as draft:
                for name in RUN_FILES if outcome.files else ():
                    (draft / name).write_bytes(outcome.files[name])
                _write(draft / _FLOW, outcome.flow)
        if outcome.batch:
            _write(folder / f"batch-{recipe}.json", outcome.batch)

    def grown_through(self, asked: Sequence[int], cube: str) -> list[int]:
        """The sizes for a hypercube that keeps the points of earlier, smaller ones here."""
        earlier = (_read(self.folder / _HYPERCUBE) or {}).get(cube, [])
        if len(asked) != 1:
            return list(asked)
        return [*(size for size in earlier if size < asked[0]), *asked]

    def remember(self, sizes: list[int], cube: str) -> None:
        known = _read(self.folder / _HYPERCUBE) or {}
        if sizes and sizes[-1] >= max(known.get(cube, [0])):
            _write(self.folder / _HYPERCUBE, known | {cube: sizes})

    def place(self, key: str) -> Path:
        return self.folder / DESIGNS / key


def _read(file: Path) -> dict[str, Any] | None:
    problem = f"{file} is damaged. Delete it, and run the sweep again."
    return read_json(file, FORMAT_VERSION, problem) if file.exists() else None


def _write(file: Path, content: dict[str, Any]) -> None:
    write_json(file, {"format_version": FORMAT_VERSION} | content)
