"""What a study tells its user about its own fits."""

import numpy as np

from drysim.kinetics.condition_fit import ConditionFit
from drysim.kinetics.curves import Treatment
from drysim.kinetics.fitted_model import Fit
from drysim.kinetics.fitting import Ranking
from drysim.kinetics.model import EQUILIBRIUM
from drysim.physics.rate_law import CONDITIONS


def treatment_notes(treatment: Treatment, ranking: Ranking, best: Fit | None) -> list[str]:
    first, notes = treatment.curves[0], []
    if best and best is not ranking.recommended:
        notes.append(
            "no model asked for is identifiable and stays between 1 and 0, so "
            f"{best.model.name} is recommended."
        )
    if best and EQUILIBRIUM in best.unidentifiable:
        notes.append("the equilibrium mass is not identifiable.")
    if first.changing:
        notes.append(
            f"{' and '.join(first.changing)} changed during the run. Its own fits describe that "
            "schedule alone; the fit across conditions follows the change."
        )
    if best:
        notes += _start(treatment, best) + _poor_fit(treatment, best, ranking)
        notes += _outlier(treatment, best)
    return [f"{treatment.name}: {note}" for note in notes]


def product_notes(name: str, across: ConditionFit) -> list[str]:
    notes = [
        f"{CONDITIONS[condition].effect_key} stays assumed. It is {reason}."
        for condition, reason in across.assumed.items()
        if not reason.startswith(condition)  # Not those that were never fitted.
    ]
    if "assumed" in (method := across.uncertainty.method):
        notes.append(
            f"intervals across conditions, and the material's, allow for {method}. Replicates "
            "would measure it."
        )
    if "temperature" not in across.reference:
        notes.append(
            "the air temperature of the test is unknown, so the material cannot be simulated. "
            "Fit again with --temperature-c."
        )
    return [f"{name}: {note}" for note in notes]


def _start(treatment: Treatment, fit: Fit) -> list[str]:
    if not (start := fit.start):
        return []
    late = [curve for curve in treatment.curves if curve.free_start]
    what = "mass" if late[0].is_mass_ratio or late[0].dry_mass_from_start else "moisture"
    first = np.mean([one.least for one in fit.data.late.values()])
    floor = late[0].equilibrium_ratio if what == "moisture" else 0.0
    ends = np.array([start.value, start.low, start.high, first]) + floor / (1 - floor)
    value, low, high = ends[:3] / ends[3]
    return [
        f"fitted with {fit.model.name}, the start is {value:.2f} ({low:.2f} to {high:.2f}) times "
        f"the first {what}. Intervals count its error."
    ]


def _poor_fit(treatment: Treatment, fit: Fit, ranking: Ranking) -> list[str]:
    """Few models that can be recommended level off above zero, as a wrong tare makes a curve."""
    closest = min([fit, *ranking.fits], key=lambda each: each.rmse)
    if fit.rmse < max(0.01, 2 * closest.rmse) or treatment.curves[0].is_mass_ratio:
        return []
    return [
        f"the recommended {fit.model.name} has an RMSE of {fit.rmse:.2g}, "
        f"against {closest.rmse:.2g} for {closest.model.name}. If the curve levels off above zero, "
        "check the tare and the dry mass, or give --equilibrium-moisture-db."
    ]


def _outlier(treatment: Treatment, fit: Fit) -> list[str]:
    """Points out a weighing that may be mistyped. It is never dropped."""
    misses = np.abs(fit.residuals)
    worst, unit = misses.argmax(), treatment.curves[0].time_unit
    if misses[worst] < max(0.08, 4 * np.median(misses)):
        return []
    return [
        f"the weighing at {fit.data.time[worst]:g} {unit} is {misses[worst]:.2g} "
        "off the fitted ratio, and is kept. Check it."
    ]
