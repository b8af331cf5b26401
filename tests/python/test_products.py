import numpy as np
import pytest

import reams
from support import (
    ALL_TYPES,
    FLOATING,
    assert_same_bits,
    assert_sums_agree,
    exact,
    guarded_result,
    is_emulated,
    oddly_strided,
    random,
    run_python,
)


def by_einsum(a, b, **keywords):
    return reams.einsum("...ab,...bc->...ac", a, b, **keywords)


both_ways = pytest.mark.parametrize("product", [reams.matmul, by_einsum], ids=["matmul", "einsum"])


def check_product(target, rng, a, b):
    expected = exact(a) @ exact(b)
    got = guarded_result(target, rng, np.asarray(a @ b), reams.matmul, a, b)
    assert_sums_agree(got, expected, np.abs(exact(a)) @ np.abs(exact(b)), a.shape[-1])


def check_that_nan_keeps_to_its_lines(target, a, b):
    clean = target.run(reams.matmul, a, b)
    a[-1, -1, -1], b[-1, 0, -1] = np.nan, np.inf
    spoiled = target.run(reams.matmul, a, b)
    assert np.isnan(spoiled[-1, -1]).all() and not np.isfinite(spoiled[-1, :, -1]).any()
    assert_same_bits(spoiled[:, :-1, :-1], clean[:, :-1, :-1])


def broadcastable(rng, batch):
    return tuple(1 if rng.random() < 0.3 else extent for extent in batch[rng.integers(len(batch) + 1) // 2 :])


# One for each kind of kernel and each way to reach it.
SHAPES = [
    (3, 3, 3),
    (2, 4, 1),
    (7, 5, 8),
    (13, 40, 9),
    (33, 35, 37),
    (20, 70, 1),
    (1, 70, 20),
    (1, 300, 1),
    (300, 3, 2),
    (5, 3, 260),
    (270, 2, 130),
]


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_random_batches_and_strides(device, dtype, rng):
    for m, k, n in SHAPES * 8:
        batch = tuple(rng.integers(1, 7 if m * n < 200 else 3, rng.integers(4)))
        a = oddly_strided(rng, (*broadcastable(rng, batch), m, k), dtype)
        check_product(device, rng, a, oddly_strided(rng, (*broadcastable(rng, batch), k, n), dtype))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_every_provider(multiplier, dtype, rng):
    for m, k, n in SHAPES * 6:
        check_product(
            multiplier, rng, *(oddly_strided(rng, (2, 19, *shape), dtype) for shape in [(m, k), (k, n)])
        )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [3, 4])
def test_tiny_dense_matrices(device, n, dtype, rng):
    a, b = random(rng, (2, 101, n, n), dtype)
    for left, right in [(a, b), (a[::-1], b), (a[0], b), (a[0], b[0])] * 6:
        check_product(device, rng, left, right)


def test_random_shapes(device, rng):
    for _ in range(60 if device.device == "cuda" else 600):
        m, k, n = rng.choice([0, 1, 1, 2, 3, 5, 9, 17, 40], 3)
        a_shape, b_shape = (k,) if m == 1 else (3, m, k), (k,) if n == 1 else (2, 1, k, n)
        check_product(
            device, rng, oddly_strided(rng, a_shape, "float32"), oddly_strided(rng, b_shape, "float32")
        )


@pytest.mark.parametrize(
    "shapes",
    [
        [(12, 1, 3, 3), (9001, 3, 1)],
        [(12, 3, 3), (1501, 1, 3, 1)],
        [(12, 3, 3), (700, 12, 3, 1)],
        [(3, 64, 64), (99, 3, 64, 1)],
        [(9001, 1, 3), (3, 3)],
        [(40, 7), (7, 7001)],
    ],
)
def test_few_matrices_applied_to_many_vectors(device, shapes, rng):
    check_product(device, rng, *(random(rng, shape, "float32") for shape in shapes))


# Tiles of each size, with from one layer of warps to eight, and with several blocks; all have ragged ends.
SLICED = [(1, 333, 1290, 5), (2, 45, 531, 51), (1, 13, 397, 420), (3, 150, 131, 140), (9, 190, 19, 210)]
SLICED += [
    (40, 200, 23, 203),
    (2000, 35, 29, 7),
    (1, 7, 70001, 37),
    (1, 35, 1080, 57),
    (300, 250, 21, 13),
    (3, 900, 7, 300),
]


@pytest.mark.parametrize(("count", "m", "k", "n"), SLICED)
@pytest.mark.parametrize("dtype", [*FLOATING, "int64"])
def test_sums_that_warps_and_blocks_share(gpu, count, m, k, n, dtype, rng):
    if is_emulated() and count * m * k * n > 3e6:
        pytest.skip("slow to emulate")
    reams.set_provider("team", "cuda")
    a, b = random(rng, (count, m, k), dtype), random(rng, (count, k, n), dtype)
    check_product(gpu, rng, a, b)
    check_product(gpu, rng, a.mT.copy().mT[:, ::-1], b.mT.copy().mT)
    if dtype != "int64":
        check_that_nan_keeps_to_its_lines(gpu, a, b)


@pytest.mark.parametrize(
    ("count", "m", "k"), [(1, 17, 140_001), (2, 7, 50_001), (1, 1301, 1700), (3, 70, 11_003), (1100, 50, 41)]
)
@pytest.mark.parametrize("dtype", [*FLOATING, "int64"])
def test_vectors_times_matrices_that_lie_across_the_sums(gpu, count, m, k, dtype, rng):
    a, x = random(rng, (count, k, m), dtype), random(rng, (count, k, 1), dtype)
    check_product(gpu, rng, a.mT, x)
    check_product(gpu, rng, x.mT[..., ::-1], a)


@pytest.mark.parametrize(
    ("count", "m", "k", "n"),
    [(30_011, 2, 9, 2), (2001, 3, 143, 4), (601, 7, 53, 5), (163, 11, 211, 3), (523, 3, 1031, 5)],
)
@pytest.mark.parametrize("dtype", [*FLOATING, "int64"])
def test_many_products_of_a_few_long_lines(gpu, count, m, k, n, dtype, rng):
    a, b = random(rng, (count, m, k), dtype), random(rng, (count, k, n), dtype)
    check_product(gpu, rng, a, b)
    check_product(gpu, rng, a.mT.copy().mT[:, ::-1], b.mT.copy().mT)
    if dtype != "int64":
        check_that_nan_keeps_to_its_lines(gpu, a, b)


@pytest.mark.parametrize(("m", "k", "n"), [(5, 1, 7), (44, 1, 121), (19, 2, 9)])
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_outer_products(gpu, m, k, n, dtype, rng):
    a, b = random(rng, (7, m, k), dtype), random(rng, (7, k, n), dtype)
    check_product(gpu, rng, a, b)
    check_product(gpu, rng, a[:, ::-1], b.mT.copy().mT)
    check_that_nan_keeps_to_its_lines(gpu, a, b)


def test_tiles_on_cards_that_sum_in_single_precision():
    if not is_emulated():
        pytest.skip("needs the emulator")
    code = """
import numpy as np, reams
reams.set_provider("team", "cuda")
rng = np.random.default_rng(0)
a, b = rng.integers(-9, 9, (2, 70, 531)), rng.integers(-9, 9, (2, 531, 51))
for left, right in (a.astype("f4"), b.astype("f4")), (1j * a.mT.copy().mT.astype("f4"), b.astype("c8")):
    product = reams.matmul(reams.Tensor(left, "cuda"), reams.Tensor(right, "cuda"))
    print(np.array_equal(product.numpy(), left @ right))
"""
    settings = {"EMULATOR_ARCHITECTURE": "75", "EMULATOR_SHARED_LIMIT": "65536"}
    assert run_python(code, **settings).split() == ["True"] * 2


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int64"])
def test_addmm(multiplier, dtype, rng):
    alpha, beta = (2 - 1j, 0.5j) if dtype == "complex128" else (2, -3)
    for m, k, n in [*SHAPES, (2, 0, 2), (70, 300, 45)]:
        a, b, c = (oddly_strided(rng, shape, dtype) for shape in [(5, m, k), (5, k, n), (m, 1)])
        expected, sizes = alpha * (exact(a) @ b) + beta * c, 3 * (np.abs(exact(a)) @ np.abs(b) + np.abs(c))
        got = guarded_result(multiplier, rng, a @ b, reams.addmm, a, b, c, alpha=alpha, beta=beta)
        assert_sums_agree(got, expected, sizes, k)
        in_place = multiplier.put(np.broadcast_to(c, expected.shape).copy())
        assert_sums_agree(
            multiplier.run(reams.addmm, a, b, in_place, alpha=alpha, beta=beta, out=in_place),
            expected,
            sizes,
            k,
        )
        if dtype != "int64":
            unread = multiplier.put(np.full(expected.shape, np.nan, dtype))
            assert_sums_agree(
                multiplier.run(reams.addmm, a, b, unread, beta=0, out=unread), exact(a) @ b, sizes, k
            )


@both_ways
def test_no_tf32(multiplier, product):
    a = np.full((256, 256), 1 + 2**-15, "f4")
    assert_same_bits(multiplier.run(product, a, np.eye(256, dtype="f4")), a)


@both_ways
def test_empty_dimensions(device, product):
    out = device.put(np.full((2, 5, 4), np.nan))
    assert not device.run(product, np.zeros((2, 5, 0)), np.zeros((2, 0, 4)), out=out).any()
    assert device.run(product, np.zeros((0, 5, 2)), np.zeros((2, 4))).shape == (0, 5, 4)


@both_ways
def test_strides_that_blas_cannot_take(multiplier, product):
    a = np.lib.stride_tricks.as_strided(np.arange(1.0, 7), (2, 2, 2), (24, 8, 8))
    assert multiplier.run(product, a, a).tolist() == [[[5, 8], [8, 13]], [[41, 50], [50, 61]]]
    for view in [a[::-1, ::-1, ::-1], np.broadcast_to(a[:, :1], a.shape)]:
        assert np.array_equal(multiplier.run(product, view, view), view.copy() @ view.copy())


@both_ways
@pytest.mark.parametrize("n", [3, 40])
def test_output_over_input(device, product, n, rng):
    a = random(rng, (5, n, n), "int32").astype("f4")
    for stride, offset in [(n * n, 0), (-n * n, 4 * n * n)]:
        t = reams.Tensor(a, device.device)
        assert np.array_equal(product(t, t, out=t.as_strided(a.shape, [stride, n, 1], offset)).numpy(), a @ a)


@both_ways
def test_grid_limits(multiplier, product, rng):
    scale = 40 if multiplier.device == "cuda" and is_emulated() else 1
    for shapes in [[(70_000 // scale, 5, 5)] * 2, [(3, 3), (3, 600_000 // scale)]]:
        a, b = (random(rng, shape, "int32").astype("f4") for shape in shapes)
        assert np.array_equal(multiplier.run(product, a, b), a @ b)


@both_ways
def test_more_than_2_to_the_31_results(gpu, product, rng):
    if is_emulated():
        pytest.skip("8.8 GB of results need a real GPU")
    a, b = (random(rng, shape, "int32").astype("f4") for shape in [(2100, 1024, 1), (2100, 1, 1024)])
    c = product(gpu.put(a), gpu.put(b))
    assert np.array_equal(c.as_strided([1024, 1024], [1024, 1], 2099 << 20).numpy(), a[-1] @ b[-1])
    assert np.array_equal(reams.sum(c, (1, 2)).numpy(), a.sum((1, 2)) * b.sum((1, 2)))


def test_a_broadcast_operand_is_never_expanded(device):
    # Expanded, it would take 16 TB.
    ones = np.broadcast_to(np.float32(1), (2_000_000, 2_000_000))
    assert device.run(reams.einsum, "ij,i,j->", ones, ones[0].copy(), ones[0].copy()) == np.float32(4e12)


def test_types_follow_numpy():
    for left, right, result in [
        ("f4", "f8", "f8"),
        ("i4", "f4", "f8"),
        ("i4", "i8", "i8"),
        ("c8", "f4", "c8"),
        ("i1", "?", "i4"),
    ]:
        assert reams.matmul(np.eye(2, dtype=left), np.eye(2, dtype=right)).dtype == result
    assert type(reams.matmul([1.0, 2], [3, 4])) is np.float64


def test_errors_quote_the_shapes():
    for a, b, quoted in [
        ((2, 3), (4, 5), r"\(2, 3\) and \(4, 5\)"),
        ((2, 3, 3), (4, 3, 3), r"a is \(2, 3, 3\), b is \(4, 3, 3\)"),
        ((), (2,), r"a must have at least 1 axis, got shape \(\)"),
    ]:
        with pytest.raises(ValueError, match=quoted):
            reams.matmul(np.ones(a), np.ones(b))
    with pytest.raises(ValueError, match=r"c must broadcast to the product's shape \(2, 2\), got \(3,\)"):
        reams.addmm(np.eye(2), np.eye(2), np.ones(3))
    with pytest.raises(ValueError, match="alpha must suit float64"):
        reams.addmm(np.eye(2), np.eye(2), np.eye(2), alpha=1j)


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int32"])
def test_many_long_dot_products(device, dtype, rng):
    a, b = random(rng, (130, 1, 4200), dtype), random(rng, (130, 4200, 1), dtype)
    assert_sums_agree(device.run(reams.matmul, a, b), exact(a) @ b, np.abs(a) @ np.abs(b), 30)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("length", [3, 70, 40_001])
def test_a_few_dot_products_of_any_length(device, length, dtype, rng):
    a, b = random(rng, (2, 1, length), dtype), random(rng, (3, length), dtype)
    got = device.run(reams.linalg.vecdot, a, b)
    assert_sums_agree(got, np.vecdot(exact(a), b), np.vecdot(np.abs(a), np.abs(b)), 30)
    got = device.run(reams.addmm, a[:1], b[0, :, None], a[:1, :, :1], alpha=2, beta=3)
    assert_sums_agree(
        got, 2 * exact(a[:1]) @ b[0, :, None] + 3 * a[0, 0, 0], np.full(got.shape, 4 * length), 30
    )


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int32"])
def test_a_small_product_with_long_sums(device, dtype, rng):
    check_product(device, rng, oddly_strided(rng, (2, 9, 300), dtype), oddly_strided(rng, (2, 300, 7), dtype))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_enough_work_for_tiles_of_several_steps(device, dtype, rng):
    """Less would give each result to some threads."""
    a, b = (oddly_strided(rng, (1100, *shape), dtype) for shape in [(13, 40), (40, 9)])
    check_product(device, rng, a, b)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_few_very_deep_products(device, dtype, rng):
    a, b = random(rng, (3, 2, 40_000), dtype), random(rng, (3, 40_000, 2), dtype)
    assert_sums_agree(device.run(reams.matmul, a, b), exact(a) @ b, np.abs(a) @ np.abs(b), 40_000)


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int32"])
@pytest.mark.parametrize(
    "shape", [(3, 9, 37), (2, 300, 133), (2, 700, 7), (1, 4200, 3), (2, 4100, 11)], ids=str
)
def test_dot_products_of_columns(device, shape, dtype, rng):
    a, b = random(rng, shape, dtype), random(rng, shape, dtype)
    for other in b, b[:, :, ::-1], b[:, :, :1], b.mT.copy().mT, np.asfortranarray(b):
        for x, y in (a, other), (other, a):
            sizes = np.vecdot(np.abs(x), np.abs(y), axis=1)
            got = device.run(reams.linalg.vecdot, x, y, axis=1)
            assert_sums_agree(got, np.vecdot(exact(x), y, axis=1), sizes, 30)
    rows, columns = a.mT[:, :, None], b.mT[..., None]
    c = random(rng, (shape[0], shape[2], 1, 1), dtype)
    got = device.run(reams.addmm, rows, columns, c, alpha=2, beta=3)
    assert_sums_agree(
        got, 2 * exact(rows) @ columns + 3 * c, 2 * np.abs(rows) @ np.abs(columns) + 3 * abs(c), 30
    )


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("shape", [(3, 60_001, 3), (40, 2100, 7), (150, 600, 6)], ids=str)
def test_a_long_row_times_a_few_columns(device, shape, dtype, rng):
    check_product(device, rng, random(rng, (shape[0], 1, shape[1]), dtype), random(rng, shape, dtype))
