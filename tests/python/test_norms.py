import decimal

import numpy as np
import pytest

import reams
from reams import linalg
from support import FLOATING, assert_same_bits, assert_within, exact, is_emulated, oddly_strided, random

POWERS = [2, 1, 0, np.inf, -np.inf, 3, -1, 0.25]
MATRIX_NORMS = ["fro", "nuc", 2, -2, 1, -1, np.inf, -np.inf]


def skip_if_costly(device, dtype):
    if device.device != "cpu" and is_emulated() and dtype != "float32":
        pytest.skip("each type costs compiles on the emulator")


def assert_close(got, expected, dtype, ulps=16):
    assert got.dtype == np.finfo(dtype).dtype and got.shape == np.shape(expected)
    finite = np.isfinite(expected)
    assert np.array_equal(got[~finite], np.asarray(expected)[~finite], equal_nan=True)
    limit = ulps * np.finfo(dtype).eps * np.asarray(expected)[finite] + 2 * np.finfo(dtype).smallest_subnormal
    assert_within(np.abs(got[finite] - np.asarray(expected)[finite]), limit)


@pytest.mark.parametrize("dtype", FLOATING)
def test_vector_norms_over_any_axes_and_strides(device, rng, dtype):
    skip_if_costly(device, dtype)
    for p in POWERS:
        for shape, axis in [
            ((70, 3), 1),
            ((2, 700), 1),
            ((37, 70), 0),
            ((4, 1, 5), 1),
            ((3, 4, 5), (0, 2)),
            ((5, 6), None),
            ((3, 2), ()),
            ((), None),
        ]:
            x = oddly_strided(rng, shape, dtype) if shape else random(rng, shape, dtype)
            x = x * (rng.random(shape) < 0.5) if p == 0 else x
            keepdims = bool(rng.integers(2))
            got = device.run(linalg.vector_norm, np.asarray(x), axis=axis, ord=p, keepdims=keepdims)
            assert_close(got, np.linalg.vector_norm(exact(x), axis=axis, ord=p, keepdims=keepdims), dtype, 32)


def in_decimal(x, p):
    with decimal.localcontext(prec=40):
        p = decimal.Decimal(p)
        moduli = [
            (decimal.Decimal(float(z.real)) ** 2 + decimal.Decimal(float(z.imag)) ** 2).sqrt() for z in x
        ]
        return float(sum(size**p for size in moduli) ** (1 / p))


@pytest.mark.parametrize("dtype", FLOATING)
def test_nothing_overflows_or_underflows_before_the_result_does(device, rng, dtype):
    skip_if_costly(device, dtype)
    limits = np.finfo(dtype)
    scales = np.array(
        [
            limits.smallest_subnormal * 1024,
            limits.tiny,
            limits.tiny**0.6,
            1,
            limits.max**0.6,
            limits.max / 4096,
        ]
    )
    turn = 3 + 4j if np.dtype(dtype).kind == "c" else 5  # the modulus of a subnormal number is then exact
    for length in [3, 20]:
        sizes = np.vstack([*np.repeat(scales[:, None], length, 1), rng.choice(scales, length)])
        x = (rng.uniform(-1, 1, sizes.shape) * sizes).astype(dtype) * turn
        for p in [2, 1, 3, 50, 0.5, -2]:
            assert_close(
                device.run(linalg.vector_norm, x, axis=1, ord=p),
                np.array([in_decimal(row, p) for row in x]),
                dtype,
            )
    wide = np.array([limits.tiny, limits.max / 2**40], dtype)  # their ratio underflows, and yet both count
    assert_close(
        device.run(linalg.vector_norm, wide, ord=1 / 64), np.array(in_decimal(wide, 1 / 64)), dtype, 256
    )
    assert device.run(linalg.norm, np.array([3, 4], dtype) * limits.tiny) == 5 * limits.tiny
    assert device.run(linalg.norm, np.full(4, limits.max, dtype)) == np.inf


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_zeros_infinities_nan_and_nothing(device, dtype):
    skip_if_costly(device, dtype)
    x = np.ones((5, 300), dtype)
    x[0], x[1, 299], x[2, 17], x[3, 0], x[3, 280], x[4] = 0, np.inf, 0, np.nan, np.inf, -np.inf
    for p in POWERS:
        with np.errstate(all="ignore"):
            expected = np.linalg.vector_norm(np.abs(exact(x)), axis=1, ord=p)
        assert_close(device.run(linalg.vector_norm, x, axis=1, ord=p), expected, dtype, 32)
        assert (
            device.run(linalg.vector_norm, x[:2, :0], axis=1, ord=p).tolist() == [np.inf if p < 0 else 0] * 2
        )


def test_complex_moduli_and_sixteen_axes(device):
    x = np.full((2,) + (1,) * 14 + (2,), 3e30 + 4e30j, "complex64")
    assert_close(device.run(linalg.vector_norm, x), np.array(1e31), "float32")
    assert_close(device.run(linalg.vector_norm, x, axis=()), np.full(x.shape, 5e30), "float32")


@pytest.mark.parametrize("dtype", FLOATING)
def test_matrix_norms(device, rng, dtype):
    skip_if_costly(device, dtype)
    huge = 2.0 ** (np.finfo(dtype).maxexp - 12)
    for shape in (
        [(5, 3, 3)] if is_emulated() and device.device != "cpu" else [(5, 3, 3), (2, 20, 7), (1, 4), (4, 1)]
    ):
        a = random(rng, shape, dtype) + 4 * np.eye(*shape[-2:], dtype=dtype)
        for p in MATRIX_NORMS:
            expected = np.linalg.matrix_norm(exact(a), ord=p, keepdims=True)
            for scale in [1, huge, 1 / huge]:
                assert_close(
                    device.run(linalg.matrix_norm, a * scale, ord=p, keepdims=True),
                    expected * scale,
                    dtype,
                    80,
                )


def test_a_bad_or_empty_matrix_spoils_no_other(device):
    a = np.stack([np.eye(3, dtype="f4")] * 2)
    a[1, 2, 1] = np.nan
    for p in MATRIX_NORMS:
        assert_close(
            device.run(linalg.matrix_norm, a, ord=p),
            np.linalg.matrix_norm(a[0], ord=p) * np.array([1, np.nan]),
            "f4",
        )
        assert device.run(linalg.matrix_norm, a[:, :0], ord=p).tolist() == [0, 0]


@pytest.mark.parametrize("length", [4, 5, 65, 1024, 1025, 8192, 8193, 50_000, 65_537])
def test_lines_of_every_length_along_memory_and_across(device, rng, length):
    """On a GPU a line has a group of threads, or a block, or several blocks."""
    for shape, axis in [((3, length), 1), ((min(length, 1025), 37), 0)]:
        x = random(rng, shape, "float32") * np.float32(1e30)
        for p in (2, -np.inf, 1, 0, -3) if length == 50_000 else (2, -np.inf):
            got = device.run(linalg.vector_norm, x, axis=axis, ord=p)
            assert_close(got, np.linalg.vector_norm(exact(x), axis=axis, ord=p), "float32")


@pytest.mark.parametrize("shape", [(7, 543, 3), (5, 1100, 6), (3, 9001, 7)], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_few_long_lines_across_memory(device, rng, shape, dtype):
    x = random(rng, shape, dtype)
    x[0, :17, 0] *= np.float32(1e30)
    x[1, -1, 1] = np.nan
    for p in 2, -np.inf:
        got = device.run(linalg.vector_norm, x, axis=1, ord=p)
        assert_close(got, np.linalg.vector_norm(exact(x), axis=1, ord=p), dtype)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((35, 132_000), "float32"), ((70, 66_000), "complex64")], ids=str
)
def test_many_short_lines_across_memory(device, rng, shape, dtype):
    """On a GPU, a thread or two take each in rounds, of which the last is short."""
    x = random(rng, shape, dtype)
    x[:17, 0] *= np.float32(1e30)
    x[-1, 1] = np.nan
    for p in 2, -3:
        got = device.run(linalg.vector_norm, x, axis=0, ord=p)
        assert_close(got, np.linalg.vector_norm(exact(x), axis=0, ord=p), dtype)
    assert np.array_equal(device.run(reams.fuse(lambda a: a.max(0)), x.real), x.real.max(0), equal_nan=True)


def test_parts_of_a_line_at_different_scales(device, rng):
    x = random(rng, (4, 30_000), "float32")
    x[0, :5000] *= np.float32(1e30)
    x[1] *= np.float32(1e-30)
    x[2, -1], x[3, 20_000] = np.inf, np.nan
    got = device.run(linalg.vector_norm, x, axis=1)
    assert_close(got, np.linalg.vector_norm(exact(x), axis=1), "float32")
    assert_same_bits(device.run(linalg.vector_norm, x, axis=1), got)


# On a GPU: several matrices to a block; one; strips of columns; parts of those; and snug tiles.
BY_LINES = [(300, 3, 2), (9, 20, 7), (1030, 33, 17), (2, 5, 2100), (2, 300, 70), (9000, 3), (1, 1)]
BY_LINES += [(3900, 33, 17), (32, 260, 260)]


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("shape", BY_LINES, ids=str)
def test_sums_of_columns_and_rows(device, rng, shape, dtype):
    a = random(rng, shape, dtype)
    if a.ndim == 3:
        a[0, -1, -1] = np.nan
    for p, x in [(1, a), (-np.inf, a), (-1, a[..., ::-1, :])]:
        got = device.run(linalg.matrix_norm, x, ord=p)
        assert_close(got, np.linalg.matrix_norm(exact(x), ord=p), dtype, 32)
        assert_same_bits(device.run(linalg.matrix_norm, x, ord=p), got)
