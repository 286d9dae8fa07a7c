import re
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("[mv]*/README.md")]
_, *SECTIONS = re.split(r"^## `(.+)`$", (ROOT / "docs" / "api.md").read_text("utf-8"), flags=re.M)


@pytest.mark.parametrize(
    ("name", "text"), [*zip(SECTIONS[::2], SECTIONS[1::2], strict=True)], ids=SECTIONS[::2]
)
def test_the_reference_has_every_public_name_and_no_other(name, text):
    package = import_module(name)
    public = set(getattr(package, "__all__", None) or dir(package))
    assert public <= set(re.findall(r"`(\w+)", text))
    first_cells = re.findall(r"^\| (`.*?) \|", text, re.M)
    assert set(re.findall(r"(?:^|, )`(\w+)", ", ".join(first_cells))) <= public


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
