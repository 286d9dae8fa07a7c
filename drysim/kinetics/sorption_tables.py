"""Isotherms from a lab's table of equilibria."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from drysim.errors import InputError
from drysim.io.tables import Column, Sheet, fill_down, read_sheets, words
from drysim.io.tables.headers import conditions_in_name, read_header
from drysim.io.tables.refusals import advised
from drysim.io.tables.source import ColumnName, Source, with_layout
from drysim.kinetics.sorption import Sorption, fit_isotherm
from drysim.physics.moisture import dry_basis

_BRANCHES = {"desorption": "desorption", "des": "desorption", "drying": "desorption"}
_BRANCHES |= dict.fromkeys(("adsorption", "absorption", "ads", "wetting"), "adsorption")
_MOISTURES = ("db", "wb", "equilibrium_db", "moisture")
Columns = ColumnName | Sequence[ColumnName] | None


def read_isotherms(
    path: Source,
    encoding: str | None = None,
    *,
    activity: ColumnName | None = None,
    moisture: Columns = None,
    adsorption: Columns = None,
    desorption: Columns = None,
    isotherm_unit: str | None = None,
) -> list[Sorption]:
    """Read a table of equilibrium moisture, and fit an isotherm to each temperature and branch.

    A column is named by its header, its number from 1 or its letter. The branch may be named in a
    header or in a column of text. A sweep that rises in activity and then falls has both.

    Parameters
    ----------
    path : str, path, pandas.DataFrame or TableSource
        The table. A `drysim.TableSource` also gives its range, header row and units.
    encoding : str, optional
        Of a text file that is not in UTF-8, UTF-16 or Windows-1252.
    activity : str or int, optional
        The column of water activity or relative humidity.
    moisture, adsorption, desorption : str, int or sequence of them, optional
        The columns of moisture: with no stated branch, or on that branch.
    isotherm_unit : {"db", "wb", "% db", "% wb"}, optional
        The basis and unit of the moisture, where its header does not state them.

    Returns
    -------
    list of Sorption
        One for each temperature and branch. A material takes the desorption branch.

    Raises
    ------
    InputError
        If the columns or the basis are unclear, or no isotherm fits.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"RH (%)": [20, 40, 60, 80], "Desorption": [6, 9.8, 14.7, 24]})
    >>> (found,) = read_isotherms(table, isotherm_unit="% db")
    >>> found.branch, round(float(found.best.moisture(0.5)), 2)
    ('desorption', 0.12)
    """
    return advised(_read_isotherms, **locals())


def _read_isotherms(
    path: Source, encoding: str | None, isotherm_unit: str | None, units: Any = None, **roles: Any
) -> list[Sorption]:
    if isotherm_unit and read_header(f"({isotherm_unit})").quantity not in ("db", "wb"):
        raise InputError(f"--isotherm-unit '{isotherm_unit}' should be db, wb, '% db' or '% wb'.")
    sheets = read_sheets(with_layout(path, units=units), encoding, is_log=True, roles=roles)
    sheets = [sheet for sheet in sheets if sheet.holding("activity", "humidity")] or sheets[:1]
    return [found for sheet in sheets for found in _sheet_isotherms(sheet, isotherm_unit or "")]


def _branch(text: str) -> str:
    return next((_BRANCHES[word] for word in words(text) if word in _BRANCHES), "")


def _moisture_db(column: Column, unit: str) -> np.ndarray:
    if not column.meaning.said & {"db", "wb"}:
        if not unit:
            guess = "% db" if np.nanmax(column.numbers) > 1.5 else "db"
            problem = "has no basis. Give --isotherm-unit: db, wb, '% db' or '% wb'."
            column.ask(problem, isotherm_unit=guess)
        column = Column(
            f"{column.header} ({unit})", column.cells, column.rows, column.position, column.grid
        )
    return (
        column.si("equilibrium_db") if "db" in column.meaning.said else dry_basis(column.si("wb"))
    )


def _sheet_isotherms(sheet: Sheet, unit: str) -> Iterator[Sorption]:
    numbers = [column for column in sheet.columns if column.kind == "number"]
    activities = sheet.holding("activity") or sheet.holding("humidity")
    activities = [column for column in activities if column.role] or activities
    moistures = [c for c in numbers if c.role not in ("", "activity")] or [
        c for c in numbers if c not in activities and c.quantity != "derived"
        and (c.quantity in _MOISTURES or c.meaning.said & {*_BRANCHES, "sorption", "equilibrium"})
    ]  # fmt: skip
    if not moistures or len(activities) not in (1, len(moistures)):
        first = (activities or numbers or sheet.columns)[0]
        rest = moistures or [c for c in numbers if c is not first and not c.quantity]
        raise sheet.error(
            ": an isotherm needs a column 'water_activity', and one such as 'moisture_db'. Name "
            "them with --activity, and --moisture, --adsorption or --desorption.",
            activity=first.name, moisture=[column.name for column in rest],
        )  # fmt: skip
    heat = sheet.find("temperature")
    texts = [c for c in sheet.columns if c.kind == "text" and any(map(_branch, c.sample))]
    both = any(_branch(column.header) == "desorption" for column in moistures)
    parts = []
    for index, column in enumerate(moistures):
        activity = activities[index % len(activities)]
        named = conditions_in_name(f"{column.group} {column.header}") or conditions_in_name(
            sheet.title or sheet.name
        )
        if re.fullmatch(r"[1-9]\d", column.header):
            named = conditions_in_name(f"{column.header} C")
            column.grid.notes.append(f"{sheet.source}: headers that are numbers are taken as °C.")
        branch = _BRANCHES.get(column.role) or _branch(
            f"{column.header} {column.group} {sheet.title} {sheet.name}"
        )
        part = {
            "activity": activity.si("activity"),
            "moisture": _moisture_db(column, unit),
            "temperature": named.get("temperature", 0.0),
            "branch": branch or "adsorption" * (both and "sorption" in column.words),
            "name": ""
            if column.role in _BRANCHES
            else " ".join(c for c in column.meaning.extra - {*_BRANCHES, "sorption"})
            or column.name * (not column.header),
        }
        if heat:
            part["temperature"] = np.resize(fill_down(heat[0].si("temperature")), len(column.cells))
        if texts:
            part["branch"] = [_branch(str(label)) or "adsorption" for label in texts[0].labels]
        parts.append(pd.DataFrame(part).dropna())
    products = [c for c in sheet.holding("product") if len(c.labels.categories) > 1]
    table = pd.concat(parts)
    if products or table["name"].nunique() > 1:
        advice = "Keep one, with --moisture or --isotherm-range."
        raise sheet.error(
            f" has isotherms of several products. {advice}", moisture=[moistures[0].name]
        )
    for (kelvin, branch), rows in table.groupby(["temperature", "branch"]):
        steps, top = np.diff(rows["activity"]), int(np.argmax(rows["activity"]))
        is_sweep = (
            not branch and 2 < top < len(rows) - 3 and steps[:top].min() > 0 >= steps[top:].max()
        )
        for name, own in (
            {"adsorption": rows[: top + 1], "desorption": rows[top + (steps[top] == 0) :]}
            if is_sweep
            else {branch: rows}
        ).items():
            try:
                found = fit_isotherm(
                    own["activity"].values, own["moisture"].values, temperature=kelvin or None
                )
            except InputError as error:
                raise sheet.error(f": {error}") from None
            yield replace(found, branch=name, notes=tuple(sheet.notes(heat)))
