"""Does calibration recover known constants, and mend the trays that it did not see?

    python -m benchmarks.calibration_recovery FOLDER [SEEDS]

The true dryer is solved on the standard mesh with 1.6 times the described wall loss. The one that
is calibrated is solved on the coarse mesh as described. All measurements are simulated.
"""

import sys
from pathlib import Path

import drysim
from drysim import Dryer
from tests.support.calibration_trials import (
    Trial,
    scores,
)

WALLS = 1.6

_FIXED = """extends = "qhx1800-heated"
name = "QHX-1800 with a fixed heater"
remove = ["heater.setpoint_c", "heater.sensor_mm"]
heater.power_w = 120
"""


_QHX = ("walls.heat_loss_w_m2k = 1.6", "tangerine-peel", 2.2, 12)
_QHX_PLACES = (((1, 1), (4, 6), (6, 2), (9, 4), (12, 3)), (2, 6, 10))
TRIALS = {
    "fixed-heater": Trial(_FIXED, *_QHX, *_QHX_PLACES),
    "qhx1800-heated": Trial('extends = "qhx1800-heated"\n', *_QHX, *_QHX_PLACES),
    "crossflow-cabinet": Trial(
        'extends = "crossflow-cabinet"\n',
        "walls.heat_loss_w_m2k = 1.28\nwalls.front.heat_loss_w_m2k = 4.48",
        "apple",
        10,
        10,
        ((1, 1), (3, 6), (4, 2), (5, 4), (7, 3)),
        (2, 4, 6),
    ),
}


def solved(folder, name, text, mesh):
    file = Path(folder, f"{name}.toml")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return Dryer.open(drysim.cfd.run(file, file.with_suffix(""), mesh=mesh))


def report(title, table):
    print(f"{title}: {len(table)} fits of {table.seconds.median():.1f} s")
    for name in ("walls", "transfer", "rate"):
        off = table[name].abs()
        print(
            f"  {name:9} given in {off.count()}, within 10 % in {(off <= 0.1).sum()}, median "
            f"{off.median():.1%}, worst {off.max():.1%}, interval holds in "
            f"{table[f'{name} held'].sum()}"
        )
    print(
        f"  unseen trays: {table.before.mean():.4f} before, {table.after.mean():.4f} after; at "
        f"least {table.gain.min():.1f} times less"
    )


if __name__ == "__main__":
    folder, seeds = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 10
    for name, trial in TRIALS.items():
        coarse = solved(folder, f"{name}-described", trial.chamber, "coarse")
        true_dryer = solved(folder, f"{name}-true", trial.chamber + trial.true_walls, "standard")
        report(f"{name}, five air probes", scores(coarse, true_dryer, trial, seeds))
        if coarse.equipment.has_thermostat:
            metered = scores(coarse, true_dryer, trial, seeds, meter=True)
            report(f"{name}, four air probes and the heater's power", metered)
