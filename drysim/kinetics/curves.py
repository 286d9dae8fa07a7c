"""A drying curve, and its replicates as a treatment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from drysim.arrays import Array
from drysim.checks import check_choice, check_number, check_numbers
from drysim.errors import InputError
from drysim.physics.moisture import moisture_ratio
from drysim.physics.rate_law import CONDITIONS, check_condition


@dataclass(frozen=True, eq=False)
class Curve:
    """One sample's weighings, as `read_curves` returns them.

    Parameters
    ----------
    name : str
        The sample's name.
    time : array_like
        Since the start of drying, in rising order [s].
    moisture_ratio : array_like
        M / M0; or m / m0 if `is_mass_ratio` [-].
    conditions : dict, optional
        Any of temperature [K], thickness [m], speed [m/s] and humidity [0 to 1]. An array has one
        value for each time, which holds until the next.
    initial_moisture_db : float, optional
        M0 [kg/kg dry].
    equilibrium_ratio : float, optional
        Me / M0 [-].
    is_mass_ratio : bool, optional
        Whether the dry mass is unknown.
    normalised : bool, optional
        Whether the values were divided by the first weighing.
    time_unit : {"s", "min", "h", "d"}, optional
        The unit in which results are shown.
    product : str, optional
        The food or pre-treatment. Each product gets its own material.
    replicate_of : str, optional
        A name shared with its replicates, where the file says which they are.
    notes : tuple of str, optional
        How the file was understood.
    free_start : bool, optional
        Whether nothing was weighed at time 0. The ratios then rest on an estimate of the start,
        and each model fits it anew.
    start_bias : float, optional
        How far off a free start may be for the unknown shape before the first weighing, as a
        difference of logarithms [-].
    dry_mass_from_start : bool, optional
        Whether the dry mass was worked out from the starting mass, and so shares its error.

    Examples
    --------
    >>> curve = Curve("pear", [0, 1800, 3600], [1, 0.7, 0.5], {"temperature": 333.15})
    >>> curve.mean_conditions
    {'temperature': 333.15}
    """

    name: str
    time: Array
    moisture_ratio: Array
    conditions: Mapping[str, float | Array] = field(default_factory=dict)
    initial_moisture_db: float | None = None
    equilibrium_ratio: float = 0.0
    is_mass_ratio: bool = False
    normalised: bool = False
    time_unit: str = "s"
    product: str = ""
    replicate_of: str | None = None
    notes: tuple[str, ...] = ()
    free_start: bool = False
    start_bias: float = 0.0
    dry_mass_from_start: bool = False

    def __post_init__(self) -> None:
        for name in ("time", "moisture_ratio"):
            object.__setattr__(self, name, check_numbers(name, getattr(self, name)))
        shapes = {self.time.shape, self.moisture_ratio.shape}
        for name, values in self.conditions.items():
            shapes.add(check_condition(name, values).shape or self.time.shape)
        if len(shapes) > 1 or self.time.ndim != 1 or (self.time[1:] < self.time[:-1]).any():
            raise InputError("A curve needs its times in order, and one value for each of them.")
        check_number("equilibrium_ratio", self.equilibrium_ratio, 0, 1)

    @property
    def fitted_ratio(self) -> Array:
        """(M - Me) / (M0 - Me)."""
        return (self.moisture_ratio - self.equilibrium_ratio) / (1 - self.equilibrium_ratio)

    def condition(self, name: str) -> Array:
        """One condition through the run.

        Parameters
        ----------
        name : str
            A key of `conditions`.

        Returns
        -------
        ndarray
            Its value at each time [SI].
        """
        values = self.conditions[check_choice("recorded condition", name, self.conditions)]
        return np.broadcast_to(values, self.time.shape)

    @cached_property
    def mean_conditions(self) -> dict[str, float]:
        """The average of each condition over time."""
        steps = np.diff(self.time)
        return {
            name: float(f"{self.condition(name)[:-1] @ steps / steps.sum():.10g}")
            for name in CONDITIONS
            if name in self.conditions
        }

    @cached_property
    def changing(self) -> tuple[str, ...]:
        """The conditions that change during the run by more than a controller's ripple."""
        return tuple(name for name in self.mean_conditions if varies(name, self.condition(name)))


def with_dry_fraction(curve: Curve, fraction: float) -> Curve:
    """A mass ratio as a moisture ratio, given dry mass over initial mass."""
    ratio, initial = moisture_ratio(curve.moisture_ratio, "mass", start=1, dry_mass=fraction)
    return replace(
        curve, moisture_ratio=ratio, initial_moisture_db=float(initial), is_mass_ratio=False
    )


def start_offset(curve: Curve) -> float:
    """What, added to the fitted ratio, makes it proportional to the unknown start."""
    if not (curve.dry_mass_from_start and curve.initial_moisture_db):
        return 0.0
    return (1 / curve.initial_moisture_db + curve.equilibrium_ratio) / (1 - curve.equilibrium_ratio)


def with_starts(curves: Sequence[Curve], starts: Mapping[int, float]) -> tuple[Curve, ...]:
    """The curves as ratios to the starts that a fit found, which are by the curves' positions."""
    moved = list(curves)
    for index, start in starts.items():
        curve, offset = curves[index], start_offset(curves[index])
        initial, floor = curve.initial_moisture_db, curve.equilibrium_ratio
        if initial and not curve.dry_mass_from_start:
            growth = floor + start * (1 - floor)
            initial, floor = initial * growth, floor / growth
        ratio = floor + (1 - floor) * ((curve.fitted_ratio + offset) / start - offset)
        moved[index] = replace(
            curve, moisture_ratio=ratio, initial_moisture_db=initial, equilibrium_ratio=floor
        )
    return tuple(moved)


def varies(name: str, values: Array) -> bool:
    low, high = np.percentile(CONDITIONS[name].term(values), [5, 95], method="nearest")
    return bool(high - low > CONDITIONS[name].least_change)


@dataclass(frozen=True, eq=False)
class Treatment:
    """Replicates: curves of one product under the same conditions, which are fitted together."""

    name: str
    curves: tuple[Curve, ...]
    product: str

    def mean_condition(self, name: str) -> float | None:
        if name not in self.curves[0].conditions:
            return None
        return float(np.mean([curve.mean_conditions[name] for curve in self.curves]))
