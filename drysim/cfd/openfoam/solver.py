"""Driving the solver until a chamber's flow converges: from coarse to fine, with retries."""

import json
import shutil
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from drysim.arrays import Array
from drysim.cfd.openfoam.case import Case
from drysim.cfd.openfoam.installation import SOLVER, Installation
from drysim.cfd.openfoam.numerics import Numerics
from drysim.cfd.openfoam.programs import Diverged, iterations, run_program
from drysim.cfd.openfoam.solver_output import Reader
from drysim.cfd.results.convergence_monitor import Monitor, Verdict
from drysim.cfd.results.flow import Flow, Loading
from drysim.cfd.results.sampling import Cells, interpolate, lattice
from drysim.chamber.grid import LEVELS
from drysim.chamber.mesh import Mesh
from drysim.errors import InputError
from drysim.io.output import write_json
from drysim.progress import Progress, Step, silent

_CASE_FOLDER = "openfoam"
_CHECKPOINT = "checkpoint.json"
_DECOMPOSED = "processor0/complete"
"""Marks that the processors' folders, not the case's own, hold the solution."""
_ATTEMPTS = 4
_WARM_UP_SLACK = 4.0
_DEFAULT_WINDOWS = 200
_WARM_UP_WINDOWS = 24
_PATIENCE_WINDOWS = 40
_STALLED_RESIDUAL = 0.05
_GROSS_ERROR = 6
"""Of the thermostat, in tolerances."""
_PLAUSIBLE_SPEED = 300.0
_PLAUSIBLE_TEMPERATURES = (100.0, 1500.0)
_CELLS_PER_RANK = 2_000


@dataclass
class Checkpoint:
    """All that a solve needs, beside the fields at `iteration`, to go on from there."""

    heater_power: float
    attempt: int = 0
    iteration: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)
    finished: bool = False


@dataclass(frozen=True)
class _Guess:
    """A flow on any mesh of the chamber, to start from."""

    cells: Cells
    fields: dict[str, Array]
    heater_power: float = 0.0
    attempt: int = 0

    def on(self, mesh: Mesh) -> dict[str, Array]:
        weights, fields = self.cells.weights(lattice(*mesh.centres)), {}
        for name, values in self.fields.items():
            filled = np.nan_to_num(interpolate(weights, values), nan=float(np.nanmean(values)))
            fields[name] = filled.reshape(mesh.air.shape + values.shape[3:])
        return fields


@dataclass(frozen=True)
class Solution:
    case: Case
    flow: Flow
    converged: bool
    checkpoint: Checkpoint
    source: str
    """The program that solved it."""
    facts: dict[str, Any]
    """How the solve went, by its keys in a run's summary."""


def solve(
    mesh: Mesh,
    folder: Path,
    installation: Installation,
    *,
    ranks: int = 1,
    progress: Progress = silent,
    numerics: Numerics | None = None,
    warm_up: bool = True,
) -> Solution:
    """Solve in `folder`, or go on from what an interrupted call left there."""
    started, final = time.monotonic(), Case(folder / _CASE_FOLDER, mesh)
    numerics = numerics or Numerics.suited_to(final.conditions, mesh.cell_count)
    warm_ups, guess = folder / "warm-up", None
    if warm_up and not (final.folder / _CHECKPOINT).exists():
        for level in LEVELS[: LEVELS.index(mesh.level)]:
            try:
                case = Case(warm_ups / level, Mesh(mesh.geometry, level))
                stage = _Stage(
                    case, installation, ranks, progress, numerics, guess, is_warm_up=True
                )
                guess = stage.as_guess()
            except (Diverged, InputError):
                guess = None  # the finer mesh may resolve what this one cannot, and start from rest
    solution = _Stage(final, installation, ranks, progress, numerics, guess).solve()
    shutil.rmtree(warm_ups, ignore_errors=True)
    solution.facts.update(ranks=ranks, solve_time_s=time.monotonic() - started)
    return solution


def solve_loaded(
    mesh: Mesh,
    folder: Path,
    installation: Installation,
    loading: Loading,
    start: xr.Dataset,
    progress: Progress = silent,
) -> Solution:
    """Solve anew, flow included, with a batch's sources. `start` is like a run's fields."""
    case = Case(folder, mesh, loading)
    numerics = Numerics.suited_to(case.conditions, mesh.cell_count)
    fields = {"U": start["velocity"].values, "T": start["temperature"].values}
    guess = _Guess(Cells.of_fields(start), fields)
    return _Stage(case, installation, 1, progress, numerics, guess).solve()


class _Stage:
    """The solve on one mesh."""

    def __init__(
        self,
        case: Case,
        installation: Installation,
        ranks: int,
        progress: Progress,
        numerics: Numerics,
        guess: _Guess | None,
        *,
        is_warm_up: bool = False,
    ) -> None:
        self.case, self._installation, self._progress = case, installation, progress
        self._numerics, self._guess, self._is_warm_up = numerics, guess, is_warm_up
        mesh = case.mesh
        self._ranks = max(1, min(ranks, mesh.cell_count // _CELLS_PER_RANK))
        self._slack = _WARM_UP_SLACK if is_warm_up else 1.0
        self._window = numerics.window
        self._limit = mesh.chamber.solver.max_iterations or _DEFAULT_WINDOWS * self._window
        if is_warm_up:
            self._limit = min(self._limit, _WARM_UP_WINDOWS * self._window)
        self._window = min(self._window, self._limit)
        self._limit -= self._limit % self._window
        sensor = mesh.geometry.sensor
        self._sensor = Cells.of_mesh(mesh).weights(sensor) if sensor and not case.loading else None
        self._verdict: Verdict | None = None
        self._note = ""
        self._first_power = 0.0 if case.loading else case.conditions.first_power

        saved = case.folder / _CHECKPOINT
        if saved.exists():
            self.checkpoint = Checkpoint(**json.loads(saved.read_bytes()))
        elif guess:
            self.checkpoint = Checkpoint(guess.heater_power, guess.attempt)
        else:
            self.checkpoint = Checkpoint(self._first_power)

    def solve(self) -> Solution:
        while True:
            try:
                return self._solution(self._attempt())
            except Diverged as error:
                attempt = self.checkpoint.attempt + 1
                if attempt >= _ATTEMPTS:
                    (self.case.folder / _CHECKPOINT).unlink(missing_ok=True)
                    raise Diverged(
                        f"The flow diverged with each of {_ATTEMPTS} ever gentler settings. Check "
                        f"the fans' pressures and the trays' and baffles' losses. {error}"
                    ) from None
                self.checkpoint = Checkpoint(self._first_power, attempt)

    def as_guess(self) -> _Guess:
        """Its solution, for a finer mesh to start from."""
        if not self.checkpoint.finished:
            self.solve()
        end, cells = self.checkpoint, Cells.of_mesh(self.case.mesh)
        return _Guess(cells, Reader(self.case).state(end.iteration), end.heater_power, end.attempt)

    def _solution(self, verdict: Verdict) -> Solution:
        facts = {
            "iterations": self.checkpoint.iteration,
            "averaged_iterations": verdict.windows * self._window,
            "retries": self.checkpoint.attempt,
            "settling": verdict.distances,
            "history": self.checkpoint.history,
        }
        source = f"OpenFOAM v{self._installation.version} {SOLVER}"
        return Solution(self.case, verdict.flow, verdict.converged, self.checkpoint, source, facts)

    def _attempt(self) -> Verdict:
        case, checkpoint = self.case, self.checkpoint
        self._report(checkpoint.iteration)
        if checkpoint.iteration:
            self._gather()
        else:
            numerics = self._numerics
            for _ in range(checkpoint.attempt):
                numerics = numerics.gentler()
            shutil.rmtree(case.folder, ignore_errors=True)
            case.write(numerics, self._guess.on(case.mesh) if self._guess else {})
        # A resumed solve that was at its limit still needs a window to report on.
        self._limit = max(self._limit, checkpoint.iteration + self._window)
        checkpoint.finished = False
        self._write_controls()
        if self._ranks > 1:
            case.write_decomposition(self._ranks)
            self._run("decomposePar", "-time", str(checkpoint.iteration))
            (case.folder / _DECOMPOSED).touch()
        self._reader = Reader(case, self._ranks)
        while not checkpoint.finished:  # the solver starts anew when the heater's power changes
            self._monitor = Monitor(case.mesh, case.conditions.buoyant, self._slack)
            self._power, self._first = checkpoint.heater_power, checkpoint.iteration
            self._keep_only(checkpoint.iteration)
            self._write_controls()
            solver = iterations(self._installation, case.folder, [SOLVER], self._ranks)
            with closing(solver):
                any(self._follow(*iteration) for iteration in solver)
        self._gather()
        assert self._verdict
        return self._verdict

    def _write_controls(self) -> None:
        # One iteration more, since a window's mean is written as the next iteration begins.
        first, power = self.checkpoint.iteration, self.checkpoint.heater_power
        self.case.write_controls(first, self._limit + 1, self._window, power)

    def _follow(self, iteration: int, residuals: dict[str, float]) -> bool:
        """Called after each iteration. True stops the solver."""
        self._report(iteration)
        ended, checkpoint = iteration - 1, self.checkpoint
        if ended == self._first or (ended - self._first) % self._window:
            return False
        flow = self._reader.mean_flow(ended, self._power)
        _check_plausible(flow, self.case)
        overdue = len(checkpoint.history) >= _PATIENCE_WINDOWS
        stalled = overdue and residuals["p_rgh"] > _STALLED_RESIDUAL
        if stalled and self._numerics.momentum_predictor and not checkpoint.attempt:
            raise Diverged("Its pressure residual stalled.")
        verdict = self._hold_setpoint(self._monitor.judge(flow), last=ended >= self._limit)
        checkpoint.history.append(_history_row(ended, self._monitor.latest, verdict, residuals))
        previous, checkpoint.iteration = checkpoint.iteration, ended
        checkpoint.finished = verdict.converged or ended >= self._limit
        write_json(self.case.folder / _CHECKPOINT, asdict(checkpoint))
        self._remove_times(lambda each: each == previous)
        self._verdict = verdict
        if verdict.distances:
            name = max(verdict.distances, key=verdict.distances.__getitem__)
            self._note = f", {name} at {verdict.distances[name] / self._slack:.1f} x tolerance"
        return checkpoint.finished or checkpoint.heater_power != self._power

    def _hold_setpoint(self, verdict: Verdict, *, last: bool) -> Verdict:
        """Add the thermostat to the verdict and, once the sensor's reading is clear, act on it."""
        conditions = self.case.conditions
        if self._sensor is None or conditions.setpoint is None or not verdict.distances:
            return verdict
        reading = float(interpolate(self._sensor, verdict.flow.temperature)[0])
        error = conditions.setpoint - reading
        wanted = conditions.power_for(reading, self._power)
        tolerance = self._monitor.tolerance("chamber temperature") * min(verdict.windows, 2)
        distance = 0.0 if wanted == self._power else abs(error) / tolerance
        # A change of power restarts the means, so a small one waits until they have converged.
        is_clear = distance > max(_GROSS_ERROR, 2 * verdict.distances["chamber temperature"])
        if distance > self._slack and (verdict.converged or is_clear) and not last:
            self.checkpoint.heater_power = wanted
        held = verdict.converged and distance <= self._slack
        return replace(
            verdict, distances=verdict.distances | {"thermostat": distance}, converged=held
        )

    def _gather(self) -> None:
        """Leave a plain, whole case that holds the start and the checkpoint."""
        iteration = self.checkpoint.iteration
        self._keep_only(iteration)
        if (self.case.folder / _DECOMPOSED).exists():
            self._run("reconstructPar", "-time", str(iteration))
            (self.case.folder / _DECOMPOSED).unlink()
        for part in sorted(self.case.folder.glob("processor*")):
            shutil.rmtree(part)

    def _keep_only(self, iteration: int) -> None:
        self._remove_times(lambda each: each != iteration)

    def _remove_times(self, unwanted: Callable[[int], bool]) -> None:
        for pattern in ("[1-9]*", "processor*/[1-9]*"):
            for folder in list(self.case.folder.glob(pattern)):
                if unwanted(int(folder.name)):
                    shutil.rmtree(folder)

    def _run(self, *program: str) -> None:
        run_program(self._installation, self.case.folder, *program)

    def _report(self, iteration: int) -> None:
        mesh, attempt = self.case.mesh, self.checkpoint.attempt
        stage = f"{'First guess' if self._is_warm_up else 'Solving'} on {mesh.cell_count:,} cells"
        stage += f", gentler ({attempt})" if attempt else ""
        self._progress(Step(stage, f"iteration {iteration}{self._note}", iteration))


def _check_plausible(flow: Flow, case: Case) -> None:
    temperature, speed = flow.temperature[case.mesh.air], flow.speed[case.mesh.air]
    coldest, hottest = _PLAUSIBLE_TEMPERATURES
    if not np.all((speed < _PLAUSIBLE_SPEED) & (temperature > coldest) & (temperature < hottest)):
        raise Diverged(f"It reached {speed.max():.3g} m/s and {temperature.max():.3g} K.")


def _history_row(
    iteration: int, latest: dict[str, Array], verdict: Verdict, residuals: dict[str, float]
) -> dict[str, Any]:
    everywhere = np.linalg.norm(latest["chamber velocity"].reshape(-1, 3), axis=1)
    temperatures = latest.get("zone temperature", latest["chamber temperature"])
    return {
        "iteration": iteration,
        "mean_speed_m_s": float(latest.get("zone speed", everywhere).mean()),
        "mean_temperature_k": float(temperatures.mean()),
        "distances": verdict.distances,
        "residuals": dict(residuals),
    }
