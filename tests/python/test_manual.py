"""The manual's C programs and its uses of the command, run as they are written."""

import gzip
import os
import re
import shutil

import numpy as np
import pytest

from problem_file_support import graph
from support import BUILD, ROOT, positive_definite, random
from test_c_programs import output_of
from test_command import command

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]

# These build, install, test or measure Reams, and have tests of their own.
TOOLS = ("make", "cmake", "cc", "pip", "python", "git", "mpirun")


def snippets(language):
    """Each with the `text` block that follows it, if one does, which is what it prints."""
    pattern = rf"^```{language}\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    found = [(page, *match) for page in PAGES for match in re.findall(pattern, page.read_text(), re.S | re.M)]
    assert found
    return [pytest.param(code, printed, id=page.name) for page, code, printed in found]


@pytest.fixture
def folder(tmp_path, rng):
    """With the files that the manual speaks of."""
    for name in ["a", "covariances"]:
        np.save(tmp_path / name, positive_definite(rng, (250, 3, 3), "float32"))
    np.save(tmp_path / "b", random(rng, (250, 3, 1), "float32"))
    np.save(tmp_path / "x", random(rng, (250, 3), "float32"))
    (tmp_path / "A.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n3 2 3\n1 1 2\n2 2 4\n3 1 1\n"
    )
    (tmp_path / "b.mtx").write_text("%%MatrixMarket matrix array real general\n3 1\n2\n4\n1\n")
    (tmp_path / "d.mtx.gz").write_bytes(gzip.compress(b"%%MatrixMarket matrix array real general\n1 1\n2\n"))
    (tmp_path / "garage.g2o").write_text(graph(3))
    return tmp_path


@pytest.mark.parametrize(("code", "printed"), snippets("c"))
def test_c(folder, code, printed):
    (folder / "program.c").write_text(code)
    flags = ["-std=c11", "-pedantic", "-Wall", "-Werror", f"-I{ROOT}/include", f"-Wl,-rpath,{BUILD}"]
    output_of("cc", *flags, "program.c", BUILD / "libreams.so.0", "-o", "program", cwd=folder)
    assert output_of(folder / "program", cwd=folder) == printed


def test_every_example_checks_every_call(tmp_path):
    """Against a copy of the header in which no status may be ignored."""
    header = (ROOT / "include/reams.h").read_text()
    strict, count = re.subn(
        r"^reams_status ", r"__attribute__((warn_unused_result)) \g<0>", header, flags=re.M
    )
    assert count > 50
    (tmp_path / "reams.h").write_text(strict)
    sources = [case.values[0] for case in snippets("c")]
    sources += [path.read_text() for path in ROOT.glob("examples/**/*.c")]
    for source in sources:
        compiler = "mpicc" if "<mpi.h>" in source else "cc"
        if shutil.which(compiler):
            (tmp_path / "program.c").write_text(source)
            flags = ["-S", "-D_GNU_SOURCE", "-Werror=unused-result", "-I.", f"-I{ROOT}/include"]
            output_of(compiler, *flags, "program.c", cwd=tmp_path)


def uses(code):
    return [line for line in code.replace("\\\n", "").splitlines() if line and line.split()[0] not in TOOLS]


@pytest.mark.parametrize(("code", "printed"), [case for case in snippets("sh") if uses(case.values[0])])
def test_shell(folder, code, printed):
    if "--device cuda" in code and command("info", "--device", "cuda").returncode:
        pytest.skip("needs a GPU or the emulator")
    for line in uses(code):
        said = output_of(
            "sh", "-ec", line, cwd=folder, env=os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
        )
        assert said and printed in said
        for promised in re.findall(r"out/\w+\.npy", line):
            assert np.isfinite(np.load(folder / promised)).all()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
