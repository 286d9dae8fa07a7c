"""A drying curve, and its replicates as a treatment."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from drysim.arrays import Array
from drysim.physics.rate_law import CONDITIONS


@dataclass(frozen=True, eq=False)
class Curve:
    """One sample's weighings, in order of time [s]."""

    name: str
    time: Array
    moisture_ratio: Array
    """M / M0; or m / m0 if `is_mass_ratio`."""
    conditions: Mapping[str, float | Array] = field(default_factory=dict)
    """Any of temperature [K], thickness [m], speed [m/s] and humidity [0..1]. An array has one
    value for each time, which holds until the next."""
    initial_moisture_db: float | None = None
    equilibrium_ratio: float = 0.0
    """Me / M0."""
    is_mass_ratio: bool = False
    """Whether the dry mass is unknown."""
    normalised: bool = False
    """Whether the values were divided by the first weighing."""
    time_unit: str = "s"
    """The unit in which results are shown."""
    product: str = ""
    replicate_of: str | None = None
    """A name shared with its replicates, where the file says which they are."""
    notes: tuple[str, ...] = ()
    """How the file was understood."""

    @property
    def fitted_ratio(self) -> Array:
        """(M - Me) / (M0 - Me)."""
        return (self.moisture_ratio - self.equilibrium_ratio) / (1 - self.equilibrium_ratio)

    def condition(self, name: str) -> Array:
        return np.broadcast_to(self.conditions[name], self.time.shape)

    @cached_property
    def mean_conditions(self) -> dict[str, float]:
        """Averages over time."""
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

    def with_dry_fraction(self, fraction: float) -> "Curve":
        """A mass ratio as a moisture ratio, given dry mass over initial mass."""
        return replace(
            self,
            moisture_ratio=(self.moisture_ratio - fraction) / (1 - fraction),
            initial_moisture_db=1 / fraction - 1,
            is_mass_ratio=False,
        )


def varies(name: str, values: Array) -> bool:
    low, high = np.percentile(CONDITIONS[name].term(values), [5, 95], method="nearest")
    return bool(high - low > CONDITIONS[name].least_change)


@dataclass(frozen=True, eq=False)
class Treatment:
    """Replicates: curves of one product under the same conditions, which are fitted together."""

    name: str
    curves: tuple[Curve, ...]
    product: str

    @property
    def time(self) -> Array:
        return np.concatenate([curve.time for curve in self.curves])

    @property
    def ratio(self) -> Array:
        return np.concatenate([curve.fitted_ratio for curve in self.curves])

    @property
    def replicate(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.curves)), [len(curve.time) for curve in self.curves])

    def mean_condition(self, name: str) -> float | None:
        if name not in self.curves[0].conditions:
            return None
        return float(np.mean([curve.mean_conditions[name] for curve in self.curves]))
