"""What differs between zones, batches and pieces, and is hidden from every model."""

from dataclasses import dataclass

import numpy as np

from drysim.arrays import Array

# Standard deviations, all assumed. Those with no unit are shares of the mean.
THICKNESS = 0.12
PIECE_DIFFUSIVITY = 0.15
BATCH_DIFFUSIVITY = 0.08
INITIAL_MOISTURE_WB = 0.02
INITIAL_COLOUR_LAB = 3.0
ZONE_SPEED = 0.15
ZONE_TEMPERATURE_K = 0.7
LIGHT = 0.03
WEIGHING = 0.005
# These make appearance a noisy sign of moisture.
SHRINKAGE = 0.15
WRINKLES = 0.25
DRY_COLOUR = 0.2
BROWNING = 0.2

LAMP_MEMORY = 0.9
"""The correlation of the light between one photo and the next."""


def factors(random: np.random.Generator, std: float, count: int) -> Array:
    """Log-normal, with a mean of 1 and exactly this standard deviation."""
    spread = np.sqrt(np.log1p(std**2))
    return random.lognormal(-(spread**2) / 2, spread, count)


def next_drift(random: np.random.Generator, drift: float, std: float = LIGHT) -> float:
    """How far the lamp is off in the next photo: a first-order autoregression."""
    return LAMP_MEMORY * drift + random.normal(0, std * np.sqrt(1 - LAMP_MEMORY**2))


@dataclass(frozen=True)
class AirOffsets:
    """How each zone's air departs from the nominal, in every batch of one dryer."""

    speed_factor: Array
    temperature_offset_k: Array

    @classmethod
    def draw(cls, random: np.random.Generator, zones: int) -> "AirOffsets":
        return cls(factors(random, ZONE_SPEED, zones), random.normal(0, ZONE_TEMPERATURE_K, zones))


@dataclass(frozen=True)
class Draws:
    """The pieces of one batch, an entry each."""

    thickness_factor: Array
    diffusivity_factor: Array
    batch_diffusivity_factor: Array
    moisture_offset_wb: Array
    size_factor: Array
    shrinkage_factor: Array
    wrinkle_factor: Array
    dry_colour_factor: Array
    browning_factor: Array
    tint: Array
    """Added to L*, a* and b*."""

    @classmethod
    def draw(cls, random: np.random.Generator, count: int, size_std: float) -> "Draws":
        return cls(
            thickness_factor=factors(random, THICKNESS, count),
            diffusivity_factor=factors(random, PIECE_DIFFUSIVITY, count),
            batch_diffusivity_factor=factors(random, BATCH_DIFFUSIVITY, 1).repeat(count),
            moisture_offset_wb=random.normal(0, INITIAL_MOISTURE_WB, count),
            size_factor=factors(random, size_std, count),
            shrinkage_factor=factors(random, SHRINKAGE, count),
            wrinkle_factor=factors(random, WRINKLES, count),
            dry_colour_factor=factors(random, DRY_COLOUR, count),
            browning_factor=factors(random, BROWNING, count),
            tint=random.normal(0, INITIAL_COLOUR_LAB, (count, 3)),
        )

    def columns(self) -> dict[str, Array]:
        plain = {name: values for name, values in vars(self).items() if name != "tint"}
        return plain | {f"{name}_offset": self.tint[:, i] for i, name in enumerate("Lab")}
