import math

import numpy as np
import pytest
import scipy.linalg

import reams
from conftest import activate
from support import (
    DEVICES,
    FLOATING,
    PROVIDERS,
    Target,
    adjoint,
    assert_orthonormal,
    assert_same_bits,
    assert_within,
    bound,
    exact,
    is_emulated,
    largest,
    norm,
    positive_definite,
    random,
    run_python,
    shared_data,
    unitary,
    with_spectrum,
)

SOLVERS = [
    *DEVICES,
    *PROVIDERS[1:],
    *(Target("cuda", name) for name in ["relay", "blocked", "cublas", "magma"]),
]


@pytest.fixture(params=SOLVERS, ids=str)
def solver(request):
    yield from activate(request.param)


@pytest.fixture
def team():
    yield from activate(Target("cuda", "team"))


def relative(error, *factors):
    """|error| over the product of the factors' norms, at any scale."""
    size = math.prod(largest(f) for f in factors)
    return norm(error / size) / math.prod(np.maximum(norm(exact(f) / largest(f)), 1) for f in factors)


def assert_solves(a, x, b):
    assert x.dtype == b.dtype
    assert_within(relative(exact(a) @ exact(x) - b, a, x), bound(a))


def hard_matrices(rng, m, n, dtype):
    """Not singular, but in need of pivoting, ill-conditioned, or far from 1."""
    k, eps = min(m, n), np.finfo(dtype).eps
    plain = random(rng, (6, m, n), dtype)
    plain[1, range(k - 1), range(k - 1)] = 0
    plain[2, range(k), range(k)] *= eps**2
    plain[3] *= 1e-30
    plain[4] *= 1e30
    plain[5] *= np.geomspace(1e-8, 1e8, m)[:, None]
    graded = (
        unitary(rng, (m, k), dtype) * np.geomspace(1, 300 * eps, k) @ adjoint(unitary(rng, (n, k), dtype))
    )
    return np.array([*plain, graded, np.eye(m, n)[::-1] if m == n else np.eye(m, n)], dtype)


def check_lu(target, a):
    (lu, pivots), info = target.run(reams.lu_factor, a, return_info=True)
    m, n = a.shape[-2:]
    k, swapped = min(m, n), exact(a)
    for member, row in np.ndindex(len(a), k):
        swapped[member, [row, pivots[member, row]]] = swapped[member, [pivots[member, row], row]]
    lower = np.tril(exact(lu), -1)[..., :k] + np.eye(m, k)
    assert_within(np.abs(lower), 2**0.5 + 1e-6 if a.dtype.kind == "c" else 1)
    assert_within(relative(lower @ np.triu(exact(lu))[..., :k, :] - swapped, a), bound(a))
    return lu, pivots, info


def check_qr(target, a, modes=("reduced",)):
    for mode in modes:
        q, r = target.run(reams.qr, a, mode)
        assert (q.shape, r.shape) == tuple(x.shape for x in np.linalg.qr(0 * a, mode))
        assert_orthonormal(q)
        assert not np.tril(r, -1).any()
        assert_within(relative(exact(q) @ exact(r) - a, a), bound(a))


def check_square(target, rng, n, dtype, sides=(1,)):
    a = hard_matrices(rng, n, n, dtype)
    for count in sides:
        b = (exact(a) @ random(rng, (len(a), n, count), dtype)).astype(dtype)
        assert_solves(a, target.run(reams.solve, a, b), b)
    x, eye = target.run(reams.inv, a[:5]), np.eye(n)
    assert_within(
        np.minimum(relative(exact(a[:5]) @ x - eye, a[:5], x), relative(x @ exact(a[:5]) - eye, a[:5], x)),
        bound(a),
    )
    check_lu(target, a)
    check_qr(target, a)

    spectra = [rng.uniform(1, 2, n) * scale for scale in [1, 1e-30, 1e30]] + [
        np.geomspace(1, 300 * np.finfo(dtype).eps, n)
    ]
    definite = with_spectrum(rng, spectra, dtype)
    factor = target.run(reams.cholesky, definite)
    assert not np.triu(factor, 1).any() and not np.diagonal(factor, 0, 1, 2).imag.any()
    assert_within(relative(exact(factor) @ adjoint(exact(factor)) - definite, definite), bound(a))


# Between them, every layout of a team.
EMULATED_ORDERS = {
    "float32": [2, 8, 13, 32, 70, 129],
    "float64": [8, 33],
    "complex64": [13],
    "complex128": [2, 70],
}


@pytest.mark.parametrize("dtype", FLOATING)
def test_residuals(device, dtype, rng):
    every = device.device == "cpu" or not is_emulated()
    for n in [*range(1, 34), 48, 49, 64, 65, 100, 128, 129, 200, 300] if every else EMULATED_ORDERS[dtype]:
        check_square(device, rng, n, dtype, sides=[1, 37] if every and n > 8 else [1])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_every_provider(solver, dtype, rng):
    for n in [3, 20]:
        check_square(solver, rng, n, dtype, sides=[1, 11])


@pytest.mark.parametrize("dtype", FLOATING)
def test_panels_narrow_as_matrices_grow_tall(gpu, dtype, rng):
    if is_emulated() and dtype != "complex128":
        pytest.skip("slow to emulate")
    for m, n in (
        [(900, 30)] if is_emulated() else [(900, 30), (1030, 1030), (2000, 70), (4100, 40), (9000, 40)]
    ):
        a = hard_matrices(rng, m, n, dtype)[:3]
        check_lu(gpu, a)
        check_qr(gpu, a)


RECTANGLES = [(1, 4), (7, 3), (3, 7), (29, 9), (10, 31), (100, 5), (37, 70), (300, 4), (140, 150), (150, 40)]


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_rectangles(device, dtype, rng):
    is_slow = device.device == "cuda" and is_emulated()
    for m, n in RECTANGLES[dtype == "float32" :: 2] if is_slow else RECTANGLES:
        a = hard_matrices(rng, m, n, dtype)
        check_lu(device, a)
        check_qr(device, a, ["reduced", "complete"])
        alone, with_q = device.run(reams.qr, a[:1], "r"), device.run(reams.qr, a[:1]).R
        assert_within(norm(alone - with_q), bound(a) * norm(with_q))


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("shape", [(17, 2), (33, 5), (64, 16), (100, 7), (500, 2)])
def test_lu_of_a_few_columns(device, shape, dtype, rng):
    (m, n), top = shape, np.finfo(dtype).max
    check_lu(device, hard_matrices(rng, m, n, dtype))
    a = np.stack([scipy.linalg.hadamard(512)[rng.permutation(512)[:m], :n]] * 5).astype(dtype)
    a[1, :, 1], a[2, -1, -1], a[3, 0, 0] = 0, np.nan, np.inf
    a[4] = np.eye(m, n)
    a[4, :2, :2] = [[1, top], [-1, top]]
    (factors, pivots), info = device.run(reams.lu_factor, a, return_info=True)
    assert info[1:].tolist() == [2, -1, -1, -2] and np.isfinite(factors[1]).all()
    assert np.isnan(factors[2:4]).all() and np.all(pivots[2:4] == -1)
    ties = scipy.linalg.lu_factor(a[0, :, :2])
    assert np.array_equal(pivots[0, :2], ties[1]) and np.array_equal(factors[0, :2, :2], ties[0][:2])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("shape", [(3, 3), (20, 20), (29, 9), (10, 31), (140, 9), (45, 70)])
def test_lapacks_signs_and_pivots(solver, shape, dtype, rng):
    a = np.array(
        [
            *random(rng, (3, *shape), dtype),
            np.triu(np.ones(shape)),
            np.eye(*shape) + 1e-25 * np.eye(*shape, -1),
        ],
        dtype,
    )
    for ours, theirs in zip(solver.run(reams.qr, a), np.linalg.qr(exact(a)), strict=True):
        assert_within(norm(ours - theirs), 30 * bound(a) * norm(theirs))
    assert np.array_equal(solver.run(reams.lu_factor, a).pivots, [scipy.linalg.lu_factor(x)[1] for x in a])


@pytest.mark.parametrize("n", [3, 20])
def test_minus_zero_counts_as_negative_in_qr(solver, n):
    if solver.provider == "cusolver":
        pytest.skip("cuSOLVER takes -0 as positive")
    a = np.eye(n, dtype="float32")[[1, 0, *range(2, n)]]
    a[0, 0] = -0.0
    assert_within(np.abs(solver.run(reams.qr, a).R - np.eye(n)), bound(a))


def test_rows_at_any_alignment(gpu, rng):
    """Aligned rows are loaded 16 bytes at a time."""
    wide = random(rng, (3, 32, 36), "float32")
    on_gpu = gpu.put(wide)
    for n, first in [(32, 0), (28, 4), (28, 2), (30, 0)]:
        view = on_gpu.as_strided((3, n, n), on_gpu.strides, first)
        assert_same_bits(
            gpu.run(reams.inv, view), gpu.run(reams.inv, wide[:, :n, first : first + n].mT.copy().mT)
        )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [3, 20, 140])
def test_qr_of_rank_deficient_matrices(target, n, dtype, rng):
    column = np.geomspace(1, 1e-20, n)[:, None]
    check_qr(
        target,
        np.array([np.zeros((n, n)), np.ones((n, n)), rng.random((n, n)) < 0.1, column * column.T], dtype),
    )


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("n", [3, 20, 50, 140])
def test_solves_with_given_factors(solver, n, dtype, rng):
    if (
        n > 20
        and solver.device == "cuda"
        and is_emulated()
        and (n, dtype, solver.provider) != (140, "complex128", "blocked")
    ):
        pytest.skip("slow to emulate")
    a, b = random(rng, (5, n, n), dtype), random(rng, (2, 1, n, 2), dtype)
    factors = [solver.put(x) for x in solver.run(reams.lu_factor, a)]
    triangles = a / n + 2 * np.eye(n, dtype=dtype)
    for trans, form in enumerate([lambda x: x, lambda x: x.swapaxes(-1, -2), adjoint]):
        assert_solves(form(a), solver.run(reams.lu_solve, factors, b, trans), b)
        for lower, unit in np.ndindex(2, 2):
            read = np.tri(n, k=-unit, dtype=bool) if lower else np.tri(n, k=-unit, dtype=bool).T
            x = solver.run(reams.solve_triangular, np.where(read, triangles, np.nan), b, trans, lower, unit)
            assert_solves(form(np.where(read, triangles, 0) + unit * np.eye(n, dtype=dtype)), x, b)

    definite = positive_definite(rng, (5, n, n), dtype)
    for upper in [False, True]:
        read = np.tri(n, dtype=bool).T if upper else np.tri(n, dtype=bool)
        factor = solver.run(reams.cholesky, np.where(read, definite, np.nan), upper=upper)
        assert_within(norm(factor - np.linalg.cholesky(definite, upper=upper)), bound(a) * norm(factor))
        assert_solves(
            definite, solver.run(reams.cholesky_solve, np.where(read, factor, np.nan), b, upper=upper), b
        )


@pytest.mark.parametrize("n", [3, 20])
def test_broadcasting_and_vectors(device, n, rng):
    for a_batch, b_shape in [((4,), (n,)), ((), (n,)), ((), (5, n, 2)), ((4, 1), (5, n, 2)), ((4,), (n, 0))]:
        a, b = positive_definite(rng, (*a_batch, n, n), "float32"), random(rng, b_shape, "float32")
        np.testing.assert_allclose(
            device.run(reams.solve, a, b),
            np.linalg.solve(a, b),
            rtol=0,
            atol=10 * bound(a),
            equal_nan=False,
            strict=True,
        )


@pytest.mark.parametrize(
    ("n", "sides", "dtype"),
    [(1, 32, "float64"), (3, 29, "float32"), (2, 9, "complex128"), (17, 4, "float32")],
)
def test_many_systems_with_a_few_sides(device, n, sides, dtype, rng):
    """On a GPU a thread has room for more sides of a tiny system, and a team for as few as there are."""
    count = 4100 if n < 4 else 9
    a, b = positive_definite(rng, (count, n, n), dtype), random(rng, (count, n, sides), dtype)
    b[-1, 0, -1] = np.nan
    for solve, matrix in (reams.solve, a), (reams.cholesky_solve, np.linalg.cholesky(a)):
        x, info = device.run(solve, matrix, b, return_info=True)
        assert device.device == "cpu" or reams.last_provider() == ("lane" if n < 4 else "team")
        assert_solves(a[:-1], x[:-1], b[:-1])
        assert_solves(a[-1:], x[-1:, :, :-1], b[-1:, :, :-1])
        assert np.flatnonzero(info).tolist() == [count - 1] and np.isnan(x[-1, :, -1]).all()


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("n", [7, 29, 50])
def test_more_right_hand_sides_than_a_team_takes(device, n, dtype, rng):
    a, b = random(rng, (2, n, n), dtype), random(rng, (2, n, 131), dtype)
    assert_solves(a, device.run(reams.solve, a, b), b)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("sides", [2, 64, 65])
def test_a_few_sides_of_a_few_large_systems(device, sides, dtype, rng):
    """A GPU takes them in one relay, up to a limit. One that fails spoils no other."""
    a, b = random(rng, (2, 1, 133, 133), dtype), random(rng, (2, 133, sides), dtype)
    x = device.run(reams.solve, a, b)
    assert_solves(a, x, b)
    b[1, 70, 0] = np.nan
    spoiled, info = device.run(reams.solve, a, b, return_info=True)
    assert info.tolist() == [[0, -1]] * 2 and np.isnan(spoiled[:, 1, :, 0]).all()
    assert_same_bits(spoiled[:, 0], x[:, 0])


def test_very_many_right_hand_sides(device, rng):
    a, b = (
        positive_definite(rng, (3, 3), "float32"),
        random(rng, (3, 70_000 if is_emulated() else 600_000), "float32"),
    )
    assert_within(np.abs(a @ device.run(reams.solve, a, b) - b), 10 * bound(a))


def test_tens_of_millions_of_rows_or_right_hand_sides():
    column = np.broadcast_to(np.float32(3), (2**25 + 2**20, 1))
    assert_within(np.abs(reams.svdvals(column) / (3 * len(column) ** 0.5) - 1), 1e-3)
    assert np.all(reams.solve_triangular(np.float32([[2]]), column.T) == 1.5)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("n", [3, 20])
def test_determinants(solver, n, dtype, rng):
    a = hard_matrices(rng, n, n, dtype)[[0, 1, 2, 3, 4, 7]]
    sign, size = solver.run(reams.slogdet, a)
    expected = np.linalg.slogdet(exact(a))
    tolerance = bound(a) * np.linalg.cond(exact(a) / largest(a))
    assert_within(np.abs(sign - expected.sign), tolerance)
    assert_within(np.abs(size - expected.logabsdet), tolerance + np.finfo(dtype).eps * 2 * np.abs(size))
    assert_within(np.abs(solver.run(reams.det, a[:3]) / np.linalg.det(exact(a[:3])) - 1), tolerance[:3])


@pytest.mark.parametrize("n", [4, 20])
def test_rows_of_very_different_scales(solver, n):
    d = np.repeat(np.float32([2.0**100, 2.0**-100]), n // 2)
    assert solver.run(reams.det, np.diag(d)) == 1
    assert_same_bits(solver.run(reams.inv, np.diag(d)) + np.float32(0), np.diag(1 / d))
    assert np.array_equal(solver.run(reams.cholesky, np.diag(d)), np.diag(np.sqrt(d)))
    assert (
        solver.run(reams.det, np.diag(d[:1].repeat(n))) == np.inf
        and solver.run(reams.det, np.diag(d[-1:].repeat(n))) == 0
    )


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("n", [3, 20, 140])
def test_subnormal_pivots(n, dtype, rng):
    """At a sixteenth of the least normal number, four bits are gone."""
    tiny = float(np.finfo(dtype).tiny)
    plain = np.eye(n, dtype=dtype) + random(rng, (n, n), dtype) / (4 * n**0.5)
    a, limit = plain * tiny / 16, 16 * bound(plain)
    expected = np.linalg.slogdet(exact(plain))
    sign, size = reams.slogdet(a)
    assert_within(np.abs(sign - expected.sign), limit)
    assert_within(np.abs(size / (expected.logabsdet + n * math.log(tiny / 16)) - 1), bound(a))
    assert_within(norm(reams.solve(a, a) - np.eye(n)), limit)
    assert_within(np.abs(reams.solve(a, a[:, 1]) - np.eye(n)[1]), limit)
    assert_within(norm(reams.solve_triangular(a, adjoint(np.triu(a)), "C") - np.eye(n)), limit)

    factor, b = np.tril(plain), random(rng, (n, 2), dtype)
    factor[-1], b[-1] = 0, 0
    factor[-1, -1], lead = tiny / 16, factor[:-1, :-1]
    assert_solves(lead @ adjoint(lead), reams.cholesky_solve(factor, b)[:-1], b[:-1])


@pytest.mark.parametrize("n", [3, 20, 32, 130])
def test_every_provider_gives_the_same_status(solver, n, rng):
    a = np.array([positive_definite(rng, (n, n), "float32")] * 7)
    a[1, :, 1] = a[1, 1, :] = 0
    a[2] = 1
    a[3] = 0
    a[4, -1, -1] = -9
    a[5] = np.diag([np.nan, *range(2, n + 1)])
    a[6, 0, 0], a[6, -1, 0] = 0, np.inf
    singular, b = np.array([0, 2, 2, 1, 0, -1, -1]), np.ones(n, "f4")
    for result, info in [
        solver.run(reams.inv, a, return_info=True),
        solver.run(reams.solve, a, b, return_info=True),
    ]:
        assert (
            np.array_equal(info, singular)
            and np.isnan(result[singular != 0]).all()
            and np.isfinite(result[singular == 0]).all()
        )
    lu, pivots, info = check_lu(solver, a[:5])
    assert np.array_equal(info, singular[:5])
    assert np.array_equal(
        solver.run(reams.lu_solve, [solver.put(lu), solver.put(pivots)], b, return_info=True)[1], singular[:5]
    )
    factor, info = solver.run(reams.cholesky, a, return_info=True)
    assert info.tolist() == [0, 2, 2, 1, n, -1, -1] and np.isnan(factor[1:]).all()
    assert solver.run(reams.solve_triangular, a, b, lower=True, return_info=True)[1].tolist() == [
        0,
        2,
        0,
        1,
        0,
        -1,
        -1,
    ]

    (sign, size), info = solver.run(reams.slogdet, a, return_info=True)
    value = solver.run(reams.det, a)
    assert np.array_equal(info, np.minimum(singular, 0)) and np.isnan([value[5:], sign[5:], size[5:]]).all()
    assert not value[1:4].any() and not sign[1:4].any() and np.all(size[1:4] == -np.inf)


@pytest.mark.parametrize(("n", "sides"), [(65, 1), (99, 35), (128, 2)])
def test_the_largest_complex_systems_of_one_kernel(team, n, sides, rng):
    """Past order 96, some columns rest in registers and the others in shared memory."""
    a, b = random(rng, (7, n, n), "complex128"), random(rng, (7, n, sides), "complex128")
    columns = np.array([np.ones(n), np.geomspace(1e-100, 1e100, n)])[:, None]
    plain = a[:2].copy()
    a[:2] *= columns
    a[2, :, n - 1] = a[3, :, 40] = a[3, :, 60] = 0
    a[4, 7] = 0
    a[5, -1, -1], b[6, -1, -1] = np.inf, np.nan
    x, info = team.run(reams.solve, a, b, return_info=True)
    assert info.tolist() == [0, 0, n, 41, n, -1, -1] and np.isnan(x[2:6]).all()
    assert np.array_equal(np.isnan(x[6]), np.broadcast_to(np.arange(sides) == sides - 1, x[6].shape))
    assert_solves(plain, x[:2] * columns.mT, b[:2])
    x, info = team.run(reams.inv, a, return_info=True)
    assert info.tolist() == [0, 0, n, 41, n, -1, 0] and np.isnan(x[2:6]).all()
    x = x[:2] * columns.mT
    assert_within(relative(x @ plain - np.eye(n), plain, x), bound(a))


@pytest.mark.parametrize(("kibibytes", "provider"), [(227, "team"), (163, "relay")])
def test_a_card_with_less_shared_memory_takes_them_in_blocks(gpu, kibibytes, provider):
    if not is_emulated():
        pytest.skip("only the emulator's shared memory can be set")
    code = """
import numpy as np, reams
reams.inv(reams.Tensor(np.eye(65, dtype=complex), "cuda"))
print(reams.last_provider())
"""
    assert run_python(code, EMULATOR_SHARED_LIMIT=f"{kibibytes << 10}").strip() == provider


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("sides", [1, 3, 130])
def test_the_first_zero_of_a_large_triangle_is_its_status(device, lower, sides):
    a = np.array([2 * np.eye(150, dtype="float32")] * 4)
    for member, zeros in enumerate([[], [3, 70], [140, 149], [127, 128]]):
        a[member, zeros, zeros] = 0
    b = np.ones((150, sides), "float32")
    x, info = device.run(reams.solve_triangular, a, b, lower=lower, return_info=True)
    assert info.tolist() == [0, 4, 141, 128] and np.all(x[0] == 0.5) and np.isnan(x[1:]).all()


@pytest.mark.parametrize("n", [3, 20])
def test_a_repeated_row_is_exactly_singular(device, n, rng):
    a = random(rng, (40, n, n), "float32")
    a[:, -1] = a[:, 0]
    assert not device.run(reams.det, a).any()


def test_one_member_does_not_spoil_the_batch(solver):
    a = np.tile(np.eye(4), (65, 1, 1))
    clean = solver.run(reams.inv, a)
    a[7, 3, 3], a[33] = 0, np.nan
    x, info = solver.run(reams.inv, a, return_info=True)
    assert {k: info[k] for k in np.flatnonzero(info)} == {7: 4, 33: -1}
    assert_same_bits(x[info == 0], clean[info == 0])


@pytest.mark.parametrize("n", [3, 20])
def test_pivots_out_of_range_are_flagged(solver, n):
    pivots = np.tile(np.arange(n), (3, 1))
    pivots[1, 0], pivots[2, -1] = n, -7
    for trans in [0, 1]:
        x, info = solver.run(
            reams.lu_solve, [solver.put(np.eye(n)), solver.put(pivots)], np.ones(n), trans, return_info=True
        )
        assert info.tolist() == [0, -1, -1] and np.isnan(x[1:]).all() and np.all(x[0] == 1)


def test_the_first_failed_matrix_is_the_error(device):
    a = np.tile(np.eye(2, dtype="f4"), (3, 2000, 1, 1))
    a[0, 5], a[1, 1234, 1, 1], a[2, 7] = np.nan, 0, 0
    out = device.put(np.zeros_like(a))
    with pytest.raises(
        reams.LinAlgError, match=r"inv: the matrix at batch index \(1, 1234\) is singular.* step 2"
    ):
        device.run(reams.inv, a, out=out)
    assert np.array_equal(np.asarray(out)[2, 8], np.eye(2))
    with pytest.raises(np.linalg.LinAlgError, match="cholesky: the matrix is not positive definite"):
        device.run(reams.cholesky, -a[0, 0])
    with pytest.raises(ValueError, match=r"as many rows as a, got shapes \(2, 2\) for a and \(3,\) for b$"):
        reams.solve(np.eye(2), np.ones(3))


def test_empty_matrices():
    assert reams.det(np.zeros((2, 0, 0))).tolist() == [1, 1] and reams.slogdet(np.zeros((0, 0))) == (1, 0)
    assert np.array_equal(reams.qr(np.zeros((3, 0)), "complete").Q, np.eye(3))


def test_diffusion_tensors(solver):
    a = np.load(shared_data("cloud/dwi_tensors.npy"))
    info = solver.run(reams.cholesky, a, return_info=True)[1]
    assert np.array_equal(info > 0, np.linalg.eigvalsh(a)[:, 0] <= 0) and np.count_nonzero(info) == 28


@pytest.mark.parametrize(("count", "n"), [(4, 256), (1, 600)])
def test_threads_in_both_blas_and_the_batch(count, n, rng):
    a, b = random(rng, (count, n, n), "float64"), random(rng, (count, n, 1), "float64")
    for threads in [2, 8]:
        reams.set_num_threads(threads)
        assert_solves(a, reams.solve(a, b), b)
    reams.set_num_threads(None)
