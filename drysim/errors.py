"""The errors that drysim raises on purpose."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class DrysimError(Exception):
    """Base of every error whose message is written for the user."""


class InputError(DrysimError, ValueError):
    """A file, option or argument is wrong. The message says where and what to do."""


class SolverError(DrysimError):
    """OpenFOAM is missing or failed."""


class ConvergenceError(SolverError):
    """A flow diverged, or did not converge. Another try would end the same way."""


class OutputError(DrysimError, OSError):
    """A result could not be written, for want of room. What was there before is unchanged."""


class KeptWarning(UserWarning):
    """An earlier result may have been edited, so it was renamed and not replaced."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Begin the message of any `InputError` in the block with `source`, such as a file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the choice nearest to a mistyped word, or else all of them."""
    known = list(choices)
    nearest = get_close_matches(word.lower(), known, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(known)}."
