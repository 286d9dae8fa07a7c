"""What a schedule sets: the thermostat, the dehumidifier's limit or the inlet air."""

import numpy as np

from drysim.arrays import Array
from drysim.batch.air import HEAT, VAPOUR, Network
from drysim.batch.equipment import Equipment
from drysim.batch.schedule import Schedule
from drysim.batch.solver.step import HUMIDITY_LIMIT, SETPOINT
from drysim.errors import InputError
from drysim.physics import air


def settings_at(
    schedule: Schedule, equipment: Equipment, network: Network, middle: Array
) -> tuple[Array, Array]:
    """The controls of each step, and the temperature and humidity ratio outside each port."""
    temperature = schedule.setting("temperature_c", middle) + air.ZERO_CELSIUS
    humidity = schedule.setting("humidity_percent", middle) / 100
    pressure = equipment.room.pressure_pa
    has_temperature, has_humidity = ~np.isnan(temperature), ~np.isnan(humidity)
    controls = np.zeros((len(middle), 4))
    controls[:, SETPOINT] = np.nan
    outside = np.empty((len(middle), 2, len(network.conductance)))
    outside[:, HEAT], outside[:, VAPOUR] = network.outside_temperature, equipment.room_ratio
    supply = np.flatnonzero(network.is_supply)
    sets_supply = not equipment.heater_w and len(supply) > 0

    if equipment.has_thermostat:
        if equipment.setpoint_c is None and not has_temperature.all():
            raise InputError(
                "This dryer has no setpoint of its own. Give every stage a temperature_c."
            )
        temperature[~has_temperature] = (equipment.setpoint_c or 0) + air.ZERO_CELSIUS
        controls[:, SETPOINT] = temperature
    elif sets_supply:
        outside[:, HEAT][np.ix_(has_temperature, supply)] = temperature[has_temperature, None]
    elif has_temperature.any():
        raise InputError(
            "This dryer has no thermostat and no forced inlet, so a schedule cannot set its "
            "temperature. Leave temperature_c out, or give its heater a setpoint_c and sensor_mm."
        )

    saturated = air.saturation_pressure(outside[:, HEAT, supply])
    if sets_supply:
        vapour = humidity[:, None] * saturated
        if np.any(vapour > 0.95 * pressure):
            raise InputError(
                "At that temperature and humidity_percent the inlet would be steam. Lower either."
            )
        ratio = air.humidity_ratio(vapour, pressure)
        outside[:, VAPOUR, supply] = np.where(has_humidity[:, None], ratio, equipment.room_ratio)
    elif equipment.has_thermostat and equipment.dehumidifier_kg_h:
        vapour = np.nan_to_num(humidity) * air.saturation_pressure(temperature)
        controls[:, HUMIDITY_LIMIT] = air.humidity_ratio(vapour, pressure)
    elif has_humidity.any():
        raise InputError(
            "This dryer cannot hold a humidity: that takes a dehumidifier and a thermostat, or "
            "inlet air with no heater. Leave humidity_percent out."
        )
    wettest = air.humidity_ratio(saturated, pressure)
    outside[:, VAPOUR, supply] = np.minimum(outside[:, VAPOUR, supply], wettest)
    return controls, outside
