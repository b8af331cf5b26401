"""BAL and g2o files as people save them, and with each kind of fault."""

import bz2
import gzip
import re
from pathlib import Path

import numpy as np
import pytest

from problem_file_support import bundle, costs, graph, line, optimize

CLEAN = {"bal": bundle(cameras=3, points=12), "2d": graph(2), "3d": graph(3)}
FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte order mark": lambda text: "\ufeff" + text,
    "tabs and indents": lambda text: text.replace(" ", "\t ").replace("\n", " \n  "),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "comments": lambda text: "# Gr\xf6\xdfe 1 2\n\n% 3\n" + text.replace("\n", " # 4 5\n\n"),
    "no last newline": str.rstrip,
    "lower case": lambda text: re.sub("[A-Z]", lambda letter: letter[0].lower(), text),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def result_of(data, *words, name="in"):
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    done = optimize(name, "-o", "out", "--maxiter", "2", *words)
    assert done.returncode in (0, 3), done.stderr
    return Path("out", name).read_bytes()


@pytest.mark.parametrize("kind", CLEAN)
def test_every_form_is_read_and_kept(kind):
    clean = result_of(CLEAN[kind]).decode()
    assert clean != CLEAN[kind]
    for name, form in FORMS.items():
        assert result_of(form(CLEAN[kind])).decode() == form(clean), name
    packed = result_of(gzip.compress(CLEAN[kind].encode()), name="in.gz")
    assert gzip.decompress(packed).decode() == clean
    assert costs(optimize("/dev/stdin", "--maxiter=0", input=clean)) == costs(
        optimize("out/in.gz", "--maxiter=0")
    )


def test_a_bundles_blocks_may_share_lines():
    lines = CLEAN["bal"].splitlines()
    result = result_of("\n".join(lines[:37]) + "\n" + " ".join(lines[37:]))
    assert result.split() == result_of(CLEAN["bal"]).split()


def test_vertices_may_come_last_in_any_order_with_any_ids():
    def disordered(text):
        text = re.sub(r"(?<= )([0-7])(?= )", lambda k: str((int(k[0]) - 3) * 2**60 + 1), text)
        return "".join(text.splitlines(True)[8:] + text.splitlines(True)[7::-1])

    assert result_of(disordered(CLEAN["3d"])).decode() == disordered(result_of(CLEAN["3d"]).decode())


def test_unknown_lines_are_kept_and_unknown_edges_need_consent():
    others, edge = "PARAMS_SE2OFFSET 0 0 0 0\nVERTEX_XY 9 1 2\n", "EDGE_SE2_XY 0 9 1 2 1 0 1\n"
    clean = result_of(CLEAN["2d"]).decode()
    assert result_of(others + CLEAN["2d"]).decode() == others + clean
    assert "line 1, PARAMS_SE2OFFSET" in optimize("in").stderr
    assert result_of(others + edge + CLEAN["2d"], "--unknown-edges=ignore").decode() == others + edge + clean
    done = optimize("in")
    assert done.returncode == 1 and "line 3: EDGE_SE2_XY" in done.stderr


@pytest.mark.parametrize("rank", range(7))
def test_singular_information_in_six_digits(rank):
    rng = np.random.default_rng(rank)
    roots = rng.normal(size=(200, rank, 6)) * 10.0 ** rng.integers(-4, 5, (200, 1, 6))
    information = roots.swapaxes(1, 2) @ roots
    text = "VERTEX_SE3:QUAT 0 0 0 0 0 0 0 1\nVERTEX_SE3:QUAT 1 1 2 3 0 0 0.6 0.8\n"
    for matrix in information:
        text += line("EDGE_SE3:QUAT 0 1 0 0 0 0 0 0 1", [f"{x:g}" for x in matrix[np.triu_indices(6)]])
    Path("in").write_text(text)
    error = np.array([1, 2, 3, 0, 0, -1.2])
    assert costs(optimize("in", "--maxiter=0"))[0] == pytest.approx(
        (error @ information @ error).sum() / 2, rel=1e-5
    )


TWO = "VERTEX_SE2 0 0 0 0\nVERTEX_SE2 1 1 0 0\n"
EDGE = "EDGE_SE2 0 1 1 0 0 1 0 0 1 0 1\n"
BLOCKS = "0 0 0 0 0 -5 1 0 0\n1 2 3\n"
FAULTS = [
    ("", "it is empty"),
    ("1 1\n", "line 1: the number of observations is missing"),
    ("1 1 0\n" + BLOCKS, "line 1: the number of observations must be from 1"),
    ("1 1 2000000000\n0 0 1 2\n" + BLOCKS, "line 1: it declares 8000000012 numbers, more than the 33 bytes"),
    ("1 1 1\n1 0 1 2\n" + BLOCKS, "line 2: an observation's camera must be from 0 to 0, got 1"),
    ("1 1 1\n0 -1 1 2\n" + BLOCKS, "line 2: an observation's point must be from 0 to 0"),
    ("1 1 1\n0 0 1,5 2\n" + BLOCKS, 'line 2: an observation\'s x must be a number, got "1,5"'),
    ("1 1 1\n0 0 1.5\n" + BLOCKS, "line 2: an observation's y is missing"),
    ("1 1 1\n0 0 1 2 3\n" + BLOCKS, 'line 2: unexpected "3"'),
    ("1 1 1\n0 0 1 2\n" + BLOCKS.replace("2", "nan"), "line 4: a point's coordinate must be finite"),
    ("1 2 1\n0 0 1.000 2.000\n" + BLOCKS, "it ends after 1 of the 2 points"),
    ("1 1 1\n0 0 1 2\n" + BLOCKS + "4\n", "line 5: more follows the 1 points"),
    (TWO, "it has no EDGE_SE2"),
    ("ply\nformat ascii 1.0\n", 'line 1: "ply" is not known'),
    (TWO + "EDGE2 0 1 1 0 0 1 0 1 1 0 0\n", 'line 3: "EDGE2" is not known'),
    (EDGE, "line 1: there is no VERTEX_SE2 line for vertex 0"),
    (TWO + EDGE + "FIX 2\n", "line 4: there is no VERTEX_SE2 line for vertex 2"),
    (TWO + EDGE + "VERTEX_SE2 0 1 1 1\n", "line 4: vertex 0 is already on line 1"),
    (TWO + EDGE + "VERTEX_SE2 2 1 1e999 1\n", "line 4: y must be finite"),
    (TWO + EDGE + "VERTEX_SE2 2.5 1 1 1\n", "line 4: the id must be a whole number"),
    (TWO + EDGE[:-3], "line 3: the information matrix has 5 of the 6 entries"),
    (TWO + EDGE[:-1] + " 0 0 1", 'line 3: unexpected "0" after the upper triangle'),
    (TWO + "EDGE_SE2 0 1 1 0 0 1 0 1 1 0 0", "line 3: the information matrix is not positive semidefinite"),
    (TWO + "EDGE_SE2 0 1 1 0 0 1 2 0 1 0 1", "line 3: the information matrix is not positive semidefinite"),
    (TWO + "EDGE_SE2 0 1 1 0 0 1 0 0 1 0 -1", "line 3: the information matrix is not positive semidefinite"),
    (TWO + EDGE + "1 0 1\n", "line 4: it must begin with a tag"),
    (TWO + EDGE.replace(" ", ","), "line 3: it must begin with a tag"),
    (TWO + "VERTEX_SE3:QUAT 2 0 0 0 0 0 0 1\n", "line 3: VERTEX_SE3:QUAT mixes 2D and 3D"),
    ("VERTEX_SE3:QUAT 2 0 0 0 0 0 0 0\n", "line 1: a quaternion of length 0"),
    ((TWO + EDGE).encode("utf-16"), "UTF-16"),
    (bz2.compress(TWO.encode()), "compressed by"),
    (gzip.compress((TWO + EDGE).encode(), mtime=0)[:-6], "its gzip data is cut short"),
]


@pytest.mark.parametrize(("data", "message"), FAULTS, ids=range(len(FAULTS)))
def test_a_fault_is_named(data, message):
    Path("in").write_bytes(data if isinstance(data, bytes) else data.encode())
    done = optimize("in", "-o", "out")
    assert (done.returncode, done.stdout) == (1, "") and not Path("out").exists()
    assert done.stderr.startswith("reams: in: ") and message in done.stderr


def test_a_pipe_takes_memory_only_for_what_comes():
    done = optimize("/dev/stdin", input="2000000000 2000000000 2000000000\n0 0 1 2\n")
    assert done.returncode == 1 and "it ends after 1 of the 2000000000 observations" in done.stderr
