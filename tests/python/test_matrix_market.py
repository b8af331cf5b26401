"""Reading Matrix Market files."""

import errno
import gzip
import locale
import os
import shutil
import subprocess

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import reams
from sparse_support import to_scipy
from support import shared_data

BANNER = "%%MatrixMarket matrix coordinate real general\n"
SYMMETRIC = BANNER.replace("general", "symmetric")
INTEGERS = "%%MatrixMarket matrix array integer general\n"
CLEAN = BANNER + "% a comment\n2 3 3\n1 1 1.5e+00\n2 3 -2.5e-01\n1 3 4\n"
VALUES = [[1.5, 0, 4], [0, 0, -0.25]]


def densely(path, device="cpu"):
    read = reams.sparse.mmread(path, device)
    return to_scipy(read).toarray() if isinstance(read, reams.sparse.Matrix) else np.asarray(read)


def as_scipy_reads(path):
    read = scipy.io.mmread(path)
    return read.toarray() if scipy.sparse.issparse(read) else read


@pytest.fixture
def file(tmp_path):
    def holding(text):
        (tmp_path / "a.mtx").write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / "a.mtx"

    return holding


def test_published_files(device):
    paths = [path for path in shared_data("mtx").glob("*.mtx") if not path.name.startswith("invalid")]
    assert len(paths) > 20
    for path in paths:
        assert np.array_equal(densely(path, device.device), as_scipy_reads(path)), path.name


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("bad_banner", 1),
        ("bad_value", 3),
        ("indices_out_of_range_1", 5),
        ("matrix_coord_too_long", 7),
        ("truncated_lines", 2),
    ],
)
def test_published_invalid_files(name, line):
    with pytest.raises(OSError, match=f"invalid_{name}.mtx: line {line}: "):
        reams.sparse.mmread(shared_data(f"mtx/invalid_{name}.mtx"))


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("dtype", ["float64", "complex128", "int64"])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
def test_what_scipy_writes(tmp_path, rng, symmetry, dtype, is_sparse):
    a = rng.standard_normal((4, 4)) * 9
    a = (a + 1j * rng.standard_normal((4, 4)) if dtype == "complex128" else a).astype(dtype)
    a = {"general": a[:3], "symmetric": a + a.T, "skew-symmetric": a - a.T, "hermitian": a + a.conj().T}[
        symmetry
    ]
    scipy.io.mmwrite(tmp_path / "a.mtx", scipy.sparse.coo_array(a) if is_sparse else a, symmetry=symmetry)
    read = reams.sparse.mmread(tmp_path / "a.mtx")
    assert isinstance(read, reams.sparse.Matrix) == (is_sparse and dtype != "complex128")
    assert read.dtype == ("float64" if isinstance(read, reams.sparse.Matrix) else dtype)
    assert np.array_equal(densely(tmp_path / "a.mtx"), a)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace(" ", "\t"),
        "\n" + CLEAN.replace("\n", " \n\n  "),
        CLEAN.upper(),
        CLEAN.lower(),
        CLEAN.replace("e+", "D+").replace("e-", "d-"),
        CLEAN.rstrip(),
        CLEAN.replace("1 3 4", "% the last\n+1 03 +4. % and a remark"),
        CLEAN.replace("1.5e+00", "1.5" + "0" * 5000 + "1"),
        CLEAN[1:],
        CLEAN.replace("2 3 3", "2. 3.0 3e0").replace("1 3 4", "1.000e+00 0.3D1 4"),
        gzip.compress(CLEAN.encode()),
        gzip.compress(CLEAN[:60].encode()) + gzip.compress(CLEAN[60:].encode()),
    ],
    ids=range(16),
)
def test_files_as_people_save_them(file, text):
    assert densely(file(text)).tolist() == VALUES


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("dtype", ["uint32", "uint64"])
def test_unsigned_integers(tmp_path, dtype, is_sparse):
    a = np.array([[2**32 - 1, 0], [3, 4]], dtype)
    scipy.io.mmwrite(tmp_path / "a.mtx", scipy.sparse.coo_array(a) if is_sparse else a)
    assert densely(tmp_path / "a.mtx").tolist() == a.tolist()


def test_integers_written_as_reals(file):
    text = f"{INTEGERS}5 1\n3.0e+00\n-1.2E2\n7.\n0.5d1\n{2**53 + 1}.00\n"
    assert densely(file(text)).ravel().tolist() == [3, -120, 7, 5, 2**53 + 1]


def test_a_gzipped_file_that_holds_more_entries_than_bytes(file):
    assert densely(file(gzip.compress(f"{INTEGERS}300 300\n".encode() + b"1\n" * 90000))).sum() == 90000


@pytest.mark.parametrize("place", ["2 1", "1 2"])
def test_a_symmetric_file_may_list_either_triangle(file, place):
    assert densely(file(f"{SYMMETRIC}2 2 2\n1 1 3\n{place} 5\n")).tolist() == [[3, 5], [5, 0]]


def test_a_locale_with_a_decimal_comma(file, tmp_path, monkeypatch):
    if not shutil.which("localedef"):
        pytest.skip("needs localedef")
    (tmp_path / "rules").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    )
    symbols = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    (tmp_path / "charmap").write_text(f"<code_set_name> ANSI_X3.4-1968\nCHARMAP\n{symbols}END CHARMAP\n")
    words = ["localedef", "-c", "-i", "./rules", "-f", "./charmap", "./comma"]
    subprocess.run(words, cwd=tmp_path, capture_output=True)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    kept = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "comma")
        assert densely(file(CLEAN)).tolist() == VALUES
        assert locale.localeconv()["decimal_point"] == ","
    finally:
        locale.setlocale(locale.LC_NUMERIC, kept)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_pipe(pack):
    reading, writing = os.pipe()
    os.write(writing, pack(CLEAN.encode()))
    os.close(writing)
    assert densely(f"/dev/fd/{reading}").tolist() == VALUES
    os.close(reading)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        (CLEAN.replace("\n", "\r\n").replace("1 3 4", "1 3"), "line 6: the value is missing"),
        (CLEAN.replace("a comment", "a" * 2**16), "line 2: it is longer than the limit of 65536 bytes"),
        (SYMMETRIC + "2 2 2\n2 1 5\n1 2 5\n", "line 4: this entry and that of line 3 lie on opposite sides"),
        (CLEAN.encode("utf-16"), "line 1: it holds a zero byte"),
        (CLEAN.replace("real", "quaternion"), "line 1: the field must be real, double, complex, integer, "),
        (CLEAN.replace(" general", ""), "line 1: the symmetry is missing"),
        (CLEAN.replace("general", "symmetric"), "line 3: .* must be square, got 2 x 3"),
        (BANNER + "%\n", "line 2: it ends before the line of sizes"),
        (CLEAN.replace("2 3 3", "-2 3 3"), "line 3: the number of rows must be from 0"),
        (CLEAN.replace("2 3 3", "2 3 5"), "line 6: it ends after 3 of the 5 entries"),
        (CLEAN.replace("2 3 3", "2 3 2"), "line 6: more follows the 2 entries"),
        (
            CLEAN.replace("2 3 3", "2 3 99999999999999"),
            "line 3: it declares 99999999999999 entries, more than",
        ),
        (CLEAN.replace("2 3 3", "2 3 " + "9" * 30), "line 3: the number of entries must be from 0"),
        (BANNER.replace("coordinate", "array") + "9000000 9000000\n1\n", "line 2: it declares"),
        (BANNER.replace("coordinate", "array") + f"{2**40} {2**40}\n1\n", "line 2: .* more than a file can"),
        (CLEAN.replace("1 3 4", "0 3 4"), "line 6: the row must be from 1 to 2, got 0"),
        (CLEAN.replace("1 3 4", "1 4 4"), "line 6: the column must be from 1 to 3, got 4"),
        (CLEAN.replace("1 3 4", "1 2.5 4"), "line 6: the column must be a whole number"),
        (CLEAN.replace("1 3 4", "1 3"), "line 6: the value is missing"),
        (CLEAN.replace("1 3 4", "1 3 4,5"), 'line 6: the value must be a number, got "4,5"'),
        (CLEAN.replace("1 3 4", "1 3 4D"), 'line 6: the value must be a number, got "4D"'),
        (CLEAN.replace("1 3 4", "1 3 4 5"), 'line 6: unexpected "5" after the entry'),
        (CLEAN.replace("real", "integer"), "line 4: the value must be a whole number"),
        (INTEGERS + "1 1\nnan\n", "line 3: the value must be a whole number"),
        (INTEGERS + "1 1\n1e19\n", "line 3: the value must be from"),
        (INTEGERS.replace("integer", "unsigned-integer") + f"1 1\n{2**63}\n", "line 3: .* from 0 to"),
        (gzip.compress(CLEAN.encode())[:-4], "its gzip data is cut short"),
        (gzip.compress(CLEAN.encode())[:-8] + bytes(8), "its gzip data is damaged"),
        (gzip.compress(CLEAN.replace("2 3 3", "2 3 99999999").encode()), "line 3: it declares 99999999"),
    ],
    ids=range(30),
)
def test_bad_files_name_their_line(file, text, cause):
    with pytest.raises(OSError, match=cause) as caught:
        reams.sparse.mmread(file(text))
    assert caught.value.errno is None


def test_the_systems_errors_are_pythons(file, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    cases = [
        (tmp_path / "missing\udcff.mtx", FileNotFoundError, errno.ENOENT),
        (tmp_path, IsADirectoryError, errno.EISDIR),
        (file(CLEAN) / "a.mtx", NotADirectoryError, errno.ENOTDIR),
        (tmp_path / "loop", OSError, errno.ELOOP),
    ]
    file(CLEAN).chmod(0)
    if not os.access(tmp_path / "a.mtx", os.R_OK):  # root reads anything
        cases.append((tmp_path / "a.mtx", PermissionError, errno.EACCES))
    for path, kind, number in cases:
        with pytest.raises(kind) as caught:
            reams.sparse.mmread(path)
        assert (caught.value.errno, caught.value.filename) == (number, str(path))
