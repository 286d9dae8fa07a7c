"""Every command that writes, against what a user may have put in its way.

Each starts in a copy of the released files, so its first run is also a rerun over those.
"""

import shutil
import signal
import warnings
from pathlib import Path

import pytest
import typer

from drysim import InputError, KeptWarning
from drysim.cli import app
from drysim.extras import missing

RELEASED = Path(__file__).parents[1] / "released"
PHOTOS = "cookie/photos/c1r01-1"
MEASURED = "examples/calibration"
MEASURE = f"vision measure {PHOTOS} --max-frames 2"
PREDICT = "predict models/moisture.safetensors peel --batch c1r01"
OUTPUTS = ("out", "report", "picture", "sheet", "plot", "crops", "masks")
NEED_ML = ("train", "evaluate", "predict", "watch", "vision train")

# A command, the output that it is given, and an input of its own that is then given in its place.
COMMANDS = [
    ("cfd init fanless-cabinet --out", "new-case", None),
    ("cfd check chamber.toml --picture", "chamber.png", None),
    ("cfd run chamber.toml --mesh coarse --force --out", "run", "."),
    ("cfd export run --out", "export.csv", "probes.csv"),
    ("cfd export run --out", "fields.vtu", None),
    ("cfd export run --out", "fields.xdmf", None),
    ("cfd import export.csv --chamber chamber.toml --out", "imported", "export.csv"),
    ("cfd compare run probes.csv --out", "comparison", "run"),
    ("cfd converge chamber.toml --out", "mesh-study", "."),
    ("cfd sweep sweep.toml --workers 1 --out", "sweep", "."),
    ("regions run --out", "regions", "run"),
    ("fit examples/simulated_weighings.csv --model newton --out", "fit", "examples"),
    ("simulate batch.toml --out", "batch", "run"),
    ("plan batch.toml --out", "plan", "fit"),
    (f"calibrate {MEASURED}/batch.toml {MEASURED}/weighings.csv --out", "calibration", MEASURED),
    ("synth peel --run run --batches 1 --pieces 2 --interval-s 7200 --out", "peel", "run"),
    (f"{MEASURE} --out", "features.csv", "cookie/pieces.csv"),
    (f"{MEASURE} --report", "features.html", None),
    (f"{MEASURE} --sheet", "sheet.png", "masks/*.png"),
    (f"{MEASURE} --plot", "plot.svg", None),
    (f"{MEASURE} --crops", "crops", PHOTOS),
    (f"{MEASURE} --masks", "masks", PHOTOS),
    (
        f"vision train {PHOTOS} --labels masks --network plain --size 64 --steps 1 --out",
        "unet.safetensors",
        "models/moisture.safetensors",
    ),
    ("train moisture peel --model prior --out", "models/moisture.safetensors", "peel/batches.csv"),
    ("evaluate colour cookie --model mean --folds 2 --workers 1 --out", "evaluation", "cookie"),
    (f"{PREDICT} --out", "predictions.csv", "peel/weighings.csv"),
    (f"{PREDICT} --report", "prediction.html", None),
    (
        "watch incoming --model models/colour.safetensors --experiment cookie --series c1r01-1 "
        "--once --out",
        "new.jsonl",
        "cookie/pieces.csv",
    ),
]
# Inputs that lie in the folder which the command would replace.
FROM_ITS_OWN_OUTPUT = [
    ("cfd run run/chamber.toml --force --out run", "run/chamber.toml"),
    ("cfd run extends-run.toml --out run", "run/chamber.toml"),
    ("cfd import export.csv --chamber imported --out imported", "imported/chamber.toml"),
    ("fit fit/tables/curves.csv --out fit", "fit/tables/curves.csv"),
    ("synth peel --run peel/run --out peel", "peel/run"),
]


@pytest.fixture
def drysim(tmp_path, monkeypatch):
    """Run a command in this process, which is quicker, and in a copy of the released files."""
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "work"))
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(command):
        if command.startswith(NEED_ML) and missing("ml"):
            pytest.skip("the extra 'ml' is not installed")
        with warnings.catch_warnings(action="ignore", category=KeptWarning):
            assert not app(command.split(), standalone_mode=False)

    return run


def files(top=Path()):
    found = [top] if top.is_file() else sorted(top.rglob("*"))
    return {file: file.read_bytes() for file in found if file.is_file() and file.name[0] != "."}


def refused(drysim, command, naming):
    before = files()
    with pytest.raises(InputError) as refusal:
        drysim(command)
    assert str(naming) in str(refusal.value)
    assert files() == before
    return str(refusal.value)


@pytest.mark.parametrize(("command", "out", "own_input"), COMMANDS, ids=[c[1] for c in COMMANDS])
def test_no_byte_of_the_users_is_lost(drysim, command, out, own_input):
    out = Path(out)
    if own_input:
        own_input = next(Path().glob(own_input)) if "*" in own_input else Path(own_input)
        assert own_input.exists()
        refused(drysim, f"{command} {own_input}", own_input.name)

    foreign = Path(f"mine{out.suffix}")
    thesis = foreign if out.suffix else foreign / "chamber.toml"
    thesis.parent.mkdir(exist_ok=True)
    thesis.write_text("time,mass\n0,12\n")
    refused(drysim, f"{command} {foreign}", foreign.name)

    # Over the release's output, which has no checksums: all of it may have been edited.
    before = files()
    drysim(f"{command} {out}")
    assert set(before.values()) <= set(files().values())

    written = [file for file in files(out) if "previous" not in file.parts]
    added = [file.parent / "notes.txt" for file in written] + [out / "raw" / "day 1" / "w.csv"]
    added = set(added) if out.is_dir() else set()
    for file in added:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    count = len(files())
    drysim(f"{command} {out}")
    assert all(file.read_text() == "mine" for file in added)
    assert out.name == "run" or len(files()) == count  # OpenFOAM names folders by iteration.

    for file in [f for f in written if f.parent in (out, out.parent)] + written[-1:]:
        content = file.read_bytes()
        file.write_bytes(content + b"# my edit")
        refused(drysim, f"{command} {out}", file.name)
        file.write_bytes(content)
    assert not list(Path().rglob(".drysim-scratch*")) + list(Path().rglob("*.partial"))


@pytest.mark.parametrize(("command", "named"), FROM_ITS_OWN_OUTPUT)
def test_an_input_is_not_replaced_although_drysim_wrote_it(drysim, command, named):
    Path("extends-run.toml").write_text('extends = "run"\nfans.main.pressure_pa = 6\n')
    assert "is an input" in refused(drysim, command, named)


def test_the_table_has_every_option_that_names_an_output():
    def options(group, words=()):
        for name, command in group.commands.items():
            if hasattr(command, "commands"):
                yield from options(command, (*words, name))
            for option in command.params:
                if option.name in OUTPUTS and not option.is_flag and not option.multiple:
                    yield " ".join((*words, name)), option.opts[0]

    found = list(options(typer.main.get_command(app)))
    assert len(found) > 20
    for name, option in found:
        assert any(c.startswith(f"{name} ") and c.endswith(option) for c, *_ in COMMANDS), name
