import re
import subprocess
import sys
from pathlib import Path

import pytest

from manual import ROOT, pages
from outside import shell


def test_the_manuals_cxx_compiles():
    shell(sys.executable, ROOT / "scripts/manual.py")


def test_a_mistake_in_a_page_is_found_by_its_line():
    Path("page.md").write_text("Text.\n\n<!-- given: int n -->\n```cpp\nn += 1;\ngraph.no_such_call(n);\n```\n")
    done = subprocess.run([sys.executable, ROOT / "scripts/manual.py", "page.md"], capture_output=True, text=True)
    assert done.returncode != 0
    assert re.findall(r"page\.md:(\d+):\d+: error", done.stderr) == ["6"]


@pytest.mark.parametrize("page", pages(), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = pages()[0].read_text()
    assert [page.name for page in pages()[1:] if f"(docs/{page.name})" not in readme] == []
