"""The public CFD workflows."""

from drysim.cfd.cases import check, init
from drysim.cfd.comparing import Comparison, compare
from drysim.cfd.convergence import Convergence, converge
from drysim.cfd.exporting import export
from drysim.cfd.importing import import_results
from drysim.cfd.running import NotConvergedWarning, run
from drysim.cfd.sweeps import Sweep, sweep
from drysim.runs import Run

__all__ = [
    "Comparison",
    "Convergence",
    "NotConvergedWarning",
    "Run",
    "Sweep",
    "check",
    "compare",
    "converge",
    "export",
    "import_results",
    "init",
    "run",
    "sweep",
]
