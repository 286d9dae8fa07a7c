"""A dryer's heater, fans and dehumidifier, and the room that it stands in."""

from dataclasses import dataclass

from drysim.chamber import Chamber
from drysim.chamber.parts import Room
from drysim.physics import air


@dataclass(frozen=True)
class Equipment:
    room: Room
    heater_w: float
    has_thermostat: bool
    fan_w: float
    dehumidifier_kg_h: float
    cop: float
    setpoint_c: float | None = None
    coil_dew_point_c: float = 10.0
    """The driest air that the dehumidifier can make. Assumed, within 5 K."""

    @classmethod
    def of_chamber(cls, chamber: Chamber) -> "Equipment":
        heater, dehumidifier = chamber.heater, chamber.dehumidifier
        power, setpoint = (heater.power_w, heater.setpoint_c) if heater else (0.0, None)
        capacity, cop = (dehumidifier.capacity_kg_h, dehumidifier.cop) if dehumidifier else (0, 1)
        fans = sum(fan.power_w or 0 for fan in chamber.fans.values())
        return cls(chamber.room, power, setpoint is not None, fans, capacity, cop, setpoint)

    @property
    def room_temperature(self) -> float:
        return self.room.temperature_c + air.ZERO_CELSIUS

    @property
    def room_ratio(self) -> float:
        """The room's humidity ratio [kg/kg]."""
        vapour = self.room.humidity_percent / 100 * air.saturation_pressure(self.room_temperature)
        return float(air.humidity_ratio(vapour, self.room.pressure_pa))
