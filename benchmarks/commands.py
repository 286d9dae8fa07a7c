"""Each command as a whole process, on a small input and on one about ten times as large.

    python benchmarks/commands.py FOLDER [NAME ...] [--runs COARSE FINE] [--size small|large]

NAME picks the rows that start with it. All inputs are simulated, and stay in FOLDER. `--runs` names
finished runs of qhx1800; without it they are solved there, which takes minutes. Run it twice after
an install, since the first run compiles. Other scripts here time `cfd run`, `converge`, `import`
and `sweep`, `vision measure`, `train`, `evaluate`, `predict` and `watch`.
"""

import argparse
import math
import os
import random
import tempfile
from pathlib import Path

from measure import cost

SIZES = {"small": 1, "large": 10}
BATCH = """\
target_moisture_wb = 0.13
load = {{ material = "tangerine-peel", mass_kg = {mass}, initial_moisture_wb = 0.8 }}
stage = {{ hours = 8, temperature_c = 48 }}

[well_mixed]
trays = {trays}
tray_width_mm = 500
tray_depth_mm = 400
speed_m_s = 1
fresh_air_m3_h = {air}
heater_w = {heater}
wall_loss_w_k = 3
"""


def drysim(*arguments, **options):
    return cost("-m", "drysim", *arguments, **options)


def write_csv(name, header, rows):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return name


class Inputs:
    """Made with the standard library alone, so that this process stays out of the peak memory."""

    def __init__(self, scale, runs):
        self.scale, self._runs, self._noise = scale, runs, random.Random(0).gauss

    def run(self, mesh):
        if self._runs:
            return self._runs[mesh == "fine"]
        drysim("cfd", "run", "qhx1800", "--mesh", mesh, "--out", mesh)
        return mesh

    @property
    def mesh(self):
        return "coarse" if self.scale == 1 else "fine"

    def probe_log(self):
        places = [(tray, zone) for tray in range(1, 13) for zone in range(1, 7)][: 7 * self.scale]
        header = ",".join(["time_min", *(f"tray {t} zone {z} (C)" for t, z in places)])
        rows = ([m, *(round(self._noise(27, 0.3), 2) for _ in places)] for m in range(1000))
        return write_csv("probes.csv", header, rows)

    def curves(self):
        rows = []
        for product in range(self.scale):
            for temperature in (50, 60, 70):
                for replicate in (1, 2, 3):
                    rate = 0.004 * 1.04 ** (temperature - 50) * self._noise(1, 0.05)
                    for minute in range(0, 480, 40):
                        ratio = math.exp(-((rate * minute) ** 1.1)) + self._noise(0, 0.003)
                        rows.append((f"p{product}", temperature, replicate, 4, minute, ratio))
        header = "product,temperature_c,replicate,thickness_mm,time_min,MR"
        return write_csv("curves.csv", header, rows)

    def batch(self):
        n = self.scale
        text = BATCH.format(trays=6 * n, mass=1.5 * n, air=60 * n, heater=2000 * n)
        Path("batch.toml").write_text(text, encoding="utf-8")
        return "batch.toml"

    def tray_weighings(self):
        rows = (
            (minute, tray, (50 + 200 * math.exp(-minute / 170)) * self._noise(1, 0.01))
            for tray in range(1, 6 * self.scale, 2)
            for minute in range(0, 481, 60)
        )
        return write_csv("weighings.csv", "time_min,tray,mass_g", rows)

    def synth(self):
        batches = 2 * self.scale
        return "synth", "cookie", "--out", f"lab{batches}", "--batches", batches, "--interval-s", 60

    def lab(self):
        folder = self.synth()[3]
        if not Path(folder).exists():
            drysim(*self.synth())
        return folder

    def labelled(self):
        series, masks = Path(f"series{self.scale}"), Path(f"masks{self.scale}")
        photos = series / "photos" / "c1r01-1"
        if not masks.exists():
            interval = ("--interval-s", 60 // self.scale)
            drysim("synth", "cookie", "--out", series, "--batches", 1, *interval)
            drysim("vision", "measure", photos, "--masks", masks, "--grey-patch", "4,4,20,20")
        return photos, "--labels", masks


# Each row: what the small and the large input are, and the command's arguments.
COMMANDS = {
    "--help": ("", lambda i: ["--help"]),
    "doctor": ("", lambda i: ["doctor"]),
    "cfd init": ("", lambda i: ["cfd", "init", "--out", Path(tempfile.mkdtemp(dir="."), "new")]),
    "cfd check": (
        "19,440 cells; 344,080",
        lambda i: ["cfd", "check", "qhx1800", "--mesh", i.mesh],
    ),
    "cfd export, to .vtu": (
        "19,440 cells; 344,080",
        lambda i: ["cfd", "export", i.run(i.mesh), "--out", "air.vtu"],
    ),
    "cfd export, to .csv": (
        "19,440 cells; 344,080",
        lambda i: ["cfd", "export", i.run(i.mesh), "--out", "air.csv"],
    ),
    "cfd compare": (
        "7 logs of 1,000 rows; 70",
        lambda i: ["cfd", "compare", i.run("coarse"), i.probe_log(), "--out", "comparison"],
    ),
    "regions": (
        "1 tray; 12",
        lambda i: ["regions", i.run("coarse"), "--out", "regions", *["--tray", 6] * (i.scale == 1)],
    ),
    "fit": ("9 curves of one product; 90 of ten", lambda i: ["fit", i.curves()]),
    "simulate": ("6 well-mixed trays; 60", lambda i: ["simulate", i.batch()]),
    "plan": ("6 well-mixed trays; 60", lambda i: ["plan", i.batch()]),
    "calibrate": ("3 weighed trays; 30", lambda i: ["calibrate", i.batch(), i.tray_weighings()]),
    "synth": ("26 photos of cookies; 260", Inputs.synth),
    "experiment": ("The same photos, not yet measured", lambda i: ["experiment", i.lab()]),
    "vision score": ("13 photos; 121", lambda i: ["vision", "score", *i.labelled()]),
    "vision train": (
        "The same photos, 5 steps of the plain UNet",
        lambda i: [
            *("vision", "train", *i.labelled(), "--out", "unet.safetensors"),
            *("--network", "plain", "--steps", 5),
        ],
    ),
}


def timed(arguments):
    with tempfile.TemporaryDirectory() as cache:
        forgetful = {"XDG_CACHE_HOME": cache} if arguments[0] == "experiment" else {}
        found = drysim(*arguments, env=os.environ | forgetful)
    return f"{found.cpu_s:.2f} s, {found.wall_s:.2f} s, {found.megabytes:.0f} MB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--runs", nargs=2, type=lambda path: Path(path).resolve())
    parser.add_argument("--size", choices=SIZES)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(given.folder)
    print("| Command | Inputs | Small: CPU, wall, memory | Large |\n| --- | --- | --- | --- |")
    for name, (inputs, arguments) in COMMANDS.items():
        if name.lstrip("-").startswith(tuple(given.names or [""])):
            cells = [
                timed(arguments(Inputs(scale, given.runs)))
                if given.size in (None, size) and (inputs or scale == 1)
                else ""
                for size, scale in SIZES.items()
            ]
            print(f"| `{name}` | {inputs} | {' | '.join(cells)} |", flush=True)
