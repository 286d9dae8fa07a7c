import pytest


@pytest.fixture(scope="session", autouse=True)
def needs_the_extra():
    pytest.importorskip("torch", reason="the extra 'ml' is not installed")
