"""Checks on the arguments of public functions. Each refuses with one `InputError`."""

import inspect
import math
from collections.abc import Callable, Collection
from functools import wraps
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Any, ParamSpec, TypeVar, cast, get_args

import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError, suggest

P = ParamSpec("P")
R = TypeVar("R")


def check_numbers(
    name: str,
    values: Any,
    low: float = -math.inf,
    high: float = math.inf,
    unit: str = "",
    *,
    above: bool = False,
    missing: bool = False,
) -> Array:
    """`values` as floats, all finite and from `low` to `high`.

    With `above` they may not equal `low`, and with `missing` they may be NaN, or infinite.
    """
    try:
        if values is None or isinstance(values, str | bool):
            raise TypeError
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number or numbers, not {values!r:.60}.") from None
    fine = (numbers > low if above else numbers >= low) & (numbers <= high)
    if (wrong := ~(fine | np.isnan(numbers) if missing else fine & np.isfinite(numbers))).any():
        limits = f"{_limits(low, high, above)} {unit}".strip()
        raise InputError(f"{name} must be {limits}, not {numbers[wrong][0]:g}.")
    return numbers


def check_number(
    name: str,
    value: Any,
    low: float = -math.inf,
    high: float = math.inf,
    unit: str = "",
    *,
    above: bool = False,
) -> float:
    """As `check_numbers`, for just one."""
    if (number := check_numbers(name, value, low, high, unit, above=above)).size != 1:
        raise InputError(f"{name} must be one number, not {number.size}.")
    return number.item()


def check_integer(name: str, value: Any, low: float = 0, high: float = math.inf) -> int:
    """`value` as an int. A whole float will do, as a table's column often holds those."""
    number = np.asarray(value if np.isscalar(value) or hasattr(value, "item") else np.nan)
    if number.ndim or number.dtype.kind not in "iuf" or not _is_whole(number, low, high):
        raise InputError(f"{name} must be a whole number, {_limits(low, high)}, not {value!r:.60}.")
    return int(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """The one of `choices` that `value` names, in any letter case."""
    for choice in choices:
        if choice.casefold() == str(value).casefold():
            return choice
    raise InputError(f"There is no {name} '{value}'. {suggest(str(value), choices)}")


def check_type(name: str, value: Any, kind: type | UnionType) -> None:
    if not isinstance(value, kind):
        wanted = " or ".join(each.__name__ for each in get_args(kind) or (kind,))
        raise InputError(f"{name} must be a {wanted}, not {type(value).__name__}.")


def checks_keywords(function: Callable[P, R]) -> Callable[P, R]:
    """For a function with many keywords: a mistyped one is answered with the nearest."""
    known = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]

    @wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
        if wrong := [name for name in keywords if name not in known]:
            advice = suggest(wrong[0], known)
            raise InputError(f"{function.__qualname__} has no keyword '{wrong[0]}'. {advice}")
        return function(*arguments, **keywords)

    return checked


def checks_first(low: float, high: float, unit: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """For a formula of numbers or arrays, whose first argument has limits. NaN passes through."""

    def decorate(formula: Callable[P, R]) -> Callable[P, R]:
        name = next(iter(inspect.signature(formula).parameters))

        @wraps(formula)
        def checked(*arguments: Any, **keywords: Any) -> R:
            first = arguments[0] if arguments else keywords.pop(name, None)
            if not (isinstance(first, float) and low <= first <= high):
                numbers = check_numbers(name, first, low, high, unit, missing=True)
                first = numbers if isinstance(first, list | tuple) else first
            return cast(Any, formula)(first, *arguments[1:], **keywords)

        return checked

    return decorate


def check_path(name: str, value: Any) -> Path:
    """`value` as a path, with `~` as the home folder."""
    check_type(name, value, str | PathLike)
    return Path(value).expanduser()


def _is_whole(number: Array, low: float, high: float) -> bool:
    return float(number).is_integer() and bool(low <= number <= high)


def _limits(low: float, high: float, above: bool = False) -> str:
    if high == math.inf:
        return "finite" if low == -math.inf else f"{'above' if above else 'at least'} {low:.10g}"
    if low == -math.inf:
        return f"at most {high:.10g}"
    return f"above {low:.10g}, up to {high:.10g}" if above else f"from {low:.10g} to {high:.10g}"
