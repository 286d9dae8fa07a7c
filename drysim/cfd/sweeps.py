"""Design sweeps are public here, beside `run`. They dry batches, so they are built in `plan`."""

from drysim.plan.sweeps import Sweep, sweep

__all__ = ["Sweep", "sweep"]
