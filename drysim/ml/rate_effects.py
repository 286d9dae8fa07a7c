"""The rate law as the priors fit it: which of an experiment's variables scale the rate, and how.

The log of the rate multiplier is a sum of an effect times a term. For a variable with a law in
`physics.rate_law`, the effect is counted in its assumed value, so that 1 is as assumed. Any further
setting acts linearly, in its standard deviations.
"""

import numpy as np

from drysim.arrays import Array
from drysim.ml.experiment.dataset import Experiment
from drysim.physics.rate_law import CONDITIONS

LAWS = {
    "local_temperature": CONDITIONS["temperature"],
    "local_speed": CONDITIONS["speed"],
    "humidity": CONDITIONS["humidity"],
    "thickness": CONDITIONS["thickness"],
}
FURTHER_EFFECT_SD = 0.3
"""Assumed, of the log of the rate for one standard deviation of a setting that has no law."""


def further_settings(train: Experiment, fan: bool = True) -> list[str]:
    """The settings that have no law. Leave out the `fan` where a speed holds what it does."""
    return [n for n in train.settings if n not in CONDITIONS and (fan or n != "fan_rpm")]


def rate_inputs(train: Experiment) -> list[str]:
    """The variables that scale the drying rate, of those that are known."""
    further = further_settings(train, fan=not train.has("local_speed"))
    return [name for name in (*LAWS, *further) if train.has(name)]


def rate_term(name: str, values: Array, reference: float, sd: float) -> Array:
    """The change in the log of the rate for an effect of 1; none where a value is missing."""
    if law := LAWS.get(name):
        change = law.change(values, reference)
        return np.nan_to_num(change * law.effect_scale * law.assumed_effect[0])
    return np.nan_to_num((values - reference) / sd if sd > 1e-9 else 0 * values)


def effect_prior(name: str) -> tuple[float, float]:
    """The mean and standard deviation of the Gaussian prior on a variable's effect."""
    if name not in LAWS:
        return 0.0, FURTHER_EFFECT_SD
    value, low, high = LAWS[name].assumed_effect
    return 1.0, (high - low) / 2 / value
