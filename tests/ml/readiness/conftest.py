import numpy as np
import pandas as pd
import pytest

from drysim import ml
from drysim.ml.experiment.dataset import build_dataset


@pytest.fixture(scope="session")
def exponential_lab():
    """Makes experiments with a known answer, from features alone.

    A piece dries as exp(-k t), with k Arrhenius (40 kJ/mol) times a scatter of 25 %, and is ready
    at k t = 2: in the median, after 1,000 s at 60 C. It shrinks in step, by an amount of its own.
    """

    def make(pieces, seed=0, stop=3000, interval=100, temperatures=(50, 60, 70)):
        random = np.random.default_rng(seed)
        kelvin = 273.15 + np.resize(np.repeat(temperatures, 2), pieces)
        rate = 0.002 * np.exp(40e3 / 8.314462618 * (1 / 333.15 - 1 / kelvin))
        rate *= random.lognormal(0, 0.25, pieces)
        table = {
            "batch": [f"b{index // 2}" for index in range(pieces)],
            "name": [f"p{index % 2}" for index in range(pieces)],
            "condition": kelvin.astype(str),
            "temperature": kelvin,
            "ready_time": np.where(2 / rate <= stop, 2 / rate, np.nan),
        }
        piece, time = (each.ravel() for each in np.mgrid[:pieces, : stop + 1 : interval])
        shrunk = random.uniform(0.25, 0.35, pieces)[piece] * (1 - np.exp(-rate[piece] * time))
        frames = {
            "piece": piece,
            "time": time,
            "area_px": 3000 * (1 - shrunk) * random.lognormal(0, 0.001, len(time)),
            "L_mean": random.normal(60, 3, pieces)[piece] + random.normal(0, 1, len(time)),
        }
        data = build_dataset(pd.DataFrame(table), pd.DataFrame(frames))
        return ml.Experiment(data, "exponential", settings=("temperature",))

    return make
