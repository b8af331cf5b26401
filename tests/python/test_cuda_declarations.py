"""Our declarations of NVIDIA's interfaces, held by the C compiler to the toolkit's own headers."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support import ROOT

TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"
THEIRS = ["cuda.h", "nvrtc.h", "cublas_v2.h", "cusolverDn.h", "cusparse.h"]
OURS = sorted((ROOT / "src/cuda/nvidia").glob("*.h"))
DEFINITION = re.compile(r"typedef (enum|struct) \{(.*?)\} (\w+);", re.DOTALL)
FUNCTION = re.compile(r"\b((?:cu|nvrtc)\w+)\(")


@pytest.fixture(autouse=True)
def toolkit():
    complete = all((TOOLKIT / header).exists() for header in THEIRS)
    if not complete or int(expanded(["cuda.h"], "CUDA_VERSION")) < 12000:
        pytest.skip("needs the headers of CUDA 12 or later")


def cc(headers, text, *options):
    source = "".join(f'#include "{header}"\n' for header in headers) + text
    words = ["cc", "-isystem", TOOLKIT, "-I", ROOT / "src", "-xc", "-", *options]
    done = subprocess.run(words, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def expanded(headers, text):
    return cc(headers, f"BEGIN {text}", "-E", "-P").partition("BEGIN ")[2]


@pytest.fixture(scope="module")
def declarations():
    """All that our headers say, with their macros expanded."""
    pieces = re.split(r'^# \d+ "(.*)".*\n', cc(OURS, "", "-E"), flags=re.MULTILINE)
    return "".join(text for file, text in zip(pieces[1::2], pieces[2::2], strict=True) if Path(file) in OURS)


def test_handles_and_functions_have_the_same_types(declarations):
    """C lets a typedef or a function be declared again, but only as it was."""
    assert "cusolverDnZgeqrf_bufferSize(" in declarations
    cc(THEIRS, DEFINITION.sub("", declarations), "-fsyntax-only")


def test_functions_have_the_same_symbols(declarations):
    symbols = FUNCTION.findall(declarations)
    assert "cuMemAlloc_v2" in symbols
    assert expanded(THEIRS, " ".join(symbol.removesuffix("_v2") for symbol in symbols)).split() == symbols


def test_constants_and_layouts_are_the_same(declarations, tmp_path):
    facts = ["CU_STREAM_LEGACY", "CU_STREAM_PER_THREAD"]
    for kind, body, name in DEFINITION.findall(declarations):
        facts += [f"sizeof({name})", f"_Alignof({name})"]
        if kind == "enum":
            facts += re.findall(r"(\w+) =", body)
        else:
            facts += [f"offsetof({name}, {field})" for field in re.findall(r"(\w+);", body)]
    assert {"CUDA_ERROR_NOT_READY", "offsetof(CUmemPoolProps, location)"} <= set(facts)
    lines = "".join(f'printf("{fact} is %lld\\n", (long long){fact});' for fact in facts)

    def printed(headers):
        cc([*headers, "stdio.h"], f"int main(void) {{ {lines} }}", "-o", tmp_path / "facts")
        return subprocess.check_output(tmp_path / "facts", text=True).splitlines()

    assert printed(OURS) == printed(THEIRS)
