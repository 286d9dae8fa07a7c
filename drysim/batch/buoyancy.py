"""Solving the flow anew during a batch, where buoyancy would put a frozen flow too far off."""

from dataclasses import replace
from functools import partial

import numpy as np

from drysim.batch.air import HEAT, VAPOUR, Network
from drysim.batch.calibration.effects import calibrated_air
from drysim.batch.flows import Sources
from drysim.batch.results.batch import Batch
from drysim.physics import air
from drysim.progress import Progress, Step

_FROZEN_ERROR_K = 1.0
"""A frozen flow is off by roughly the standard deviation of the zones' temperatures times their
Richardson number. Less than this, about 4 % of a drying rate, is not worth minutes of OpenFOAM."""
_SHARES = np.array([0, 0.25, 0.5, 0.72, 0.9, 1])
"""Of the batch's water, that which has gone where one flow gives way to the next."""


def with_buoyant_flows(batch: Batch, progress: Progress) -> Batch:
    """As it is, or else with each stretch's flow solved for the sources at its middle."""
    dryer = batch.scenario.dryer
    if dryer.flow is None:
        return batch
    temperature = batch.history.readings[:, HEAT, : dryer.zone_area.size]
    spread = np.quantile(temperature.std(axis=1), 0.9)
    inertia = np.mean(dryer.network.speed**2) / (dryer.flow.chamber.size.height_mm / 1000)
    richardson = air.GRAVITY * spread / temperature.mean() / max(inertia, 1e-12)
    if not (dryer.flow.influence.attrs["buoyant"] or richardson * spread > _FROZEN_ERROR_K):
        return batch

    flows: list[tuple[float, Network]] = []
    for index, share in enumerate(_SHARES[:-1]):
        time, removed = batch.history.time, batch.water_removed
        removed = np.maximum.accumulate(removed / max(removed[-1], 1e-12))
        start, middle = np.interp([share, _SHARES[index : index + 2].mean()], removed, time)
        start = float(time[np.searchsorted(time, start)]) if index else 0.0
        if flows and start <= flows[-1][0]:
            continue
        stage = f"Flow {index + 1} of {len(_SHARES) - 1} with the load's buoyancy"
        solved = dryer.flow.loaded(sources_at(batch, middle), partial(_within, stage, progress))
        network = Network.of_flow(solved.influence, dryer.flow.chamber)
        flows.append((start, calibrated_air(dryer.calibration, network)))
        batch = Batch(replace(batch.scenario, flows=tuple(flows)))
    return batch


def _within(stage: str, progress: Progress, step: Step) -> None:
    progress(replace(step, stage=stage))


def sources_at(batch: Batch, time: float) -> Sources:
    """Those of the step around `time` [s]."""
    history, dryer, step = batch.history, batch.scenario.dryer, batch.history.step_at(time)
    network, outside = batch.scenario.flows[history.flow[step]][1], history.outside[step]
    before, means = history.means[step : step + 2]
    stored = (means - before) / np.diff(history.time)[step] * network.per_volume * network.volume
    assert dryer.flow
    supplies = np.flatnonzero(network.is_supply)
    names = [name.removeprefix("inlets.") for name in dryer.flow.ports]
    celsius = (outside[HEAT] - air.ZERO_CELSIUS).round(3).tolist()
    inlets = {names[port]: celsius[port] for port in supplies}
    humidity = outside[VAPOUR, supplies[0] if len(supplies) else -1]
    heat, vapour = history.sources[step].copy()
    if dryer.calibration and dryer.calibration.wall_loss_w_k:  # OpenFOAM has the described loss
        walls, more = network.wall_ports, 1 - dryer.network.wall_loss / network.wall_loss
        cooler = outside[HEAT, walls] - history.readings[step, HEAT, walls]
        heat[walls] += more * network.exchange[HEAT, walls] * cooler
    return Sources(heat, vapour, stored, inlets, float(humidity), means)
