"""A piece's colour, from its own history of temperature and moisture."""

from dataclasses import dataclass

import numpy as np

from drysim.arrays import Array
from drysim.physics.air import ZERO_CELSIUS
from drysim.physics.rate_law import arrhenius_term
from drysim.synth.course import Course
from drysim.synth.hidden import Draws

Lab = tuple[float, float, float]


@dataclass(frozen=True)
class Reaction:
    """A first-order change of colour, Arrhenius in the surface's temperature."""

    shift: Lab
    """When it is complete."""
    time_s: float
    """Its time constant at `temperature_c` and the best water activity."""
    temperature_c: float
    activation_kj_mol: float
    best_activity: float
    activity_width: float
    """The rate is a bell curve of the water activity, with this standard deviation."""

    def extent(self, course: Course, multiplier: Array) -> Array:
        """From 0 to 1, by time and piece."""
        tested = self.temperature_c + ZERO_CELSIUS
        warming = arrhenius_term(course.surface_temperature) - arrhenius_term(tested)
        off_best = (course.activity - self.best_activity) / self.activity_width
        rate = np.exp(1e3 * self.activation_kj_mol * warming - off_best**2 / 2)
        gains = np.diff(course.time)[:, None] * (rate[1:] + rate[:-1]) / 2
        dose = np.vstack([np.zeros_like(multiplier), gains.cumsum(axis=0)])
        return -np.expm1(-multiplier * dose / self.time_s)


@dataclass(frozen=True)
class Colouring:
    fresh: Lab
    dry_shift: Lab
    """What the loss of all water does alone, as pigments concentrate and pores fill with air."""
    reactions: tuple[Reaction, ...]

    def history(self, course: Course, draws: Draws) -> Array:
        """L*, a* and b*, by time and piece."""
        dryness = (1 - course.moisture_ratio) * draws.dry_colour_factor
        lab = self.fresh + draws.tint + dryness[..., None] * self.dry_shift
        for reaction in self.reactions:
            lab += reaction.extent(course, draws.browning_factor)[..., None] * reaction.shift
        return lab
