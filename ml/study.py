"""What the studies share: the simulated labs, and a place for each result."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from drysim import ml
from drysim.io.output import write_json
from tests.support.measured_experiments import write_avocados

ROOT = Path(__file__).parents[1]
LABS = Path(os.environ.get("DRYSIM_LABS", ROOT / "labs"))
DATA = Path(os.environ.get("DRYSIM_DATA", ROOT.parent / "shared" / "data"))
RESULTS = Path(__file__).parent / "results"
_VARIANTS = {"": [], "dev": ["--seed", "100"], "fresh": ["--fresh", "1", "--batches", "30"]}


def lab_folder(name: str) -> Path:
    """`peel`, `apple` or `cookie`, written on first use. `dev-peel` is another lab, for making
    choices on; `fresh-peel` has 30 new batches from the dryer of `peel`."""
    variant, _, kind = name.rpartition("-")
    if not (LABS / name).exists():
        command = ["synth", kind, "--out", str(LABS / name), *_VARIANTS[variant]]
        subprocess.run([sys.executable, "-m", "drysim", *command], check=True)
    return LABS / name


def lab(name: str) -> ml.Experiment:
    return ml.read_experiment(lab_folder(name))


def avocados() -> ml.Experiment:
    """Written under `LABS` on first use."""
    if not (LABS / "avocados").exists():
        write_avocados(DATA / "images" / "avocado-ripening", LABS / "avocados")
    return ml.read_experiment(LABS / "avocados")


def run_parts(study: str, parts: Mapping[str, Callable[[], object]]) -> None:
    """Run the parts named on the command line, or all, and keep each in results/STUDY.json."""
    path = RESULTS / f"{study}.json"
    for name in sys.argv[1:] or parts:
        found = _rounded(parts[name]())
        results = (json.loads(path.read_bytes()) if path.exists() else {}) | {name: found}
        write_json(path, {key: results[key] for key in parts if key in results})
        print(name, json.dumps(found, indent=1), flush=True)


def _rounded(value: object) -> object:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return [_rounded(each) for each in value]
    return float(f"{value:.4g}") if isinstance(value, float) else value
