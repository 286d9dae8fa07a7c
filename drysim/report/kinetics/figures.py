"""The figures of a drying paper."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import shorten

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from drysim.arrays import Array
from drysim.io.tables.times import SECONDS
from drysim.kinetics.search import block_means
from drysim.kinetics.study import Study, TreatmentResult
from drysim.physics.air import ZERO_CELSIUS
from drysim.report.kinetics.tables import ratio_name
from drysim.report.kit.page import new_figure, plain

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#8c6d31")
_MARKERS = "os^Dv<>P"
_POINTS_DRAWN = 200
_RATE_POINTS = 40


@dataclass(frozen=True)
class NamedFigure:
    name: str
    caption: str
    figure: Figure


class _Plot:
    """Axes whose series each have a colour, a marker and a line in the legend."""

    def __init__(self, x_label: str, y_label: str) -> None:
        self.figure = new_figure(8.4, 4.4)
        self.axes: Axes = self.figure.subplots()
        self.axes.set(xlabel=x_label, ylabel=y_label)
        self.axes.spines[["top", "right"]].set_visible(False)
        self.labels: list[str] = []
        self.handles: list[Line2D] = []

    def start(self, label: str) -> None:
        index = len(self.labels)
        self.colour, self.marker = _COLOURS[index % 8], _MARKERS[(index + index // 8) % 8]
        self.labels.append(plain(label if len(label) < 60 else shorten(label, 60)))
        self.handles.append(Line2D([], [], color=self.colour, marker=self.marker, fillstyle="none"))

    def points(self, x: Array, y: Array, joined: bool = False) -> None:
        self.axes.plot(
            x, y, color=self.colour, marker=self.marker, fillstyle="none",
            markersize=5 if len(x) < 60 else 2.5, linewidth=0.5 if joined else 0,
        )  # fmt: skip

    def line(self, x: Array, y: Array) -> None:
        self.axes.plot(x, y, color=self.colour, linewidth=1.4)

    def finish(self) -> Figure:
        self.figure.legend(
            self.handles, self.labels, loc="outside right upper", frameon=False, fontsize=9
        )
        return self.figure


def _drying_figures(results: Sequence[TreatmentResult], suffix: str) -> Iterator[NamedFigure]:
    unit, first = results[0].time_unit, results[0].treatment.curves[0]
    ratio = f"{'Mass' if first.is_mass_ratio else 'Moisture'} ratio, {ratio_name(first)}"
    initials = [c.initial_moisture_db or 0 for r in results for c in r.treatment.curves]
    in_water = min(initials) > max(initials) / 2  # Otherwise the ratio is the common scale.
    curves, residuals = (
        _Plot(f"Time ({unit})", ratio),
        _Plot(f"Time ({unit})", "Residual (measured less fitted ratio)"),
    )
    rates = _Plot(ratio, f"Drying rate, as a ratio (1/{unit})")
    if in_water:
        rates.axes.set(xlabel="Moisture (kg/kg dry)", ylabel=f"Drying rate (kg/kg dry per {unit})")
    for result in results:
        fit, treatment = result.shown, result.treatment
        for plot in (curves, rates, residuals):
            plot.start(treatment.name + (f" ({fit.model.name})" if fit else ""))
        spans = []
        for curve in treatment.curves:
            initial = (curve.initial_moisture_db or 1) if in_water else 1
            floor = curve.equilibrium_ratio * initial if in_water else 0
            spans.append((floor, initial - floor))
            rows = np.stack([curve.time / SECONDS[unit], curve.fitted_ratio])
            time, values = block_means(rows, _POINTS_DRAWN)
            curves.points(time, values)
            if fit:
                residuals.points(
                    time, block_means(rows[1] - fit.predict(rows[0]), _POINTS_DRAWN), joined=True
                )
            time, values = block_means(rows, _RATE_POINTS)
            time, repeat = np.unique(time, return_inverse=True)
            values = np.bincount(repeat, values) / np.bincount(repeat)
            rates.points(*_rate(time, floor + (initial - floor) * values))
        if fit:
            time = np.linspace(0, fit.data.time[-1], 200)
            curves.line(time, fit.predict(time))
            curves.axes.fill_between(
                time, *fit.band(time), color=curves.colour, alpha=0.14, linewidth=0
            )
            floor, span = np.mean(spans, axis=0)
            rates.line(*_rate(time[3:], floor + span * fit.predict(time[3:])))
    residuals.axes.axhline(0, color="#888888", linewidth=0.8, zorder=0)
    low, high = curves.axes.get_ylim()
    curves.axes.set_ylim(max(low, -0.1), min(high, 1.1))
    rates.axes.set_ylim(bottom=min(0, rates.axes.get_ylim()[0]))
    for name, caption, plot in (
        ("curves", "Weighings, the recommended model and its 95 % prediction band.", curves),
        ("rate", "Drying rate between weighings (points) and of the model (line).", rates),
        ("residuals", "Residuals of the recommended model.", residuals),
    ):
        yield NamedFigure(name + suffix, caption, plot.finish())


def _rate(time: Array, moisture: Array) -> tuple[Array, Array]:
    return (moisture[1:] + moisture[:-1]) / 2, -np.diff(moisture) / np.diff(time)


def _arrhenius_figures(study: Study) -> Iterator[NamedFigure]:
    lines = [(product, found) for product in study.products for found in product.arrhenius]
    for is_diffusivity in (True, False):
        chosen = [pair for pair in lines if pair[1].is_diffusivity == is_diffusivity]
        for start in range(0, len(chosen), len(_COLOURS)):
            plot = _Plot("1000 / T (1/K)", "ln D (m²/s)" if is_diffusivity else "ln D/L² (1/s)")
            for product, found in chosen[start : start + len(_COLOURS)]:
                name = ", ".join(filter(None, [product.name, found.conditions]))
                plot.start(f"{name}: {found.line.energy.value / 1e3:.1f} kJ/mol")
                ends = np.array([found.temperatures.min(), found.temperatures.max()])
                plot.points(1e3 / found.temperatures, np.log(found.rates))
                plot.line(1e3 / ends, np.log(found.line.predict(ends)))
            count = start // len(_COLOURS) + (0 if is_diffusivity else len(lines) - len(chosen))
            name = f"arrhenius-{count + 1}" if count else "arrhenius"
            yield NamedFigure(name, "Arrhenius plot, with a point for each curve.", plot.finish())


def _isotherm_figure(study: Study) -> NamedFigure:
    plot = _Plot("Water activity", "Equilibrium moisture (kg/kg dry)")
    for sorption in study.sorption:
        data, kelvin = sorption.fits[0].data, sorption.temperature
        name = f"{sorption.best.model} {sorption.branch}".strip()
        plot.start(name + (f", {kelvin - ZERO_CELSIUS:.3g} °C" if kelvin else ""))
        activity = np.linspace(0, data.time[-1], 200)
        plot.points(data.time, data.values)
        plot.line(activity, sorption.best.moisture(activity))
    return NamedFigure("isotherm", "Measured equilibria and the best isotherm.", plot.finish())


def study_figures(study: Study) -> Iterator[NamedFigure]:
    """Treatments that share their axes are drawn together, up to eight in a figure."""
    kinds: dict[tuple[str, str], list[TreatmentResult]] = {}
    for result in study.treatments:
        kinds.setdefault((result.time_unit, ratio_name(result.treatment.curves[0])), []).append(
            result
        )
    size = len(_COLOURS)
    pages = [kind[at : at + size] for kind in kinds.values() for at in range(0, len(kind), size)]
    for number, results in enumerate(pages, 1):
        yield from _drying_figures(results, f"-{number}" if len(pages) > 1 else "")
    yield from _arrhenius_figures(study)
    if study.sorption:
        yield _isotherm_figure(study)
