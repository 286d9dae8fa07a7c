"""A run beside the measured profiles of the Annex 20 room and of Betts and Bokhari's cavity."""

from typing import NamedTuple

import numpy as np
import pandas as pd

INLET_SPEED = 0.455
CAVITY_HEIGHTS = (30, 40, 50, 60, 70)


class Profile(NamedTuple):
    title: str
    position: np.ndarray
    measured: np.ndarray
    simulated: np.ndarray


def rms_error(profiles):
    return float(
        np.sqrt(np.mean(np.concatenate([p.simulated - p.measured for p in profiles]) ** 2))
    )


def annex20_profiles(run, data):
    """Horizontal velocity over the inlet's, along the four measured lines."""
    table = pd.read_csv(data / "cfd/annex20-restivo/Restivo.csv")
    lines = {
        "Along y = 0.084 m": lambda s: (s, 0.084),
        "Along y = 2.916 m": lambda s: (s, 2.916),
        "Up x = 3 m": lambda s: (3, s),
        "Up x = 6 m": lambda s: (6, s),
    }
    profiles = []
    for index, (title, place) in enumerate(lines.items()):
        position, measured = table.iloc[:, 2 * index : 2 * index + 2].dropna().values.T
        x, y = place(position)
        simulated = run.sample(x - 4.5, y, 0)["velocity"].sel(component="x").values
        profiles.append(Profile(title, position, measured / INLET_SPEED, simulated / INLET_SPEED))
    return profiles


def cavity_profiles(run, data, quantity):
    """Temperature [C] or vertical velocity [m/s] across the cavity."""
    profiles = []
    for percent in CAVITY_HEIGHTS:
        file = data / f"cfd/betts-bokhari/m{quantity[0]}_z0_{percent}_lo.dat"
        position, measured = np.loadtxt(file).T
        # A few readings are listed just past the hot wall.
        air = run.sample(np.clip(position, 0, 76) / 1000 - 0.038, 2.18 * percent / 100, 0)[quantity]
        simulated = air.sel(component="y") if quantity == "velocity" else air - 273.15
        profiles.append(Profile(f"{percent} % of the height", position, measured, simulated.values))
    return profiles
