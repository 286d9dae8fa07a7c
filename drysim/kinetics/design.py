"""Curves under several conditions, laid end to end for one fit."""

from collections.abc import Mapping, Sequence

import numpy as np

from drysim.arrays import Array
from drysim.checks import check_type
from drysim.errors import InputError
from drysim.kinetics.curves import Curve
from drysim.kinetics.data import Data, late_starts
from drysim.kinetics.search import block_means
from drysim.kinetics.uncertainty import are_replicated
from drysim.physics.rate_law import CONDITIONS

_POINTS_PER_CURVE = 400
_LEAST_OWN_SHARE = 0.25  # Of a condition's spread, the part that no earlier condition explains.


def check_curves(curves: Sequence[Curve]) -> None:
    check_type("curves", curves, list | tuple)
    for curve in curves:
        check_type("Each curve", curve, Curve)
        if len(curve.time) < 2 or not 0 <= curve.time[0] < curve.time[-1]:
            raise InputError(f"Curve '{curve.name}' needs two or more times, counted from 0.")


class Design:
    """The curves' points, with each condition's term over each step between weighings."""

    def __init__(self, curves: Sequence[Curve], reference: Mapping[str, float] | None = None):
        check_curves(curves)
        if not curves or any(curve.is_mass_ratio for curve in curves):
            raise InputError(
                "A fit across conditions needs curves of moisture ratio. Give the dry mass or the "
                "initial moisture."
            )
        names = [name for name in CONDITIONS if all(name in c.conditions for c in curves)]
        self.reference = dict(reference or {name: _centre(curves, name) for name in names})
        self.names = [name for name in names if name in self.reference]
        parts = [self._part(curve) for curve in curves]
        table = np.concatenate(parts, axis=1)
        ends = np.cumsum([part.shape[1] for part in parts])
        samples = tuple(np.split(np.arange(ends[-1]), ends[:-1]))
        normalised = all(curve.normalised for curve in curves)
        self.data = Data(table[0], table[1], samples, normalised, late_starts(curves))
        self.steps = np.concatenate([np.diff(part[0], prepend=0) for part in parts])
        self.terms = table[2:].T
        self.first = np.concatenate([np.full(len(rows), rows[0]) for rows in samples])
        terms = self.terms / [CONDITIONS[name].least_change for name in self.names]
        self.replicated = are_replicated(
            np.array([np.append(terms[rows].mean(0), terms[rows].std(0)) for rows in samples])
        )

    def _part(self, curve: Curve) -> Array:
        terms = []
        for name in self.names:
            held = curve.mean_conditions[name]
            values = curve.condition(name) if name in curve.changing else np.full(1, held)
            terms.append(CONDITIONS[name].change(values, self.reference[name]))
        rows = np.stack(np.broadcast_arrays(curve.time, curve.fitted_ratio, *terms))
        part = block_means(rows, _POINTS_PER_CURVE)
        part[2:, 1:] = part[2:, :-1].copy()  # A condition holds until the next row.
        return part

    def reduced_time(self, effects: Mapping[str, float]) -> Array:
        """The time [s] that would dry as far at the reference conditions."""
        log_rate = self.terms @ [effects[name] for name in self.names]
        gained = self.steps * np.exp(np.minimum(log_rate, 50))
        total = np.append(0, np.cumsum(gained))
        return total[1:] - total[self.first]

    def inseparable(self) -> dict[str, str]:
        """For each condition whose effect these curves cannot show, the reason."""
        reasons = {name: f"{name} was not recorded for every curve" for name in CONDITIONS}
        explained, names = [np.ones(len(self.steps))], list[str]()
        for name, term in zip(self.names, self.terms.T, strict=True):
            known = np.transpose(explained)
            own = term - known @ np.linalg.lstsq(known, term)[0]
            if np.ptp(term) <= CONDITIONS[name].least_change:
                reasons[name] = f"{name} was not varied enough"
            elif own.std() <= _LEAST_OWN_SHARE * term.std():
                reasons[name] = f"{name} varied only in step with {' and '.join(names)}"
            else:
                explained.append(term)
                names.append(name)
                del reasons[name]
        return reasons


def _centre(curves: Sequence[Curve], name: str) -> float:
    return float(f"{np.mean([curve.mean_conditions[name] for curve in curves]):.6g}")
