"""Conservation and the time step's error over random loads, schedules and dryers.

python -m benchmarks.batch_random FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import drysim
from drysim.batch.results.balances import imbalance
from tests.support.made_up_batches import frozen, random_batch, some_dryers

BATCHES = 500


def main(folder):
    dryers = some_dryers(
        lambda name: drysim.cfd.run(name, folder / f"{name}-coarse-1", mesh="coarse")
    )
    rows = []
    for seed in range(1000, 1000 + BATCHES):
        rng = np.random.default_rng(seed)
        dryer = dryers[rng.integers(len(dryers))]
        load, schedule = random_batch(rng, dryer)
        try:
            batch = frozen(dryer, load, schedule)
            halved = frozen(dryer, load, schedule, time_step_s=batch.scenario.step / 2)
        except drysim.DrysimError as error:
            print(f"seed {seed}: {error}")
            continue
        change = np.abs(batch.data["moisture_ratio"] - halved.data["moisture_ratio"]).max()
        rows.append(
            [
                *map(imbalance, batch.balances.totals.values()),
                batch.data["relative_humidity"].max(),
                change,
            ]
        )
    water, heat, humidity, change = np.array(rows).T
    print(
        f"{len(rows)} batches: water {water.max():.4%}, heat {heat.max():.4%}, humidity "
        f"{humidity.max():.4f}"
    )
    print(
        f"halving: median {np.median(change):.1e}, worst {change.max():.4f}, "
        f"{sum(change >= 1e-3)} at 0.001 or more"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
