"""The public CFD workflows."""

from drysim.cfd.cases import check, init
from drysim.cfd.exporting import export
from drysim.cfd.running import NotConvergedWarning, run
from drysim.cfd.sweeps import Sweep, sweep
from drysim.runs import Run

__all__ = ["NotConvergedWarning", "Run", "Sweep", "check", "export", "init", "run", "sweep"]
