import subprocess
import sys
from pathlib import Path

import pytest

from drysim.extras import missing

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_example_runs_and_prints(script, tmp_path):
    if "from drysim import ml" in script.read_text(encoding="utf-8") and missing("ml"):
        pytest.skip("the extra 'ml' is not installed")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip()
