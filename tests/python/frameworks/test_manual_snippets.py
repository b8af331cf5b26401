"""Runs every Python snippet of the manual. Those of one page share their names, as a reader's would."""

import importlib.util
import re

import pytest

from support import ROOT

PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()
]


def run_snippets(page, wanted):
    text, names = page.read_text(), {}
    for snippet in re.finditer(r"^```python\n(.*?)^```", text, re.M | re.S):
        for package in re.findall(r"\b(torch|cupy|jax|dask)\b", re.sub("#.*", "", snippet[1])):
            if not importlib.util.find_spec(package):
                pytest.skip(f"the rest of the page needs {package}")
        if wanted(snippet[1]):
            lines_before = "\n" * text.count("\n", 0, snippet.start(1))
            exec(compile(lines_before + snippet[1], page, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets(page, device, tmp_path, monkeypatch):
    """Those that name the GPU run only where there is one."""
    monkeypatch.chdir(tmp_path)
    run_snippets(page, lambda code: device.device == "cuda" or "cuda" not in re.sub("#.*", "", code))
