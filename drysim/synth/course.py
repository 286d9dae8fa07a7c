"""What truly became of the pieces of one batch."""

from dataclasses import dataclass

import numpy as np

from drysim.arrays import Array
from drysim.physics.moisture import dry_basis


@dataclass(frozen=True)
class Course:
    """Histories are by time and piece."""

    time: Array
    """[s]"""
    moisture: Array
    """Dry basis."""
    surface_temperature: Array
    """[K]"""
    activity: Array
    """Of the water where browning takes place."""
    radius: Array
    """Seen from above [m]."""
    dry_mass: Array
    """[kg]"""

    @property
    def moisture_ratio(self) -> Array:
        return self.moisture / self.moisture[0]

    def at(self, times: Array, history: Array) -> Array:
        """A history, which may have further axes, at other times."""
        flat = history.reshape(len(history), -1)
        columns = [np.interp(times, self.time, column) for column in flat.T]
        return np.transpose(columns).reshape(len(times), *history.shape[1:])

    def time_to(self, moisture_wb: float) -> Array:
        """When each piece first gets that dry [s]; NaN if it never does."""
        target = dry_basis(moisture_wb)
        driest = np.minimum.accumulate(self.moisture)
        return np.array([np.interp(-target, -each, self.time, right=np.nan) for each in driest.T])
