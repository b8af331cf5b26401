import numpy as np
import pytest

import reams
from general_matrices import (
    affordable,
    assert_leaders_positive,
    emulate_two_types,
    hard_matrices,
    is_slow_to_emulate,
    need_real_gpu,
    phase_of_leaders,
    with_singular_values,
)
from reams._dispatch import gather, run
from support import (
    FLOATING,
    adjoint,
    assert_orthonormal,
    assert_same_bits,
    assert_within,
    bound,
    exact,
    is_emulated,
    largest,
    norm,
    random,
    shared_data,
)


def check_svd(target, a, full=False, values_too=False):
    (u, s, vh), info = target.run(reams.svd, a, full, return_info=True)
    (m, n), k = a.shape[-2:], min(a.shape[-2:])
    assert not info.any()
    assert (u.dtype, s.dtype, vh.dtype) == (a.dtype, np.finfo(a.dtype).dtype, a.dtype)
    assert (u.shape[-2:], vh.shape[-2:]) == (((m, m), (n, n)) if full else ((m, k), (k, n)))
    unit = largest(a)
    scaled, values = exact(a) / unit, s / unit[..., 0]
    product = (exact(u[..., :k]) * values[..., None, :]) @ exact(vh[..., :k, :])
    assert_within(norm(scaled - product), bound(a) * norm(scaled))
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vh))
    assert_leaders_positive(u)
    assert np.all(s[..., 1:] <= s[..., :-1]) and not np.signbit(s).any()
    if values_too:
        alone = target.run(reams.svdvals, a)
        assert_within(np.linalg.norm(alone / unit[..., 0] - values, axis=-1), bound(a) * norm(scaled))
        assert np.all(alone[..., 1:] <= alone[..., :-1])
    return u, s, vh


@pytest.mark.parametrize("dtype", FLOATING)
def test_square_matrices(device, dtype, rng):
    emulate_two_types(device, dtype)
    for n in [*range(1, 10), 12, 15, 16, 17, 24, 31, 32, 33]:
        check_svd(device, hard_matrices(rng, n, n, dtype), values_too=n in (3, 16))


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("n", [64, 65, 128, 129])
def test_orders_around_each_change_of_kernel(device, dtype, n, rng):
    emulate_two_types(device, dtype)
    check_svd(device, affordable(device, hard_matrices(rng, n, n, dtype)), values_too=n > 128)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_the_blocked_method_on_small_matrices(gpu, dtype, rng):
    """Its last block of each level may be short, or have no partner."""
    reams.set_provider("blocked", "cuda")
    for m, n in [(1, 1), (2, 2), (13, 9), (9, 13), (37, 37)]:
        check_svd(gpu, hard_matrices(rng, m, n, dtype)[:: 1 + m // 30], full=m > n, values_too=m < n)
        assert reams.last_provider() == "blocked"


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("shape", [(192, 192), (257, 257), (300, 161), (161, 300), (450, 140)], ids=str)
def test_large_matrices(gpu, dtype, shape, rng):
    need_real_gpu()
    a = hard_matrices(rng, *shape, dtype)
    check_svd(gpu, a, values_too=True)
    check_svd(gpu, a[::4] * np.finfo(dtype).max ** 0.9, full=True)
    check_svd(gpu, a[1::4] * np.finfo(dtype).max ** -0.8, full=True)
    assert reams.last_provider() == "blocked"


def test_errors_of_close_values_do_not_add_up(gpu, rng):
    """If the factors of Loewner's formula all round one way, orthogonality is lost as n^1.5."""
    n, eps = 128 if is_emulated() else 1000, np.finfo("float32").eps
    a = with_singular_values(rng, n, n, 1 + np.sqrt(eps) * rng.standard_normal(n), "float32")
    u = exact(check_svd(gpu, a)[0])
    assert_within(norm(u.T @ u - np.eye(n)), n * eps)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(
    "shape", [(3, 1), (4, 3), (7, 2), (13, 9), (16, 1), (31, 17), (60, 3), (150, 16)], ids=str
)
def test_rectangular_matrices(device, dtype, shape, rng):
    for m, n in [shape, shape[::-1]]:
        a = hard_matrices(rng, m, n, dtype)
        check_svd(device, a, values_too=shape in [(4, 3), (13, 9), (60, 3)])
        check_svd(device, a[::3], full=True)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_the_phases_of_very_many_long_vectors(gpu, dtype, rng):
    a = random(rng, (4, 530, 2), dtype)
    a[1, 400, 0], a[2, :, 1] = 1000, 0
    u = check_svd(gpu, a, full=True)[0]
    a[3, 7, 1] = np.nan
    (spoiled, _, vh), info = gpu.run(reams.svd, a, return_info=True)
    assert info.tolist() == [0, 0, 0, -1] and np.isnan(spoiled[3]).all() and np.isnan(vh[3]).all()
    assert_same_bits(spoiled[:3], u[:3])
    check_svd(gpu, a[:3].mT, full=True)


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("shape", [(33, 8), (65, 7), (256, 5), (100, 16), (500, 11), (1000, 2)], ids=str)
def test_tall_matrices(gpu, dtype, shape, rng):
    need_real_gpu()
    a = hard_matrices(rng, *shape, dtype)
    check_svd(gpu, a, values_too=True)
    check_svd(gpu, a[::4], full=True)


@pytest.mark.parametrize("dtype", FLOATING)
def test_every_provider(target, dtype, rng):
    for m, n in [(1, 1), (2, 2), (3, 3), (4, 4), (7, 7), (13, 9), (9, 13), (33, 33)]:
        check_svd(target, hard_matrices(rng, m, n, dtype), full=m > n)
        assert target.provider in (None, reams.last_provider())


def read_bidiagonal(path):
    _, d, e = np.loadtxt(path, skiprows=1, ndmin=2).T
    return np.diag(d) + np.diag(e[:-1], 1)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_stcollection(device, dtype, rng):
    paths = sorted(shared_data("stcollection").glob("B_*.dat"))
    assert len(paths) > 20
    for path in paths:
        b = read_bidiagonal(path)
        if is_slow_to_emulate(device, len(b)):
            continue
        if dtype == "float32" and not 1e-30 < np.abs(b).max() < 1e30:
            b /= largest(b)
        q, p = np.linalg.qr(rng.standard_normal((2, *b.shape)))[0]
        a = np.array([b, b.T, b[::-1, ::-1].T, q @ b @ p] if len(b) <= 128 else [b], dtype)
        # Enough copies that a CPU, too, uses its lanes where it has them.
        check_svd(device, np.tile(a, (4, 1, 1)) if device.device == "cpu" and len(b) <= 128 else a)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [3, 4, 8, 16])
def test_bidiagonals_with_entries_of_every_size(device, dtype, n, rng):
    eps = np.finfo(dtype).eps
    sizes = [0, eps**3, eps**2, eps / 60, eps / 2, eps, 3 * eps, np.sqrt(eps), 1, 1, 1 + eps, 1 + 4 * eps]
    entries = rng.choice(sizes, (1500 // n, n, n)) * rng.choice([-1, 1], (1500 // n, n, n))
    check_svd(device, (entries * (np.eye(n) + np.eye(n, k=1))).astype(dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_close_values_seen_from_afar(gpu, dtype, rng):
    """Divide and conquer must tell neighbours apart where its distances to them round to one number."""
    values = np.tile(np.arange(32) % 3, (60, 1))
    check_svd(gpu, with_singular_values(rng, 32, 32, values, dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [3, 12])
def test_scale_does_not_matter(target, dtype, n):
    limits = np.finfo(dtype)
    powers = np.arange(-30, 31, 5) * (1 if dtype == "float32" else 10)
    scales = np.array([*10.0**powers, limits.smallest_subnormal, limits.tiny, limits.max / 8], dtype)
    block = np.kron(np.eye(n // 3), [[2, 1, 0], [1, 2, 0], [0, 0, 5]]).astype(dtype)
    _, s, _ = check_svd(target, scales[:, None, None] * block)
    assert_within(np.abs(s / scales[:, None] / np.repeat([5, 3, 1], n // 3) - 1), 8 * limits.eps)


@pytest.mark.parametrize("n", [4, 16])
def test_exact_zeros_stay_exact(device, n):
    for a, rank in [(np.zeros((n, n)), 0), (np.diag(np.arange(n) * 1.0), n - 1), (np.eye(n, k=1), n - 1)]:
        assert np.count_nonzero(device.run(reams.svd, a).S) == rank


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("shape", [(3, 3), (3, 4), (13, 9), (9, 13), (60, 3), (3, 60)], ids=str)
def test_every_provider_gives_the_same_vectors(target, dtype, shape, rng):
    k = min(shape)
    a = with_singular_values(rng, *shape, np.tile(np.arange(k, 0, -1), (3, 1)), dtype)
    u, _, vh = np.linalg.svd(exact(a), full_matrices=False)
    got = target.run(reams.svd, a, False)
    assert_within(norm(got.U - u / phase_of_leaders(u)), k * bound(a))
    assert_within(norm(got.Vh - vh * phase_of_leaders(u).swapaxes(-1, -2)), k * bound(a))


@pytest.mark.parametrize("shape", [(3, 3), (9, 13), (60, 3)], ids=str)
def test_either_side_alone(target, shape, rng):
    """Only the C functions can leave an output out, so this goes in below the module's own."""
    a = random(rng, (2, *shape), "float32")
    expected, inputs = target.run(reams.svd, a, False), gather("svd", [reams.Tensor(a, target.device)])
    for k in (0, 2):
        alone = run("svd", *inputs, {"mode": "thin"}, [None if i == k else False for i in range(3)])[k]
        assert_within(norm(np.asarray(alone) - expected[k]), bound(a))


def test_non_finite_input(target):
    for a in [
        np.ones((4, 4)) + np.diag([np.inf, 0, 0, 0]),
        np.diag([np.nan, 2, 3]),
        np.full((60, 3), np.nan),
    ]:
        for full in [False, True]:
            results, info = target.run(reams.svd, a, full, return_info=True)
            assert info == -1 and all(np.isnan(result).all() for result in results)
        s, info = target.run(reams.svd, a, compute_uv=False, return_info=True)
        assert info == -1 and np.isnan(s).all()
        with pytest.raises(np.linalg.LinAlgError, match="svd: the matrix holds NaN or infinity"):
            target.run(reams.svd, a)


@pytest.mark.parametrize("shape", [(2, 3, 0), (2, 0, 3)], ids=str)
@pytest.mark.parametrize("full", [False, True])
def test_empty_matrices_are_as_in_numpy(device, shape, full):
    a = np.zeros(shape)
    for got, wanted in zip(device.run(reams.svd, a, full), np.linalg.svd(a, full), strict=True):
        assert_same_bits(got, wanted)
