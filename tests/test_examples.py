import subprocess
import sys
from pathlib import Path

import pytest

from drysim.extras import missing

CURRENT = Path(__file__).parents[1] / "examples"
RELEASED = Path(__file__).with_name("released") / "examples"


def is_unchanged(file):
    twin = CURRENT / file.relative_to(RELEASED)
    return twin.is_file() and twin.read_bytes() == file.read_bytes()


# A released example runs too, unless it and the data beside it are still the current ones.
SAME_DATA = all(map(is_unchanged, [*RELEASED.rglob("*.toml"), *RELEASED.rglob("*.csv")]))
EXAMPLES = {script.stem: script for script in sorted(CURRENT.glob("*.py"))} | {
    f"released-{script.stem}": script
    for script in sorted(RELEASED.glob("*.py"))
    if not (SAME_DATA and is_unchanged(script))
}


@pytest.mark.parametrize("script", EXAMPLES.values(), ids=EXAMPLES)
def test_example_runs_and_prints(script, tmp_path):
    if "from drysim import ml" in script.read_text(encoding="utf-8") and missing("ml"):
        pytest.skip("the extra 'ml' is not installed")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip()
