import re
import sys
import tomllib
from pathlib import Path

import pytest

from drysim import DrysimError, extras

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))


@pytest.mark.parametrize("extra", extras.EXTRAS)
def test_the_command_names_the_libraries_of_the_extra(extra, monkeypatch):
    for module in extras.EXTRAS[extra]:
        monkeypatch.setitem(sys.modules, module, None)
    declared = PROJECT["project"]["optional-dependencies"][extra]
    assert set(extras.missing(extra)) == {re.split("[<>=]", each)[0] for each in declared}
    with pytest.raises(DrysimError, match=f"This needs the extra '{extra}'.* -m pip install "):
        extras.require_extra(extra, "This")
