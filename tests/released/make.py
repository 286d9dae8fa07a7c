"""Make the files in this folder. It must be run with commit 4583286, the first release:

    PYTHONPATH=CHECKOUT_OF_4583286 python make.py EMPTY_FOLDER

All is simulated. To stay small, reports are cut to a line, figures are emptied, and most photos
give way to their features. Two summaries hold an absolute path, which becomes `/released`.
"""

import json
import os
import runpy
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from uses import MODELS, USES, WATCH

import drysim
from drysim import synth, vision

RELEASE = Path(drysim.__file__).parents[1]
BATCH = """format_version = 1
run = "run"
target_moisture_wb = 0.2
load = { material = "fit/material.toml", mass_kg = 0.5 }
stage = { hours = 3, temperature_c = 55 }
move = { at_h = 1, swap = [[1, 2]] }
scenarios.stronger.chamber.fans.main.pressure_pa = 8
plan.decide = ["moves"]
"""
SWEEP = 'chamber = "chamber.toml"\nvary = { "fans.*.pressure_pa" = [5, 8] }\n'
PROBES = "probe,x_mm,y_mm,z_mm,temperature_c\nA,0,120,0,50.5\nB,-100,210,50,51.2\n"
MEASURED = "examples/calibration"


def cli(command):
    subprocess.run([sys.executable, "-m", "drysim", *command.split()], check=True)


os.chdir(sys.argv[1])
shutil.copytree(RELEASE / "examples", "examples")
chamber = 'name = "small"\n' + runpy.run_path(RELEASE / "tests" / "conftest.py")["SMALL_DRYER"]
written = {"chamber.toml": chamber, "batch.toml": BATCH, "sweep.toml": SWEEP, "probes.csv": PROBES}
for name, text in written.items():
    Path(name).write_text(text)

cli("cfd run chamber.toml --mesh coarse --out run")
cli("cfd export run --out export.csv")
cli("cfd import export.csv --chamber chamber.toml --out imported")
cli("cfd compare run probes.csv --out comparison")
cli("cfd sweep sweep.toml --workers 1 --out sweep")
cli("regions run --count 3 --out regions")
cli("fit examples/simulated_weighings.csv --model page --model newton --out fit")
cli("simulate batch.toml --solve-flow --out batch")
cli("plan batch.toml --out plan")
cli(
    f"calibrate {MEASURED}/batch.toml {MEASURED}/log.csv {MEASURED}/weighings.csv --out calibration"
)

synth.write_lab("peel", "peel", "run", conditions=[1, 4, 5], batches=6, pieces=6, interval_s=3600)
synth.write_lab("cookie", "cookie", batches=8, interval_s=60)
Path("models").mkdir()
for name, (task, lab, spec) in MODELS.items():
    cli(f"train {task} {lab} --model {spec} --inner-folds 2 --out models/{name}.safetensors")

patch = vision.Box(*drysim.ml.read_experiment("cookie").photos.grey_patch)
for series in sorted(Path().glob("*/photos/*")):
    if series != Path("cookie/photos/c1r01-1"):
        table = series.parents[1] / "features" / f"{series.name}.csv"
        vision.measure(series, grey_patch=patch).save(table)
        shutil.rmtree(series)
Path("peel/photos").rmdir()

cli("evaluate colour cookie --model prior --model mean --folds 2 --workers 1 --out evaluation")
cli("predict models/moisture.safetensors peel --batch c1r01 --until-min 120 --out predictions.csv")
cli(
    "vision measure cookie/photos/c1r01-1 --out features.csv --masks masks --mm-per-px 1.2 "
    f"--grey-patch {','.join(map(str, patch))}"
)
Path("incoming").mkdir()
for photo in sorted(Path("cookie/photos/c1r01-1").iterdir())[:4]:
    shutil.copy(photo, "incoming")
cli(WATCH)

# The smallest UNet takes 44 MB, so only the header is kept: its layers, their shapes and the JSON.
for network in "plain", "vgg16-untrained":
    photos = vision.read_labelled("cookie/photos/c1r01-1", "masks")[:2]
    unet = vision.train(photos, "unet.safetensors", variant=network, size=64, steps=1).path
    content = unet.read_bytes()
    Path(f"models/unet-{network}.header").write_bytes(
        content[8 : 8 + int.from_bytes(content[:8], "little")]
    )
    unet.unlink()

for report in Path().rglob("*.html"):
    report.write_text("<p>Cut, to keep the repository small.</p>\n")
for figure in Path().rglob("*"):
    if figure.suffix in (".png", ".svg") and figure.parts[0] != "masks":
        figure.write_bytes(b"")
for entry in Path("run/openfoam").iterdir():
    if entry.name not in ("case.foam", "system"):
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
for summary in Path("imported/summary.json"), Path("comparison/summary.json"):
    summary.write_text(summary.read_text().replace(str(Path.cwd()), "/released"))

with TemporaryDirectory() as scratch, chdir(shutil.copytree(".", scratch, dirs_exist_ok=True)):
    expected = {name: use() for name, use in USES.items()}
Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")
