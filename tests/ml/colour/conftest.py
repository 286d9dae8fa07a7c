import numpy as np
import pandas as pd
import pytest

from drysim import ml
from drysim.ml.experiment.dataset import build_dataset


@pytest.fixture(scope="session")
def browning():
    """Makes an experiment of first-order browning, with no use of the simulated lab.

    Delta E is 30 (1 - exp(-k t)), where k is 1 / 4 h at 60 C and has an activation energy of
    80 kJ/mol. Each piece has its own rate, and its own uneven time stamps.
    """

    def make(temperatures=(50, 60, 70), batches=4, frames=14, scatter=0.15, seed=0):
        rng, pieces, rows = np.random.default_rng(seed), [], []
        for celsius in temperatures:
            for index in range(2 * batches):
                kelvin = celsius + 273.15
                multiplier = rate(kelvin) * np.exp(rng.normal(0, scatter))
                time = np.r_[0, np.sort(rng.uniform(0, 6 * 3600, frames - 2)), 6 * 3600]
                lab = rng.normal([75, 2, 25], 2) + np.outer(
                    1 - np.exp(-multiplier * time), [-20, 10, 20]
                )
                lab += rng.normal(0, 0.1, lab.shape)
                colours = pd.DataFrame(lab, columns=["L_mean", "a_mean", "b_mean"])
                change = np.linalg.norm(lab - lab[0], axis=1)
                rows.append(colours.assign(piece=len(pieces), time=time, delta_e=change))
                pieces.append((f"{celsius}-{index // 2}", str(index % 2), f"{celsius} C", kelvin))
        table = pd.DataFrame(pieces, columns=["batch", "name", "condition", "temperature"])
        return ml.Experiment(build_dataset(table, pd.concat(rows)), "made", True, ("temperature",))

    def rate(kelvin):
        return np.exp(-80e3 / 8.314 * (1 / kelvin - 1 / 333.15)) / (4 * 3600)

    make.delta_e = lambda celsius, time: 30 * (1 - np.exp(-rate(celsius + 273.15) * time))
    return make


@pytest.fixture(scope="session")
def browning_model(browning):
    return ml.train("colour", browning(batches=8))
