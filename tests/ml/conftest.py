import pytest

from drysim import synth


@pytest.fixture(scope="session", autouse=True)
def needs_the_extra():
    pytest.importorskip("torch", reason="the extra 'ml' is not installed")


@pytest.fixture(scope="session")
def peel_lab(made_once, builtin_run):
    """Simulated: 6 batches in 3 conditions, of 18 pieces, photographed and weighed every hour."""
    options = {"conditions": [1, 3, 5], "batches": 6, "pieces": 18, "interval_s": 3600}
    run = builtin_run("qhx1800-heated")
    return made_once("peel", lambda out: synth.write_lab("peel", out, run, **options))
