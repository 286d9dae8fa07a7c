"""Isotherms from a lab's table of equilibria."""

from pathlib import Path

import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.tables import Column, Sheet, read_sheets
from drysim.kinetics import columns
from drysim.kinetics.sorption import Sorption, fit_isotherm
from drysim.kinetics.timeline import fill_down
from drysim.physics.moisture import dry_basis


def _equilibria(sheet: Sheet) -> tuple[Array, Array, Array | None]:
    def said(column: Column) -> set[str]:
        return set(column.words)

    activities = [
        c
        for c in sheet.columns
        if said(c) & {"aw", "activity", "rh", "erh", "humidity"} or c.words == ("a", "w")
    ]
    moistures = [c for c in sheet.columns if columns.moisture_basis(c)]
    if len(activities) != 1 or len(moistures) != 1:
        raise InputError(
            f"{sheet.source}: an isotherm needs one column 'water_activity' and one column "
            f"'moisture_db' or 'moisture_wb'. {sheet.listing}"
        )
    activity = columns.fraction(activities[0], activities[0].numbers())
    moisture = moistures[0].numbers() * (moistures[0].unit(columns.PERCENT) or 1)
    if columns.moisture_basis(moistures[0]) == "wb":
        moisture = np.asarray(dry_basis(columns.fraction(moistures[0], moistures[0].numbers())))
    if (wrong := (moisture < 0) | (moisture > 5)).any():
        moistures[0].refuse(
            np.argmax(wrong), "is out of range. If it is percent, add % to the header."
        )
    heat = next((c for c in sheet.columns if columns.role(c) == "temperature"), None)
    temperature = fill_down(columns.in_si("temperature", heat, named=False)) if heat else None
    return activity, moisture, temperature


def read_isotherms(path: str | Path, encoding: str = "utf-8-sig") -> list[Sorption]:
    """Fit a table of water activity and moisture, for each of its temperatures."""
    found = []
    for sheet in read_sheets(path, encoding):
        activity, moisture, temperatures = _equilibria(sheet)
        measured = ~np.isnan(activity + moisture)
        named = columns.conditions_in_name(sheet.name).get("temperature")
        for level in [named] if temperatures is None else np.unique(temperatures).tolist():
            rows = measured if temperatures is None else measured & (temperatures == level)
            try:
                found.append(fit_isotherm(activity[rows], moisture[rows], temperature=level))
            except InputError as error:
                raise InputError(f"{sheet.source}: {error}") from None
    return found
