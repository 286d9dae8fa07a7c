import numpy as np
import pytest
import xarray as xr

from drysim import InputError, vision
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
