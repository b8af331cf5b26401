"""docs/operations.md says what the tables of operations and of routes say."""

import runpy

import pytest

import reams
from support import BUILD, ROOT


def test_the_page_is_what_the_code_gives():
    try:
        reams.set_provider("avx2", "cpu")
    except RuntimeError:
        pytest.skip("the page describes a CPU with AVX2")
    reams.set_provider(None, "cpu")
    script = runpy.run_path(str(ROOT / "scripts/operations_page.py"))
    assert script["PAGE"].read_text() == script["page"](BUILD), "run scripts/operations_page.py"
