import pytest

import drysim


@pytest.fixture(scope="session")
def small_run(small_dryer, tmp_path_factory):
    """Two trays, a heater and no dehumidifier."""
    return drysim.cfd.run(small_dryer, tmp_path_factory.mktemp("lab") / "run", mesh="coarse")
