"""The sweep file, whose keys are the Python arguments too."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from drysim import chamber as chambers
from drysim.cfd.cases import CaseLike
from drysim.chamber import Chamber
from drysim.chamber.file import case_name, find_chamber_file, source_files
from drysim.chamber.grid import LEVELS
from drysim.errors import InputError, suggest
from drysim.io.toml import Table, read_toml, validate
from drysim.plan.sweeps.figures import FIGURES, OBJECTIVES
from drysim.plan.sweeps.settings import Setting, nested, plain, read_settings

FORMAT_VERSION = 1
FILE_NAME = "sweep.toml"
MAX_DESIGNS = 2000
BASELINE = "baseline"
_SETTINGS = {"vary", "tied", "choices"}


def _known(word: Any, words: Any) -> str:
    if (lowered := str(word).strip().lower()) not in words:
        raise ValueError(f"'{word}' is not known. {suggest(lowered, words)}")
    return lowered


def _limits(given: dict[str, Any]) -> dict[str, float | str]:
    limits: dict[str, float | str] = {}
    for name, limit in given.items():
        is_number = type(limit) in (int, float) and abs(limit) < float("inf")
        if not is_number and str(limit).strip().lower() != BASELINE:
            raise ValueError(f'{name} should be a number or "{BASELINE}", not {limit!r:.60}.')
        limits[_known(name, FIGURES)] = limit if is_number else BASELINE
    return limits


def _rising(sizes: tuple[int, ...]) -> tuple[int, ...]:
    if list(sizes) != sorted(set(sizes)):
        raise ValueError("the sizes that a hypercube grows through must rise.")
    return sizes


_Level = Annotated[str, BeforeValidator(lambda word: _known(word, LEVELS))]
_Sizes = Annotated[
    tuple[Annotated[int, Field(ge=2, le=MAX_DESIGNS)], ...],
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
    Field(min_length=1, max_length=50),
    AfterValidator(_rising),
]


class SweepTables(Table):
    format_version: int = FORMAT_VERSION
    chamber: str
    vary: dict[str, Any] = Field(default_factory=dict)
    tied: dict[str, dict[str, Any]] = Field(default_factory=dict)
    choices: dict[str, dict[str, Any]] = Field(default_factory=dict)
    fixed: dict[str, Any] = Field(default_factory=dict)
    samples: _Sizes | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    mesh: _Level = "coarse"
    confirm: _Level | None = None
    batch: str | dict[str, Any] | None = None
    rank_by: Annotated[str, BeforeValidator(lambda word: _known(word, OBJECTIVES))] = "evenness"
    limits: Annotated[dict[str, Any], AfterValidator(_limits)] = Field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    """All that a user asked of a sweep."""

    source: object
    tables: SweepTables
    chamber: Chamber
    settings: list[Setting]
    fixed: dict[str, Any]
    batch_from: Path
    """The folder that the batch's paths count from."""
    default_folder: Path
    inputs: list[Path | None]

    @classmethod
    def read(cls, source: CaseLike, arguments: Mapping[str, Any]) -> "Study":
        """From a sweep file, whose keys `arguments` replace, or from a chamber and `arguments`."""
        given = {key: value for key, value in arguments.items() if value is not None}
        file, content = _sweep_file(source, has_settings=bool(_SETTINGS & set(given)))
        where = file or "sweep"
        kept = {key: value for key, value in content.items() if key.lower() not in given}
        try:
            content = plain(kept | given)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        tables = validate(SweepTables, content, where)
        try:
            if tables.confirm and LEVELS.index(tables.confirm) <= LEVELS.index(tables.mesh):
                raise InputError(f"confirm must be a finer mesh than the sweep's, {tables.mesh}.")
            settings = read_settings(tables.vary, tables.tied, tables.choices)
            fixed = nested(tables.fixed)
            case = find_chamber_file(tables.chamber, file.parent) if file else source
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        chamber = case if isinstance(case, Chamber) else chambers.load(case)
        if file:
            folder = file.with_name(f"{file.stem}-results")
        else:
            name = "chamber" if isinstance(case, Chamber) else case_name(find_chamber_file(case))
            folder = Path("sweeps", name)
        batch_from = file.parent if file and "batch" not in given else Path()
        return cls(
            where, tables, chamber, settings, fixed, batch_from, folder, [file, *source_files(case)]
        )


def _sweep_file(source: CaseLike, *, has_settings: bool) -> tuple[Path | None, dict[str, Any]]:
    """No file, if `source` is a chamber."""
    if isinstance(source, Chamber):
        return None, {"chamber": source.name}
    path = Path(source).expanduser()
    file = path / FILE_NAME if path.is_dir() and not has_settings else path
    if file.is_file():
        content = read_toml(file, FORMAT_VERSION)
        if {key.lower() for key in content} & {"chamber", *_SETTINGS}:
            return file, content
    if has_settings:
        return None, {"chamber": str(source)}
    raise InputError(
        f"{file} is not a sweep file. One names a chamber and what to vary:\n"
        '    chamber = "qhx1800"\n    [vary]\n    "fans.*.pressure_pa" = [8, 12, 16]'
    )
