"""The front object for what-if questions."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drysim.arrays import Array
from drysim.batch.calibration.constants import Calibration
from drysim.batch.flows import SolvedFlow
from drysim.batch.load import EMPTY, Load
from drysim.batch.network import Equipment, Network, WellMixed
from drysim.batch.results.balances import Balances
from drysim.batch.results.batch import Batch
from drysim.batch.scenario import Options, Scenario
from drysim.batch.schedule import Schedule
from drysim.cfd.results.run import Run
from drysim.checks import check_number, check_numbers, check_type
from drysim.errors import InputError
from drysim.io.toml import validate
from drysim.physics import air
from drysim.progress import Progress, Step, silent

THROUGH_FLOW_SHARE = 0.5
"""A tray is through-flow if the speed through it is more than this share of the speed over it."""
# Less than this, about 4 % of a drying rate, is not worth the minutes that new flows take.
_FROZEN_ERROR_K = 1.0
"""A frozen flow is off by roughly the zones' deviation in temperature times its Richardson
number."""
_REFRESH_SHARES = np.array([0, 0.25, 0.5, 0.72, 0.9])
"""Of the batch's water, that which has gone when each refreshed flow takes over."""


@dataclass(frozen=True, eq=False)
class Dryer:
    """A chamber's trays, equipment and airflow. Make one with `open` or `well_mixed`."""

    name: str
    tray_sizes: list[tuple[float, float]]
    """Width and depth [m]."""
    zone_grid: tuple[int, int]
    """Zones along x and along z."""
    zone_region: NDArray[np.int_]
    equipment: Equipment
    network: Network
    flow: SolvedFlow | None = None
    calibration: Calibration | None = None

    @classmethod
    def open(cls, run: str | PathLike[str] | Run) -> "Dryer":
        """From a run folder. It needs no OpenFOAM."""
        run = run if isinstance(run, Run) else Run(run)
        if not run.converged:
            raise InputError(
                f"{run.folder} did not converge, so no batch can rest on it. Raise "
                "solver.max_iterations in its chamber file, and run it again."
            )
        return cls._of_flow(SolvedFlow(run, run.response))

    @classmethod
    def well_mixed(cls, **description: Any) -> "Dryer":
        """With the same air at every tray, for a dryer with no CFD run. See `WellMixed`."""
        described = validate(WellMixed, description, "well_mixed")
        sizes = [(described.tray_width_mm / 1000, described.tray_depth_mm / 1000)] * described.trays
        regions = np.ones((described.trays, 1), dtype=int)
        return cls(
            "Well-mixed dryer",
            sizes,
            (1, 1),
            regions,
            described.equipment(),
            Network.well_mixed(described),
        )

    @classmethod
    def _of_flow(cls, flow: SolvedFlow) -> "Dryer":
        chamber = flow.chamber
        sizes = [tuple(tray.shape.extent[[0, 2]].round(6).tolist()) for tray in flow.geometry.trays]
        return cls(
            chamber.name,
            sizes,
            (chamber.zones.along_x, chamber.zones.along_z),
            flow.response["zone_region"].values,
            Equipment.of_chamber(chamber),
            Network.of_response(flow.response, chamber),
            flow,
        )

    def __repr__(self) -> str:
        return (
            f"<Dryer {self.name}: {len(self.tray_sizes)} trays of {self.zone_region.shape[1]} "
            "zones>"
        )

    @cached_property
    def zone_area(self) -> Array:
        """By tray and zone [m2]."""
        zones = self.zone_region.shape[1]
        return np.repeat(np.prod(self.tray_sizes, axis=1)[:, None] / zones, zones, axis=1)

    @cached_property
    def through_flow(self) -> NDArray[np.bool_]:
        """For each tray, whether the air mainly passes through it rather than along it."""
        if self.flow is None:
            return np.zeros(len(self.tray_sizes), dtype=bool)
        return self.flow.response["through_flow"].values > THROUGH_FLOW_SHARE

    def with_changes(
        self, changes: dict[str, Any], *, solve_flow: bool = True, progress: Progress = silent
    ) -> "Dryer":
        """With another fan setting, tray layout or the like, written as in a chamber file that
        extends this one. OpenFOAM solves the new flow once, and the run folder keeps it."""
        if self.flow is None:
            raise InputError("A well-mixed dryer has no chamber to change. Describe it anew.")
        changed = self._of_flow(self.flow.changed(changes, solve_flow, progress))
        calibration = self.calibration
        if calibration and calibration.wall_loss_w_k:  # other walls are taken to be as far off
            growth = changed.network.wall_loss / self.network.wall_loss
            walls = calibration.wall_loss_w_k.times(growth) if growth else None
            update = {"wall_loss_w_k": walls} | ({} if walls else {"correlation": ()})
            calibration = calibration.model_copy(update=update)
        return replace(changed, calibration=calibration)

    def calibrated(self, calibration: str | PathLike[str] | Calibration | None) -> "Dryer":
        """With the constants that `calibrate` found, or those in its file; None takes them away."""
        if isinstance(calibration, str | PathLike):
            calibration = Calibration.read(calibration)
        if calibration and calibration.dryer not in (None, self.name):
            raise InputError(
                f"The calibration is of '{calibration.dryer}', and this dryer is '{self.name}'. If "
                "they are the same, change 'dryer' in the calibration's file."
            )
        if calibration and calibration.wall_loss_w_k and not self.network.walls:
            raise InputError(
                "The calibration has a wall loss, but this chamber's walls pass no heat. Give them "
                "a heat_loss_w_m2k above 0."
            )
        return replace(self, calibration=calibration)

    def with_air_offsets(self, speed_factor: ArrayLike, temperature_offset_k: ArrayLike) -> "Dryer":
        """The dryer with each zone's air off its nominal state, as in a real one.

        Parameters
        ----------
        speed_factor : array_like
            On the air's speed [-]: one number, or one for each zone, tray by tray.
        temperature_offset_k : array_like
            Added to the air's temperature, whatever the load does [K]; shaped likewise.

        Returns
        -------
        Dryer
            A flow that OpenFOAM solves anew does not keep the offsets.
        """
        factor = check_numbers("speed_factor", speed_factor, 0, 100).ravel()
        kelvin = check_numbers("temperature_offset_k", temperature_offset_k, -50, 50, "K").ravel()
        if {factor.size, kelvin.size} - {1, self.zone_area.size}:
            raise InputError(f"Give one offset, or one for each of {self.zone_area.size} zones.")
        room = self.equipment.room_temperature
        return replace(self, network=self.network.with_offsets(factor, kelvin, room))

    def with_its_walls(self, network: Network) -> Network:
        """One of this dryer's flows, with the calibrated wall loss if there is one."""
        walls = self.calibration and self.calibration.wall_loss_w_k
        return network.with_wall_loss(walls.value) if walls else network

    def simulate(
        self,
        load: Load,
        schedule: Schedule,
        *,
        solve_flow: bool = False,
        progress: Progress = silent,
        **options: Any,
    ) -> Batch:
        """Dry `load`. `options` are the target, `price_per_kwh` and `time_step_s`; see `Options`.

        Empty places on through-flow trays change the flow, and `solve_flow` lets OpenFOAM find it.
        Where buoyancy drives the air, OpenFOAM always solves it anew at several moments.
        """
        self._check(load, schedule)
        dryer = self._with_bare_places(load, solve_flow, progress)
        batch = Batch(Scenario.of(dryer, load, schedule, validate(Options, options, "simulate")))
        return dryer._refreshed(batch, progress) if dryer._is_stirred_by_buoyancy(batch) else batch

    def integrate(self, load: Load, schedule: Schedule, time_step_s: float) -> Balances:
        """Dry a load in one pass at a fixed time step, for code that runs many batches.

        Unlike `simulate`, it keeps the stored flow even where empty places or buoyancy would
        change it, and so never needs OpenFOAM.

        Parameters
        ----------
        load : Load
            Made for this dryer.
        schedule : Schedule
            The settings and the moves.
        time_step_s : float
            From 0.1 to 7200 [s]. Its error is not checked.

        Returns
        -------
        Balances
            With the product's `history` as plain arrays.
        """
        self._check(load, schedule)
        options = Options(time_step_s=check_number("time_step_s", time_step_s, 0.1, 7200, "s"))
        scenario = Scenario.of(self, load, schedule, options)
        return Balances(scenario, *scenario.run())

    def _check(self, load: Load, schedule: Schedule) -> None:
        check_type("load", load, Load)
        check_type("schedule", schedule, Schedule)
        if not np.array_equal(load.zone_area, self.zone_area):
            raise InputError("This load was made for a dryer with other trays. Make it anew.")
        if not load.products:
            raise InputError("The load is empty. Add a product to it.")

    def _with_bare_places(self, load: Load, solve_flow: bool, progress: Progress) -> "Dryer":
        if self.flow is None or not (self.through_flow.any() or self.flow.chamber.zones.empty):
            return self
        solved = set(self.flow.chamber.zones.empty)
        empty = {(tray + 1, zone + 1) for tray, zone in np.argwhere(load.kind == EMPTY).tolist()}
        bare = {place for place in empty if self.through_flow[place[0] - 1] or place in solved}
        if bare == solved:
            return self
        return self.with_changes(
            {"zones": {"empty": sorted(bare)}}, solve_flow=solve_flow, progress=progress
        )

    def _is_stirred_by_buoyancy(self, batch: Batch) -> bool:
        """By the Richardson number of the empty chamber, or of the load's own cooling."""
        if self.flow is None:
            return False
        temperature = batch.history.readings[:, 0, : self.zone_area.size]
        spread = np.quantile(temperature.std(axis=1), 0.9)
        inertia = np.mean(self.network.speed**2) / (self.flow.chamber.size.height_mm / 1000)
        richardson = air.GRAVITY * spread / temperature.mean() / max(inertia, 1e-12)
        return bool(self.flow.response.attrs["buoyant"] or richardson * spread > _FROZEN_ERROR_K)

    def _refreshed(self, batch: Batch, progress: Progress) -> Batch:
        """Go through the batch, solving each stretch's flow with the sources at its middle."""
        assert self.flow
        flows: list[tuple[float, Network]] = []
        bounds = np.append(_REFRESH_SHARES, 1)
        for index, share in enumerate(_REFRESH_SHARES):
            removed = batch.water_removed / max(batch.water_removed[-1], 1e-12)
            start, middle = np.interp(
                [share, bounds[index : index + 2].mean()],
                np.maximum.accumulate(removed),
                batch.history.time,
            )
            start = (
                float(batch.history.time[np.searchsorted(batch.history.time, start)])
                if index
                else 0.0
            )
            if flows and start <= flows[-1][0]:
                continue
            stage = f"Flow {index + 1} of {len(_REFRESH_SHARES)} with the load's buoyancy"
            solved = self.flow.loaded(batch.moment(middle), partial(_within, stage, progress))
            network = Network.of_response(solved.response, self.flow.chamber)
            flows.append((start, self.with_its_walls(network)))
            batch = Batch(replace(batch.scenario, flows=tuple(flows)))
        return batch


def _within(stage: str, progress: Progress, step: Step) -> None:
    progress(replace(step, stage=stage))
