import pytest

from drysim import synth


@pytest.fixture(scope="session", autouse=True)
def needs_the_extra():
    pytest.importorskip("torch", reason="the extra 'ml' is not installed")


@pytest.fixture(scope="session")
def peel_lab(tmp_path_factory, builtin_run):
    """Simulated: 6 batches in 3 conditions, of 18 pieces, photographed and weighed every hour."""
    folder = tmp_path_factory.mktemp("labs") / "peel"
    options = {"conditions": [1, 3, 5], "batches": 6, "pieces": 18, "interval_s": 3600}
    synth.write_lab("peel", folder, builtin_run("qhx1800-heated"), **options)
    return folder


@pytest.fixture(scope="session")
def cookie_lab(tmp_path_factory):
    """Simulated: 8 batches of 3 cookies, one for each condition, photographed every 30 s."""
    folder = tmp_path_factory.mktemp("labs") / "cookie"
    synth.write_lab("cookie", folder, batches=8, interval_s=30)
    return folder
