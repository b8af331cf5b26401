"""The functions of each element that graphs have, against NumPy."""

import numpy as np
import pytest

import reams
from graph_support import by_name
from support import (
    ALL_TYPES,
    FLOATING,
    Target,
    assert_same_bits,
    assert_within,
    guarded_result,
    is_emulated,
    oddly_strided,
)

ELEMENTARY = ["sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "asin", "acos", "atan"]
ELEMENTARY += ["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"]
EXACT_OF_ONE = ["negative", "real", "imag", "logical_not", "isnan", "isinf", "isfinite"]
EXACT_OF_TWO = ["minimum", "maximum", "equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
EXACT_OF_TWO += ["logical_and", "logical_or", "logical_xor"]
REAL, COMPLEX = FLOATING[:2], FLOATING[2:]
ULPS = 4

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def skip_if_costly(device, name, dtype):
    is_sample = dtype == "float32" or name in ("asin", "power", "abs", "less", "complex")
    if device.device != "cpu" and is_emulated() and not is_sample:
        pytest.skip("each type costs compiles on the emulator")


def from_parts(re, im, dtype):
    z = np.empty(np.broadcast(re, im).shape, dtype)
    z.real, z.imag = re, im
    return z


def special_values(dtype):
    if np.dtype(dtype).kind == "i":
        return np.array([np.iinfo(dtype).min, -3, -1, 0, 1, 2, 31, np.iinfo(dtype).max], dtype)
    info = np.finfo(dtype)
    edge = np.log(info.max) + 0.3  # exp overflows, but not cosh, nor exp times a cosine
    sizes = np.array(
        [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 3, edge, info.max, np.inf], info.dtype
    )
    values = np.array([*sizes, *-sizes, np.nan], info.dtype)
    return from_parts(values[:, None], values, dtype).ravel() if "complex" in dtype else values


def at_every_scale(rng, count, dtype):
    """Over the whole range, of middling size, and on either side of 1."""
    info = np.finfo(dtype)

    def reals():
        wide = 2.0 ** rng.uniform(info.minexp - info.nmant, info.maxexp - 0.01, count)
        near_one = 1 + rng.uniform(-1, 1, count) * 2.0 ** rng.uniform(-info.nmant, 0, count)
        sizes = np.concatenate([wide, 2.0 ** rng.uniform(-10, 10, count), near_one])
        return rng.permutation(sizes * rng.choice([-1, 1], sizes.size)).astype(info.dtype)

    return from_parts(reals(), reals(), dtype) if "complex" in dtype else reals()


def extended(a):
    return a.astype(np.result_type(a, np.longdouble))


def parts(z):
    return np.stack([z.real, z.imag]) if z.dtype.kind == "c" else z[None]


def assert_ulps(got, exact, ulps=ULPS):
    """A complex result is judged as a whole: by the spacing at its larger finite part."""
    rounded, exact = parts(exact.astype(got.dtype)), parts(exact)
    finite, got = np.isfinite(rounded), parts(got)
    assert np.array_equal(got[~finite], rounded[~finite], equal_nan=True)
    size = np.where(finite, np.abs(rounded), 0).max(0)
    spacing = extended(np.maximum(size - np.nextafter(size, 0), np.finfo(size.dtype).smallest_subnormal))
    assert_within((np.abs(got - exact) / spacing)[finite], ulps)


def assert_same_signs(got, expected):
    """Of zeros too, but not of NaN."""
    got, expected = parts(got), parts(expected)
    assert np.array_equal(np.signbit(got) & ~np.isnan(got), np.signbit(expected) & ~np.isnan(expected))


# ---- Elementary functions ----


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("name", [*ELEMENTARY, "power", "atan2"])
def test_real_functions(device, name, dtype, rng):
    skip_if_costly(device, name, dtype)
    special = special_values(dtype)
    pairs = [np.repeat(special, special.size), np.tile(special, special.size)]
    x = [np.concatenate([s, at_every_scale(rng, 3000, dtype)]) for s in pairs[: getattr(np, name).nin]]
    got, exact = device.run(by_name(name), *x), getattr(np, name)(*map(extended, x))
    assert_ulps(got, exact)
    assert_same_signs(got, exact)


def complex_reference(name, z):
    """NumPy's expm1 and log1p lose small arguments, and have no care for infinities."""
    if name not in ("expm1", "log1p"):
        return getattr(np, name)(z)
    if name == "log1p":
        large, small = np.log(from_parts(z.real + 1, z.imag, z.dtype)), 2 * np.atanh(z / (2 + z))
    else:
        large, small = np.exp(z) - 1, 2 * np.sinh(z / 2) * np.exp(z / 2)
    return np.where(np.abs(z) < 0.5, small, large)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", ELEMENTARY)
def test_complex_functions(device, name, dtype, rng):
    skip_if_costly(device, name, dtype)
    z = np.concatenate([special_values(dtype), at_every_scale(rng, 1000, dtype)])
    got, exact = device.run(by_name(name), z), complex_reference(name, extended(z))

    # C leaves some signs open where a part of the argument is not finite.
    finite = np.isfinite(z)
    assert_ulps(got[finite], exact[finite], 2 * ULPS)
    assert_ulps(*(from_parts(abs(w.real), abs(w.imag), w.dtype)[~finite] for w in (got, exact)))
    signed = ~np.isnan(z) & ~np.isnan(exact) & (finite | np.isfinite(z.real) | np.isfinite(z.imag))
    if name in ("expm1", "log1p"):
        signed &= np.abs(z) >= 0.5
    elif name in ("exp", "tanh", "tan"):
        signed &= np.isfinite(z.real if name == "tan" else z.imag)
    assert_same_signs(got[signed], exact[signed])


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_powers(device, dtype, rng):
    def power(a, b):
        return device.run(by_name("power"), np.asarray(a, dtype), np.asarray(b, dtype))

    a, b = oddly_strided(rng, (500,), dtype), oddly_strided(rng, (20, 1), dtype)
    for exponent in b, b.real, np.arange(-9, 10)[:, None]:
        exact = extended(a) ** exponent
        spread = 1 + np.abs(exponent) * (1 + np.abs(np.log(a)))
        assert_within(np.abs(power(a, exponent) - exact), ULPS * np.finfo(dtype).eps * spread * np.abs(exact))
    assert power([1j, 1 + 1j, 2j, 0, 0, np.nan], [2, 8, -2, 0, 1 + 1j, 0]).tolist() == [
        -1,
        16,
        -0.25,
        1,
        0,
        1,
    ]
    assert np.isnan(power(0, [-1, 1j])).all()
    huge = 4 * np.sqrt(np.finfo(dtype).max)
    assert_ulps(power([huge], [-2]), np.array([huge], np.clongdouble) ** -2, 200)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integer_powers_wrap_and_truncate(device, dtype):
    a, b = special_values(dtype), np.array([[0], [1], [2], [7], [63]], dtype)
    assert_same_bits(device.run(by_name("power"), a, b), a**b)
    inverses = device.run(by_name("power"), np.array([-2, -1, 1, 2], dtype), np.array([[-1], [-2]], dtype))
    assert inverses.tolist() == [[0, -1, 1, 0], [0, 1, 1, 0]]


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("name", [*ELEMENTARY, "power", "atan2"])
def test_a_result_does_not_depend_on_its_place_or_its_neighbours(name, dtype, rng):
    x = [np.r_[special_values(dtype), at_every_scale(rng, 100, dtype)] for _ in range(getattr(np, name).nin)]
    whole, order = by_name(name)(*x), rng.permutation(x[0].size)
    assert_same_bits(by_name(name)(*(a[order] for a in x)), whole[order])
    for part in np.s_[::-2], np.s_[30:33]:
        assert_same_bits(by_name(name)(*(a[part] for a in x)), whole[part])


# ---- Functions that do not round ----


def from_numpy(name, *operands):
    result = np.asarray(getattr(np, name)(*operands))
    return result.astype("int32") if result.dtype == bool else result


@pytest.mark.parametrize("dtype", ALL_TYPES)
@pytest.mark.parametrize("name", [*EXACT_OF_ONE, *EXACT_OF_TWO])
def test_exact_functions(device, name, dtype):
    skip_if_costly(device, name, dtype)
    values = special_values(dtype)[:: 5 if "complex" in dtype and name in EXACT_OF_TWO else 1]
    operands = [values] if name in EXACT_OF_ONE else [values[:, None], values]
    got, expected = device.run(by_name(name), *operands), from_numpy(name, *operands)
    assert got.dtype == expected.dtype and np.array_equal(parts(got), parts(expected), equal_nan=True)
    if name in EXACT_OF_ONE:
        assert_same_signs(got, expected)


def test_zero_counts_as_above_minus_zero(device):
    zeros = np.array([0.0, -0.0], "float32")
    assert np.signbit(device.run(by_name("maximum"), zeros[:, None], zeros)).tolist() == [[0, 0], [0, 1]]
    assert np.signbit(device.run(by_name("minimum"), zeros[:, None], zeros)).tolist() == [[0, 1], [1, 1]]


@pytest.mark.parametrize("dtype", ALL_TYPES)
@pytest.mark.parametrize("name", ["abs", "sign"])
def test_size_and_direction(device, name, dtype, rng):
    skip_if_costly(device, name, dtype)
    z = special_values(dtype)
    if "complex" not in dtype:
        got, expected = device.run(by_name(name), z), from_numpy(name, z)
        assert np.array_equal(got, expected, equal_nan=True)
        assert_same_signs(got, expected)
    else:
        z = np.concatenate([z, at_every_scale(rng, 300, dtype)])
        assert_ulps(device.run(by_name(name), z), from_numpy(name, extended(z)))


@pytest.mark.parametrize("dtype", REAL)
def test_floor_ceil_and_complex(device, dtype):
    x = special_values(dtype)[:-1]
    for name in "floor", "ceil":
        assert_same_bits(device.run(by_name(name), x), from_numpy(name, x))
    expected = from_parts(x[:, None], x, np.result_type(dtype, 1j))
    assert_same_bits(device.run(by_name("complex"), x[:, None], x), expected)


# ---- Layouts ----


@pytest.mark.parametrize("dtype", ALL_TYPES)
@pytest.mark.parametrize("name", ["imag", "less", "maximum", "subtract", "where"])
def test_any_layout(device, name, dtype, rng):
    """A row of 600 is more than one piece on the CPU."""
    skip_if_costly(device, name, dtype)
    for _ in range(20):
        shape = (*rng.choice([0, 1, 2, 3, 3], rng.integers(3)), rng.choice([1, 5, 40, 600]))
        types = {"imag": [dtype], "where": [rng.choice(["int32", dtype]), dtype, dtype]}.get(
            name, [dtype] * 2
        )
        x = [oddly_strided(rng, shape if rng.random() < 0.7 else (), t) for t in types]
        expected = from_numpy(name, *x)
        assert np.array_equal(guarded_result(device, rng, expected, by_name(name), *x), expected)


@pytest.mark.parametrize("dtype", ALL_TYPES)
@pytest.mark.parametrize("name", ["copy", "imag", "less", "subtract", "where"])
def test_many_short_rows(name, dtype, rng):
    """The CPU takes several at once, and the largest of these it shares out in the middle of a row."""
    for shape in (700, 3, 3), (5, 43, 2, 7), (9, 50, 3), (3, 7, 61), (2, 3, 301, 1, 2), (40_000, 3, 3):
        for _ in range(6 if shape[0] < 1000 else 1):
            types = {"less": [dtype] * 2, "subtract": [dtype] * 2, "where": ["int32", dtype, dtype]}.get(
                name, [dtype]
            )
            shapes = [shape, *(tuple(e if rng.random() < 0.6 else 1 for e in shape) for _ in types[1:])]
            x = [oddly_strided(rng, s, t) for s, t in zip(shapes[::-1], types, strict=True)]
            expected = from_numpy(name, *x)
            assert np.array_equal(by_name(name)(*x), expected)
            assert np.array_equal(guarded_result(Target("cpu"), rng, expected, by_name(name), *x), expected)


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_a_mask_in_another_type(dtype, rng):
    for shape in (700,), (700, 3, 3):
        for _ in range(6):
            mask = oddly_strided(rng, shape, "int32")
            assert_same_bits(by_name("cast", dtype=dtype)(mask), mask.astype(dtype))


@pytest.mark.parametrize(
    ("name", "types", "message"),
    [
        ("exp", ["int32"], "exp: a must be float32, float64, complex64 or complex128, got int32"),
        ("floor", ["complex64"], "floor: it takes float32 or float64, got complex64"),
        ("atan2", ["complex64"] * 2, "atan2: it takes float32 or float64"),
        ("complex", ["complex128"] * 2, "complex: it takes float32 or float64"),
        ("less", ["int32", "float32"], "less: the inputs must be of one type"),
    ],
)
def test_wrong_types(name, types, message):
    with pytest.raises(ValueError, match=message):
        by_name(name)(*(np.ones(2, t) for t in types))


# ---- SciPy's ----


@pytest.mark.parametrize("dtype", REAL)
def test_special_functions_and_their_slopes(device, dtype, rng):
    special = pytest.importorskip("scipy.special")
    x = np.concatenate([[0, -np.inf, np.inf, -1e4, 1e4], rng.uniform(-8, 8, 200)]).astype(dtype)
    exact, eps = x.astype(float), np.finfo(dtype).eps
    slopes = {
        special.erf: 2 / np.sqrt(np.pi) * np.exp(-(exact**2)),
        special.expit: special.expit(exact) * special.expit(-exact),
    }
    for function, slope in slopes.items():
        got = device.run(reams.fuse(function), x)
        assert got.dtype == dtype
        assert_within(np.abs(got - function(exact)), 2 * ULPS * eps * np.abs(function(exact)))
        got = device.run(reams.grad(lambda x, f=function: f(x).sum()), x)
        assert_within(np.abs(got - slope), 4 * eps)
    with pytest.raises(TypeError, match=r"scipy\.special\.gamma cannot be traced"):
        reams.fuse(lambda x: special.gamma(x))(x)
