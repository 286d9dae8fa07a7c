"""How long jobs tell their caller where they stand. Library code never prints."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """Where a long job stands.

    Attributes
    ----------
    stage : str
        The part of the work that is under way.
    detail : str
        More about this step, such as the solver's iteration.
    done, total : float
        How much of the stage is done, and how much there is, if that is known [-].
    """

    stage: str
    detail: str = ""
    done: float = 0
    total: float | None = None


Progress = Callable[[Step], None]


def silent(step: Step) -> None:
    """The progress callback that shows nothing."""
