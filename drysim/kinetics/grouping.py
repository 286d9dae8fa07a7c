"""Which curves are replicates, and which belong to one product."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from drysim.io.tables.headers import conditions_in_name, read_header, without_conditions
from drysim.kinetics.curves import Curve, Treatment
from drysim.physics.rate_law import CONDITIONS

_NUMBERED = re.compile(r"(.*?)[\s_#-]*(?:(?<![a-z])(?:replicate|rep|r))?[\s_#.-]*(\d+)\)?", re.I)
_STRETCHES = 20
_MOST_SPREAD = 1.8
_MERE_COUNTERS = {"", "s", "run", "sample", "tray", "trial", "test", "batch", "exp", "experiment"}


def same_conditions(one: Curve, other: Curve) -> bool:
    """Whether two curves had the same air and thickness, as nearly as a dryer holds them."""
    if one.mean_conditions.keys() != other.mean_conditions.keys() or one.changing != other.changing:
        return False
    for name, mean in one.mean_conditions.items():
        pair = np.array([[mean] * _STRETCHES, [other.mean_conditions[name]] * _STRETCHES])
        if np.ndim(one.conditions[name]) or np.ndim(other.conditions[name]):
            times = np.linspace(0, min(one.time[-1], other.time[-1]), 10 * _STRETCHES)
            pair = np.array([np.interp(times, c.time, c.condition(name)) for c in (one, other)])
        # A short stage of a schedule counts too, but a controller's ripple does not.
        gaps = np.abs(np.diff(CONDITIONS[name].term(pair), axis=0).reshape(_STRETCHES, -1).mean(1))
        overall = (
            gaps.mean()
            if name in one.changing
            else abs(np.diff(CONDITIONS[name].term(pair.mean(1)))[0])
        )
        if max(overall / 0.4, gaps.max() / 1.5) > CONDITIONS[name].least_change:
            return False
    return True


def by_conditions(curves: Sequence[Curve]) -> list[list[Curve]]:
    groups: list[list[Curve]] = []
    for curve in curves:
        if group := next((g for g in groups if same_conditions(g[0], curve)), None):
            group.append(curve)
        else:
            groups.append([curve])
    return groups


def describe_conditions(curves: Sequence[Curve]) -> str:
    parts = []
    for name in curves[0].mean_conditions:
        condition = CONDITIONS[name]
        shown = f"{condition.shown(float(np.mean([c.mean_conditions[name] for c in curves]))):.3g}"
        if name in curves[0].changing:
            values = curves[0].condition(name)
            shown = f"{condition.shown(values.min()):.3g}-{condition.shown(values.max()):.3g}"
        parts.append(f"{shown} {condition.unit}")
    return ", ".join(parts)


def _dry_alike(curves: list[Curve]) -> bool:
    """`PEF 1` and `PEF 2` may count replicates or doses. Replicates are not twice as slow."""
    lost = [np.maximum.accumulate(1 - curve.moisture_ratio) for curve in curves]
    half = min(each[-1] for each in lost) / 2
    times = [np.interp(half, each, curve.time) for each, curve in zip(lost, curves, strict=True)]
    return bool(max(times) <= _MOST_SPREAD * min(times))


def _replicate_sets(curves: list[Curve], has_products: bool) -> list[tuple[str, list[Curve]]]:
    """Among curves under the same conditions, A1 and A2 are replicates; 50 and 60 are not."""
    stems: dict[str, list[tuple[Curve, int | None]]] = defaultdict(list)
    for curve in curves:
        stem = curve.name if curve.replicate_of is None else curve.replicate_of
        named, own = conditions_in_name(stem), curve.mean_conditions
        if own and all(
            abs(own.get(key, 0) / value - 1) < 0.005 for key, value in named.items() if value
        ):
            stem = re.sub(r"\(\W*\)", "", without_conditions(stem)).strip(" _,")
        match = _NUMBERED.fullmatch(stem) if curve.replicate_of is None else None
        stems[match[1] if match else stem].append((curve, int(match[2]) if match else None))
    sets = []
    for stem, members in stems.items():
        numbers = sorted(number for _, number in members if number is not None)
        # Where a column gives the treatment or conditions, numbers only count the samples.
        rest = stem.removeprefix(curves[0].product).strip().casefold()
        counted = rest in _MERE_COUNTERS and bool(curves[0].conditions or has_products)
        if not numbers or (
            len(numbers) == len(members)
            and rest != "t"
            and read_header(rest).quantity != "product"
            and (counted or max(np.diff(numbers), default=1) == 1)
            and (rest in _MERE_COUNTERS or _dry_alike([curve for curve, _ in members]))
        ):
            sets.append((stem, [curve for curve, _ in members]))
        else:
            sets += [(curve.name, [curve]) for curve, _ in members]
    return sets


def group_curves(curves: Sequence[Curve]) -> list[Treatment]:
    """Curves as treatments. Two that differ in name alone belong to different products."""
    products: dict[tuple[str, bool], list[Curve]] = defaultdict(list)
    for curve in curves:
        products[curve.product, curve.is_mass_ratio].append(curve)
    treatments = []
    for (product, _), members in products.items():
        groups = [
            _replicate_sets(group, any(name for name, _ in products))
            for group in by_conditions(members)
        ]
        named_apart = any(len(sets) > 1 for sets in groups)
        stems = [stem for sets in groups for stem, _ in sets]
        for stem, replicates in (one for sets in groups for one in sets):
            name = replicates[0].name
            if len(replicates) > 1:
                parts = ["" if stem.casefold() in _MERE_COUNTERS else stem]
                if len(groups) > 1:
                    parts.append(describe_conditions(replicates))
                name = ", ".join(filter(None, parts))
            own = (stem if stems.count(stem) > 1 else name or stem) if named_apart else ""
            owner = own if product in own else f"{product} {own}".strip()
            treatments.append(Treatment(name or product or "replicates", tuple(replicates), owner))
    names = unique_names([treatment.name for treatment in treatments])
    return [replace(one, name=name) for one, name in zip(treatments, names, strict=True)]


def unique_names(names: Sequence[str]) -> list[str]:
    """The names, with a count after any that came before."""
    taken: dict[str, str] = {}
    for name in names:
        candidate, count = name, 1
        while candidate.casefold() in taken:
            count += 1
            candidate = f"{name} ({count})"
        taken[candidate.casefold()] = candidate
    return list(taken.values())
