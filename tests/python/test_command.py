import io
import os
import resource
import subprocess

import numpy as np
import pytest

import reams
from support import BUILD, assert_same_bits, hermitian, shared_data


def command(*words, **options):
    return subprocess.run([BUILD / "reams", *map(str, words)], capture_output=True, text=True, **options)


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode() + data


def declaring(shape):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}", bytes(36))


@pytest.fixture
def matrices(tmp_path, rng):
    np.save(tmp_path / "a.npy", hermitian(rng, (500, 3, 3), "float32"))
    return tmp_path / "a.npy"


def test_eigh_from_file_to_answer(device, matrices, tmp_path):
    done = command("eigh", matrices, "-o", tmp_path / "deep/out", "--device", device.device, "--verbose")
    assert done.returncode == 0 and f"eigh on {device.device}" in done.stdout and "(500, 3, 3)" in done.stdout
    assert "cumulative ms" in done.stderr and "eigh" in done.stderr
    assert sorted(os.listdir(tmp_path / "deep/out")) == ["eigenvalues.npy", "eigenvectors.npy"]
    for name, expected in device.run(reams.eigh, np.load(matrices))._asdict().items():
        assert_same_bits(np.load(tmp_path / f"deep/out/{name}.npy"), expected)


def test_the_bunny_runs_on_our_own_kernels(device, tmp_path):
    done = command(
        "eigh", shared_data("cloud/bunny_covariances.npy"), "-o", tmp_path, "--device", device.device
    )
    assert done.stdout.splitlines()[0].split()[-1] in ("lane", "avx512", "avx2", "baseline")
    assert np.load(tmp_path / "eigenvalues.npy").shape == (35947, 3)


def test_few_values_are_printed_and_integers_become_float64(tmp_path):
    np.save(tmp_path / "a.npy", [[2, 1], [99, 2]])
    done = command("eigvalsh", tmp_path / "a.npy", "--triangle=upper", "--device", "cpu")
    assert "eigenvalues: float64 (2,)\n[1, 3]\n" in done.stdout


def test_failed_matrices_are_named_and_the_rest_kept(tmp_path):
    np.save(tmp_path / "a.npy", [np.eye(2), np.full((2, 2), np.nan)])
    done = command("eigvalsh", tmp_path / "a.npy", "-o", tmp_path, "--device", "cpu")
    assert done.returncode == 3 and "1 of 2" in done.stderr and "index 1, holds NaN" in done.stderr
    assert np.array_equal(np.load(tmp_path / "eigenvalues.npy"), [[1, 1], [np.nan, np.nan]], equal_nan=True)


def copied(tmp_path, content):
    (tmp_path / "in.npy").write_bytes(content)
    done = command("copy", tmp_path / "in.npy", "-o", tmp_path, "--device", "cpu")
    assert done.returncode == 0, done.stderr
    return np.load(tmp_path / "copy.npy")


@pytest.mark.parametrize(
    "code", ["f4", "f8", "c8", "c16", "i4", "i8", "f2", "i1", "u1", "i2", "u2", "u4", "b1"]
)
def test_npy_files_of_every_kind(tmp_path, code):
    values = np.arange(-12, 12).reshape(2, 3, 4) * (
        1 + 2j if code[0] == "c" else 1e-5 if code[0] == "f" else 1
    )
    for version, order, byte_order in [
        ((1, 0), "C", "<"),
        ((2, 0), "F", ">"),
        ((3, 0), "F", "<"),
        ((1, 0), "C", ">"),
    ]:
        array = values.astype(byte_order + code, order)
        result = copied(tmp_path, saved(array, version))
        assert np.array_equal(result, array) and np.can_cast(code, result.dtype)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 16])
def test_npy_files_of_odd_shapes(tmp_path, shape):
    assert_same_bits(copied(tmp_path, saved(np.full(shape, 2.5))), np.full(shape, 2.5))


def test_a_header_as_other_programs_write_it(tmp_path):
    header = '{ "shape":(2L , 1L) ,"fortran_order" : False,\t"descr":"<i4"}\r\n'
    assert copied(tmp_path, with_header(header, np.int32([5, 6]).tobytes())).tolist() == [[5], [6]]


def test_input_from_a_pipe():
    done = subprocess.run(
        [BUILD / "reams", "eigvalsh", "/dev/stdin", "--device", "cpu"],
        input=saved(np.eye(2)),
        capture_output=True,
    )
    assert b"[1, 1]" in done.stdout


GOOD = saved(np.eye(3, dtype="f4"))
BAD_FILES = {
    "needs 36 bytes, but only 30": GOOD[:-6],
    "truncated: its header": GOOD[:40],
    "empty": b"",
    "not a .npy file": b"1,2,3\n4,5,6\n",
    "gunzip it first": b"\x1f\x8b\x08" + bytes(60),
    "zip archive": b"PK\x03\x04" + bytes(60),
    "must be 1.0, 2.0 or 3.0, got 9.0": b"\x93NUMPY\x09\x00" + GOOD[8:],
    "header is too large": b"\x93NUMPY\x02\x00\xff\xff\xff\x7f",
    "shape is too large: (1000000000000, 3, 3)": declaring((10**12, 3, 3)),
    "bytes pass 2^63": declaring((2**40, 2**40)),
    "an extent passes 2^63": declaring((2**70,)),
    "more than 16 axes": declaring((1,) * 17),
    "expected an extent": declaring((-3, 3)),
    "lacks 'shape'": with_header("{'descr': '<f4', 'fortran_order': False}"),
    "too long": GOOD + GOOD,
    "pickled": saved(np.array([None])),
    "named fields": saved(np.zeros(2, [("x", "f4")])),
    "type '<U1'": saved(np.array(["a"])),
    "must be square in its last two axes, got shape (2, 3)": saved(np.ones((2, 3))),
    "at least 2 axes, got shape (3,)": saved(np.ones(3)),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_input_names_its_cause(tmp_path, cause):
    (tmp_path / "in.npy").write_bytes(BAD_FILES[cause])
    done = command("eigh", "in.npy", "-o", "out", "--device", "cpu", cwd=tmp_path)
    assert done.returncode == 1 and cause in done.stderr and not done.stdout
    assert os.listdir(tmp_path) == ["in.npy"]


def test_a_missing_file_or_a_folder(tmp_path):
    assert "No such file" in command("eigh", tmp_path / "none.npy").stderr
    assert "Is a directory" in command("eigh", tmp_path).stderr


def test_running_out_of_room_keeps_the_earlier_results(matrices, tmp_path):
    def room_for_the_values_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    (tmp_path / "eigenvalues.npy").write_text("earlier")
    for folder in [tmp_path, tmp_path / "new/out"]:
        done = command("eigh", matrices, "-o", folder, "--device", "cpu", preexec_fn=room_for_the_values_only)
        assert done.returncode == 1 and "eigenvectors" in done.stderr and "File too large" in done.stderr
        assert sorted(os.listdir(tmp_path)) == ["a.npy", "eigenvalues.npy"]
        assert (tmp_path / "eigenvalues.npy").read_text() == "earlier"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["frobnicate"], 'no operation "frobnicate"'),
        (["eigh"], "takes 1 input file, got 0"),
        (["eigh", "a.npy", "--fast"], "unknown option --fast"),
        (["eigh", "a.npy", "-o"], "-o needs a value"),
        (["eigh", "a.npy", "--threads", "0"], "--threads must be"),
        (["eigh", "a.npy", "--chunk-size", "4Q"], "--chunk-size must be"),
        (["info", "-o", "out"], "unknown option -o"),
        (["warm", "a.npy"], 'no operation "a.npy"'),
        (["warm", "eigh", "3x"], "such as 1000x3x3"),
        (["warm", "solve", "3x3"], "takes 2 shapes, got 1"),
        (["warm", "--dtypes", "float"], "--dtypes must be"),
        (["warm", "--orders", "3,-4"], "--orders must be"),
        (["eigh", "a.npy", "--device", "tpu"], 'got "tpu"'),
        (["eigh", "a.npy", "--triangle", "left"], "one of lower, upper"),
        (["info", "--device", "gpu"], 'got "gpu"'),
        (["det", "a.npy", "-o", "--verbose"], "-o needs a value"),
        (["cast", "a.npy", "--dtype", "f4"], "one of float32"),
        (["cast", "a.npy"], "it needs dtype"),
        (["sum", "a.npy", "--axes", "0-1"], "with commas between"),
        (["einsum", "a.npy"], "it needs subscripts"),
        (["matrix_function", "a.npy"], "it needs f"),
        (["matrix_function", "a.npy", "--f", "power"], "given for a power"),
        (["matrix_function", "a.npy", "--f", "sqrt", "--p", "3"], "p is only for a power"),
    ],
)
def test_bad_usage(matrices, words, cause):
    done = command(*words, cwd=matrices.parent)
    assert done.returncode == 2 and cause in done.stderr


def test_a_provider_of_another_device(matrices):
    done = command("eigh", matrices, "--device", "cpu", "--provider", "cusolver")
    assert done.returncode == 1 and 'no provider "cusolver"' in done.stderr


def test_narrow_integers_wide_pivots_and_singular_factors(tmp_path):
    def printed(*words):
        done = command(*words, "--device", "cpu", cwd=tmp_path)
        return done.stdout + done.stderr

    for name, array in {"i1": np.eye(2, dtype="i1"), "f4": np.eye(2, dtype="f4"), "i8": [1, 1]}.items():
        np.save(tmp_path / name, array)
    np.save(tmp_path / "ones", np.ones((2, 2)))
    assert "sum: float32" in printed("add", "i1.npy", "f4.npy")
    assert "sum: int32" in printed("add", "i1.npy", "i1.npy")
    assert "x: float64" in printed("solve", "i1.npy", "f4.npy")
    assert "[[0, 1],\n [1, 0]]" in printed("lu_solve", "f4.npy", "i8.npy", "f4.npy")
    assert "keep their factors" in printed("lu_factor", "ones.npy")
    assert "keep their factors" in printed("ldl_factor", "ones.npy")


def test_an_absent_provider_is_a_clear_error(gpu, matrices):
    without = os.environ | {"REAMS_MAGMA": "/no/libmagma.so"}
    done = command("inv", matrices, "--device", "cuda", "--provider", "magma", env=without)
    assert done.returncode == 1 and "MAGMA is missing: /no/libmagma.so" in done.stderr
    assert "magma      unavailable" in command("info", env=without).stdout
    assert command("inv", matrices, "--device", "cuda", env=without).returncode == 0


def test_operations_of_several_inputs_and_types(tmp_path):
    np.save(tmp_path / "a.npy", np.float32([[0, 2], [4, 0]]))
    np.save(tmp_path / "b.npy", [2, 8])
    options = {"cwd": tmp_path}
    assert (
        "x: float64 (2,)\n[2, 1]" in command("solve", "a.npy", "b.npy", "--device", "cpu", **options).stdout
    )
    assert command("lu_factor", "a.npy", "-o", ".", "--device", "cpu", **options).returncode == 0
    assert (
        "[2, 1]" in command("lu_solve", "lu.npy", "pivots.npy", "b.npy", "--device", "cpu", **options).stdout
    )
    assert (
        "\n68\n"
        in command("einsum", "b.npy", "b.npy", "--subscripts", "i,i", "--device", "cpu", **options).stdout
    )


def test_help_and_info():
    assert "eigvalsh" in command("--help").stdout and "--triangle" in command("eigh", "--help").stdout
    assert "c's factor; by default 1\n" in command("addmm", "--help").stdout
    assert "A.mtx --help" in command("lstsq", "--help").stdout
    assert "the operation comes before its options" in command("--device", "cpu", "info").stderr
    assert "lapack" in command("info").stdout


def test_without_a_gpu_auto_is_the_cpu_and_cuda_an_error(matrices):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "", "LD_LIBRARY_PATH": ""}
    assert "eigh on cpu" in command("eigh", matrices, env=hidden).stdout
    done = command("eigh", matrices, "--device", "cuda", env=hidden)
    assert done.returncode == 1 and "NVIDIA driver" in done.stderr


def test_warming_leaves_nothing_to_compile(gpu, matrices, tmp_path):
    options = {"env": os.environ | {"REAMS_CACHE_DIR": str(tmp_path / "cache")}}
    warmed = command("warm", "det", "--dtypes", "float32", "--orders", 3, "--device", "cuda", **options)
    assert warmed.returncode == 0 and str(tmp_path / "cache") in warmed.stdout
    kept = sorted(os.listdir(tmp_path / "cache"))
    for words in [["det", matrices], ["warm", "det", "500x3x3", "--dtypes", "float32"]]:
        done = command(*words, "--device", "cuda", "-v", **options)
        assert done.returncode == 0 and "load cached" in done.stderr and "compile " not in done.stderr
    assert sorted(os.listdir(tmp_path / "cache")) == kept


def test_warming_what_cannot_be_warmed(gpu, matrices):
    assert "no kernels to compile" in command("warm", "--device", "cpu").stdout
    done = command("warm", "det", "2x3", "--device", "cuda")
    assert done.returncode == 1 and done.stderr.count("must be square") == 1
    done = command("warm", "--device", "cuda", env=os.environ | {"REAMS_CACHE_DIR": str(matrices)})
    assert done.returncode == 1 and "cannot keep kernels" in done.stderr
