import numpy as np
import pytest
import xarray as xr

from drysim import Dryer, InputError, Load, Schedule, kinetics, physics, vision
from drysim.checks import check_integer


@pytest.mark.parametrize("three", [3, 3.0, np.int8(3), np.float32(3), xr.DataArray(3.0)])
def test_a_whole_number_may_come_from_a_table(three):
    assert repr(check_integer("tray", three, 1, 3)) == "3"


@pytest.mark.parametrize("wrong", [2.5, 0, True, "3", None, [3], np.array([3]), np.nan, np.inf])
def test_anything_else_is_refused(wrong):
    with pytest.raises(InputError, match="tray must be a whole number, at least 1"):
        check_integer("tray", wrong, 1)


def test_a_mean_colour_need_not_be_whole():
    from skimage.color import rgb2lab

    mean = np.array([230.6, 140.5, 30.9])
    assert vision.to_lab(mean) == pytest.approx(rgb2lab(mean / 255), abs=0.02)


@pytest.mark.parametrize(
    "slip",
    [
        lambda: physics.air.saturation_pressure(60),
        lambda: physics.air.relative_humidity(60.0, 0.01, 101_325),
        lambda: physics.air.latent_heat(temperature=[300, 60]),
        lambda: physics.moisture.dry_basis(85),
        lambda: physics.transfer.heat_transfer_coefficient(-1),
        lambda: kinetics.load_material("apple").isotherm.moisture(60),
        lambda: kinetics.load_material("apple").moisture_ratio(3600, temperature_c=60),
    ],
)
def test_celsius_and_percent_are_refused_by_the_formulas(slip):
    with pytest.raises(InputError):
        slip()


def test_a_batchs_own_coordinates_and_gaps_may_be_passed_back():
    sizes = {"tray_width_mm": 500, "tray_depth_mm": 400}
    dryer = Dryer.well_mixed(trays=3, speed_m_s=1, fresh_air_m3_h=40, heater_w=2000, **sizes)
    trays = xr.DataArray([1, 2, 3])
    load = Load.uniform(dryer, "apple", 0.2, trays=trays[:1]).add("apple", 0.2, trays=trays[1])
    batch = dryer.simulate(load, Schedule.constant(50, hours=1), target_moisture_wb=0.95)
    rates = kinetics.load_material("apple").rate_factor(temperature=batch.data.product_temperature)
    assert np.isnan(rates).any(axis=(0, 2)).tolist() == [False, False, True]
    assert batch.summary["over_dried_kg"] == pytest.approx(batch.summary["water_removed_kg"])
    assert physics.moisture.dry_basis([0.5, 0.8]) == pytest.approx([1, 4])
