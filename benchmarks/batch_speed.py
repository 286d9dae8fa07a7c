"""How long a batch and a plan take, and how often the planner's local search finds the best.

python -m benchmarks.batch_speed RUN      # a run of qhx1800-heated
python -m benchmarks.batch_speed searches
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import measured
from drysim import Dryer, Load, Schedule
from drysim.plan import optimise
from tests.support.made_up_batches import uneven

SCHEDULE = Schedule.constant(45, hours=8)
BATCH_FILE = """
run = '{}'
load = [{{ material = "tangerine-peel", mass_kg = 2.2 }}]
stage = [{{ hours = 8, temperature_c = 45 }}]
"""


def milliseconds(dryer, load, schedule=SCHEDULE):
    times = []
    for _ in range(12):
        started = time.perf_counter()
        assert dryer.simulate(load, schedule).data.sizes["time"]
        times.append(time.perf_counter() - started)
    return 1000 * np.median(times[1:])


def speeds(run):
    dryer = Dryer.open(run)
    for model in ("thin-layer", "diffusion"):
        load = Load.uniform(dryer, "tangerine-peel", 2.2, model=model)
        longer = milliseconds(dryer, load, Schedule.constant(45, hours=80))
        print(f"{model}: {milliseconds(dryer, load):.1f} ms for 8 h, {longer:.1f} ms for 80 h")
    for trays in (20, 200):
        many = uneven(trays)
        load = Load.uniform(many, "apple", 0.3 * trays)
        print(f"{trays} well-mixed trays: {milliseconds(many, load):.1f} ms")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "batch.toml")
        file.write_text(BATCH_FILE.format(run.resolve()))
        for command in (["simulate", "--no-report"], ["simulate"], ["plan"]):
            seconds, megabytes, _ = measured("-m", "drysim", *command, file)
            print(f"drysim {' '.join(command)}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)

    three = (
        Load.empty(dryer)
        .add("apple", 3, trays=range(1, 5))
        .add("tangerine-peel", 1, trays=range(5, 9))
        .add("mango", 1.5)
    )
    for name, load, goal in (
        ("peel", Load.uniform(dryer, "tangerine-peel", 2.2), {}),
        (
            "three products, all four decisions",
            three,
            {"max_product_temperature_c": 55, "door_openings": 2},
        ),
    ):
        started = time.perf_counter()
        plan = optimise(dryer.simulate(load, SCHEDULE), **goal)
        hours = {key: round(score.time, 2) for key, score in plan.scores.items()}
        print(
            f"plan, {name}: {time.perf_counter() - started:.1f} s, {plan.tried} batches, {hours}",
            flush=True,
        )


def searches():
    problems = {
        "placement": ([3, 4, 5, 6, 7, 8, 9], {}),
        "amounts": ([6] * 7, {"portions": 8}),
        "moves": ([6] * 7, {}),
        "temperature": ([6] * 7, {"max_product_temperature_c": 55, "air_temperature_c": (52, 68)}),
    }
    for seed, (decision, (cuts, goal)) in enumerate(problems.items(), start=10):
        dryer = uneven(7, seed)
        load = Load.empty(dryer)
        for tray, cut in enumerate(cuts, start=1):
            load = load.add("apple", 0.2, trays=[tray], thickness_mm=cut)
        batch = dryer.simulate(load, Schedule.constant(60, hours=8))
        for objective in ("time", "evenness", "energy"):
            whole, local = (
                optimise(batch, objective, decide=[decision], budget=b, **goal) for b in (None, 600)
            )
            best, found = (getattr(plan.scores["plan"], objective) for plan in (whole, local))
            print(
                (
                    f"{decision}, {objective}: {whole.tried} choices, exhaustive "
                    f"{whole.exhaustive}; local search {found / best - 1:+.3%} after {local.tried}"
                ),
                flush=True,
            )


if __name__ == "__main__":
    searches() if sys.argv[1] == "searches" else speeds(Path(sys.argv[1]))
