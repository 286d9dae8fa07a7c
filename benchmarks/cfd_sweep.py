"""A 16-design coarse sweep: one design after another, on two local workers, and on a scheduler of
its own that loses a worker midway.

    python -m benchmarks.cfd_sweep [speed] [kill] [--keep DIR]

Run `speed` on an otherwise idle machine.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import drysim
from tests.support.dask_workers import kill_while_solving, lives_on, own_cluster

FILE = Path(__file__).parents[1] / "examples" / "sweeps" / "even-airflow.toml"


def timed(folder, workers):
    """The whole command's seconds, after printing how much else the machine computed meanwhile."""
    command = [sys.executable, "-m", "drysim", "cfd", "sweep", FILE, "--out", folder]
    machine, own, started = psutil.cpu_times(), _children_cpu(), time.perf_counter()
    subprocess.run([*command, "--workers", str(workers)], check=True, capture_output=True)
    seconds, now, own = time.perf_counter() - started, psutil.cpu_times(), _children_cpu() - own
    others = now.user + now.system - machine.user - machine.system - own
    solved = drysim.cfd.Sweep(folder).summary["solved"]
    print(f"{workers} worker(s), {solved} solved: {seconds:.1f} s", end=" ")
    print(f"({own:.0f} s of CPU; other programs used {max(others, 0):.0f} s)", flush=True)
    return seconds


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def with_a_killed_worker(folder):
    with own_cluster(folder / "cluster") as (address, workers):

        def midway(step):
            if step.total and step.done == step.total // 2:
                solver = kill_while_solving(*workers)
                print(f"Killed a worker after {step.detail}. Its OpenFOAM lives on:", end=" ")
                print(lives_on(solver), flush=True)

        return drysim.cfd.sweep(FILE, folder / "killed", scheduler=address, progress=midway)


def compare(first, second):
    figures = [*first.summary["figures"], "tray_speed"]
    largest = abs(second.data[figures] / first.data[figures] - 1).to_dataarray().max().item()
    ranks = first.data["rank"].equals(second.data["rank"])
    print(f"{second.summary['counts']}; same ranks: {ranks}; figures differ by {largest:.1g}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "kill"])
    parser.add_argument("--keep", type=Path, help="a new folder for the sweeps")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).absolute()
        if "speed" in arguments.parts:
            one, two = timed(folder / "one", 1), timed(folder / "two", 2)
            print(f"Two workers are {one / two:.2f} times faster.", end=" ")
            compare(drysim.cfd.Sweep(folder / "one"), drysim.cfd.Sweep(folder / "two"))
            timed(folder / "two", 2)
        if "kill" in arguments.parts:
            plain = drysim.cfd.sweep(FILE, folder / "one", workers=1)
            compare(plain, with_a_killed_worker(folder))


if __name__ == "__main__":
    main()
