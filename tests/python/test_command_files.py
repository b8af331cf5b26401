"""The command on files of every accepted kind, and its care for them."""

import gzip
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from support import BUILD, assert_within

A, B = np.array([[4, 1, 0], [0, 3, -1], [2, 0, 5]]), np.array([[1.0], [2], [3]])


def command(*words, device="cpu", **options):
    words = [BUILD / "reams", *words, "--device", device]
    return subprocess.run(words, capture_output=True, text=True, **options)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", A), np.save("x.npy", B)
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array(A)), scipy.io.mmwrite("b.mtx", B)


def only_result(*words, **options):
    done = command(*words, "-o", "out", **options)
    assert (done.returncode, done.stderr) == (0, "")
    (path,) = Path("out").iterdir()
    result = np.load(path)
    path.unlink()
    return result


# ---- Matrix Market ----


@pytest.mark.parametrize("a", [A, A / 2, A * 1j, scipy.sparse.coo_array(A), scipy.sparse.coo_array(A * 1j)])
def test_any_operation_reads_matrix_market(device, a):
    scipy.io.mmwrite("a.mtx", a)
    a = a.toarray() if scipy.sparse.issparse(a) else a
    assert_within(abs(only_result("inv", "a.mtx", device=device.device) - np.linalg.inv(a)), 1e-15)
    x = only_result("solve", "a.mtx", "b.mtx", device=device.device)
    assert_within(abs(x - np.linalg.solve(a, B)), 1e-15)


def test_formats_mix_and_a_matrix_comes_in_chunks():
    total = only_result("add", "a.mtx", "a.npy", "--chunk-size", "60")
    assert total.dtype == "int64" and np.array_equal(total, 2 * A)
    assert command("lstsq", "a.npy", "b.mtx", "-o", "out").returncode == 0
    assert_within(abs(A @ np.load("out/x.npy") - B), 1e-14)


@pytest.mark.parametrize("name", ["a.mtx.gz", "A.MTX.GZ", "a.mm.gz", "a"])
def test_gzipped(name):
    Path(name).write_bytes(gzip.compress(Path("a.mtx").read_bytes()))
    Path("b.mtx.gz").write_bytes(gzip.compress(Path("b.mtx").read_bytes()))
    for operation in ["solve", "lstsq"]:
        assert_within(abs(A @ only_result(operation, name, "b.mtx.gz").ravel() - B.ravel()), 1e-14)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ("1 1 1\n1 1 x\n", "a.mtx: line 3: the value"),
        ("1 1 2\n" + f"1 1 {2**62}\n" * 2, "more than int64 holds"),
    ],
)
def test_a_bad_matrix_market_file(entries, cause):
    Path("a.mtx").write_text("%%MatrixMarket matrix coordinate integer general\n" + entries)
    done = command("inv", "a.mtx", "-o", "out")
    assert done.returncode == 1 and cause in done.stderr and not os.path.exists("out")


# ---- .npy ----


def save_as(spelling, values):
    header = f"{{'descr': '{spelling}', 'fortran_order': False, 'shape': ({len(values)},)}}\n".encode()
    data = np.array(values, spelling).tobytes()
    Path("v.npy").write_bytes(b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + data)


def test_every_spelling_of_a_type():
    letters = [order + letter for letter in "?bBhHiIlLqQefdFD" for order in ["", "<", ">"]]
    names = [name for name, kind in np.sctypeDict.items() if np.dtype(kind).char in "?bBhHiIlLqQefdFD"]
    for spelling in [*letters, *names, "<u8", ">u8", "=f8"]:
        save_as(spelling, [1, 0, 100])
        assert only_result("conjugate", "v.npy").tolist() == np.load("v.npy").tolist(), spelling


def test_uint64_must_fit():
    save_as(">u8", [2**63 - 1, 255])
    assert only_result("conjugate", "v.npy").tolist() == [2**63 - 1, 255]
    save_as("<u8", [1, 2**63])
    done = command("conjugate", "v.npy", "-o", "other")
    assert (
        done.returncode == 1 and f"{2**63}, which does not fit" in done.stderr and not os.path.exists("other")
    )


# ---- Results never replace inputs ----


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("start", [["solve", "a.npy"], ["lstsq", "a.npy"], ["lstsq", "a.mtx"]], ids=" ".join)
@pytest.mark.parametrize(
    ("side", "folder_name"),
    [
        ("x.npy", "."),
        ("x.npy", "new/.."),
        ("x.npy", "same"),
        ("x.npy", "soft"),
        ("x.npy", "hard"),
        ("soft/x.npy", "."),
        ("/dev/stdin", "."),
    ],
)
def test_an_input_is_not_replaced(start, side, folder_name):
    os.mkdir("soft"), os.mkdir("hard")
    os.symlink(".", "same"), os.symlink("../x.npy", "soft/x.npy"), os.link("x.npy", "hard/x.npy")
    before = contents()
    with open("x.npy") as given:
        done = command(*start, side, "-o", folder_name, stdin=given)
    assert done.returncode == 1 and f"would replace the input {side}" in done.stderr
    assert contents() == before


def test_a_later_result_that_is_an_input_stops_them_all():
    os.rename("a.npy", "eigenvectors.npy")
    before = contents()
    assert command("eigh", "eigenvectors.npy", "-o", ".").returncode == 1 and contents() == before


def test_an_old_result_is_replaced_unless_it_is_protected():
    assert command("solve", "a.npy", "b.mtx", "-o", ".").returncode == 0
    assert_within(abs(A @ np.load("x.npy") - B), 1e-14)
    os.chmod("x.npy", 0o444)
    if not os.access("x.npy", os.W_OK):  # root writes anything
        assert "Permission denied" in command("solve", "a.npy", "b.mtx", "-o", ".").stderr
