import numpy as np
import pytest

import reams
from general_matrices import affordable, emulate_two_types, is_on_emulator, is_slow_to_emulate, need_real_gpu
from support import (
    FLOATING,
    Target,
    adjoint,
    assert_orthonormal,
    assert_same_bits,
    assert_within,
    bound,
    exact,
    hermitian,
    is_emulated,
    largest,
    norm,
    random,
    shared_data,
    with_spectrum,
)


def check_eigh(target, a):
    (w, v), info = target.run(reams.eigh, a, return_info=True)
    alone = target.run(reams.eigvalsh, a)
    assert not info.any()
    assert (w.dtype, v.dtype) == (np.finfo(a.dtype).dtype, a.dtype)
    unit = largest(a)
    scaled, values = exact(a) / unit, w / unit[..., 0]
    assert_within(
        norm(scaled - (exact(v) * values[..., None, :]) @ adjoint(exact(v))), bound(a) * norm(scaled)
    )
    assert_orthonormal(v)
    assert_within(np.linalg.norm(alone / unit[..., 0] - values, axis=-1), bound(a) * norm(scaled))
    assert np.all(w[..., 1:] >= w[..., :-1]) and np.all(alone[..., 1:] >= alone[..., :-1])

    # An entry at the very edge of 1% may fall on either side.
    size = np.abs(exact(v)) / np.abs(exact(v)).max(axis=-2, keepdims=True)
    leaders = [
        np.take_along_axis(v, np.argmax(size >= edge, -2)[..., None, :], -2) for edge in (0.98999, 0.99001)
    ]
    assert np.all(np.any([(x.real > 0) & (x.imag == 0) for x in leaders], axis=0))
    return w, v


def hard_matrices(rng, n, dtype):
    eps, steps = np.finfo(dtype).eps, np.arange(n)
    spectra = [
        1 + eps * rng.integers(0, 30, n),
        1 + np.sqrt(eps) * rng.standard_normal(n),
        (steps % 3) - 1.0,
        np.geomspace(1, eps**2, n),
        np.geomspace(1, eps, n) * (-1) ** steps,
        np.where(steps < max(1, n // 4), rng.standard_normal(n), 0),
    ]
    grading = np.geomspace(1, eps**1.5, n)
    column = random(rng, (n, 1), dtype) * grading[:, None]
    mask = np.tril(rng.random((n, n)) < 0.2)
    neighbours = np.eye(n, k=1) + np.eye(n, k=-1)
    others = [
        *hermitian(rng, (2, n, n), dtype),
        hermitian(rng, (n, n), dtype) * np.outer(grading, grading),
        hermitian(rng, (n, n), dtype) * np.outer(grading, grading)[::-1, ::-1],
        column @ adjoint(column),
        mask | mask.T,
        np.zeros((n, n)),
        np.eye(n),
        np.ones((n, n)),
        neighbours,
        neighbours + np.diag(np.abs(steps - (n - 1) / 2)),  # Wilkinson's: pairs that agree to many digits
        np.eye(n) + 3 * eps * neighbours,
    ]
    return np.concatenate([with_spectrum(rng, spectra, dtype), np.array(others).astype(dtype)])


@pytest.mark.parametrize("dtype", FLOATING)
def test_orders_to_40(device, dtype, rng):
    emulate_two_types(device, dtype)
    for n in [1, 2, 3, 5, 8, 9, 16, 17, 32, 33] if is_on_emulator(device) else range(1, 41):
        check_eigh(device, hard_matrices(rng, n, dtype))


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("n", [63, 64, 65, 96, 97, 127, 128, 129])
def test_orders_around_each_change_of_kernel(device, dtype, n, rng):
    emulate_two_types(device, dtype)
    check_eigh(device, affordable(device, hard_matrices(rng, n, dtype)))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_the_blocked_method_on_small_matrices(gpu, dtype, rng):
    reams.set_provider("blocked", "cuda")
    for n in [1, 2, 13, 37]:
        check_eigh(gpu, hard_matrices(rng, n, dtype)[:: 1 + n // 30])
        assert reams.last_provider() == "blocked"


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("n", [192, 257, 400])
def test_large_matrices(gpu, dtype, n, rng):
    need_real_gpu()
    a = hard_matrices(rng, n, dtype)
    check_eigh(
        gpu, np.concatenate([a, a[::4] * np.finfo(dtype).max ** 0.9, a[1::4] * np.finfo(dtype).max ** -0.8])
    )
    assert reams.last_provider() == "blocked"


@pytest.mark.parametrize("dtype", FLOATING)
def test_every_provider(target, dtype, rng):
    for n in [1, 2, 3, 4, 7, 16, 33]:
        check_eigh(target, hard_matrices(rng, n, dtype))
        assert target.provider in (None, reams.last_provider())


@pytest.mark.parametrize("dtype", FLOATING)
def test_magma(gpu, dtype, rng):
    Target("cuda", "magma").activate()
    for n in [3, 150]:
        check_eigh(gpu, hard_matrices(rng, n, dtype)[::3])
        assert reams.last_provider() == "magma"


def read_tridiagonal(path):
    _, d, e = np.loadtxt(path, skiprows=1, ndmin=2).T
    return np.diag(d) + np.diag(e[:-1], 1) + np.diag(e[:-1], -1)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_stcollection(device, dtype, rng):
    paths = [path for path in shared_data("stcollection").glob("*.dat") if not path.name.startswith("B_")]
    assert len(paths) > 50
    for path in sorted(paths):
        t = read_tridiagonal(path)
        if is_slow_to_emulate(device, len(t)):
            continue
        if dtype == "float32" and not 1e-30 < np.abs(t).max() < 1e30:
            t /= largest(t)
        q = np.linalg.qr(rng.standard_normal(t.shape))[0]
        dense = q @ t @ q.T
        pair = np.array([t, (dense + dense.T) / 2], dtype)
        # Enough copies that a CPU, too, uses its lanes where it has them.
        check_eigh(device, np.tile(pair, (8, 1, 1)) if device.device == "cpu" and len(t) <= 128 else pair)


def test_bunny(device):
    a = np.load(shared_data("cloud/bunny_covariances.npy"))
    w, _ = check_eigh(device, a)
    assert_within(np.abs(w - np.linalg.eigvalsh(exact(a))).max(-1), bound(a) * norm(exact(a)))


@pytest.mark.parametrize("n", [3, 12])
def test_scale_does_not_matter(target, n):
    block = np.array([[2, 1, 0], [1, 2, 0], [0, 0, 5.0]])
    for dtype, scales in [
        ("float32", 10.0 ** np.arange(-30, 31, 5)),
        ("float64", 10.0 ** np.arange(-300, 301, 50)),
    ]:
        w, _ = check_eigh(target, (scales[:, None, None] * np.kron(np.eye(n // 3), block)).astype(dtype))
        assert_within(np.abs(w / scales[:, None] / np.repeat([1, 3, 5], n // 3) - 1), 8 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [2, 12])
def test_ends_of_the_range(target, dtype, n):
    limits = np.finfo(dtype)
    for scale in [limits.smallest_subnormal, limits.tiny, limits.max / 4]:
        w, v = target.run(reams.eigh, np.kron(np.eye(n // 2), [[2, 1], [1, 2]]).astype(dtype) * scale)
        assert_within(np.abs(w / scale - np.repeat([1, 3], n // 2)), 8 * limits.eps)
        assert_orthonormal(v)


@pytest.mark.parametrize("n", [3, 20])
def test_a_diagonal_matrix_is_solved_exactly(device, n, rng):
    d = (rng.permutation(n) - 1.0) * 10.0 ** rng.integers(-9, 9, n)
    w, v = device.run(reams.eigh, np.diag(d))
    assert np.array_equal(w, np.sort(d)) and np.array_equal(v, np.eye(n)[:, np.argsort(d)])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("n", [3, 16])
def test_only_one_triangle_is_read(target, dtype, n, rng):
    a = hermitian(rng, (5, n, n), dtype)
    clean = target.run(reams.eigh, a)
    for uplo, unread in [("L", np.triu_indices(n, 1)), ("U", np.tril_indices(n, -1))]:
        spoiled = a.copy()
        spoiled[:, *unread] = np.nan
        if dtype == "complex128":
            spoiled.imag[:, range(n), range(n)] = np.nan
        for got, wanted in zip(target.run(reams.eigh, spoiled, uplo), clean, strict=True):
            assert_same_bits(got, wanted)


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("n", [3, 16, 33])
def test_every_provider_gives_the_same_vectors(target, dtype, n, rng):
    a = with_spectrum(rng, np.tile(np.arange(n), (3, 1)), dtype)
    v = np.linalg.eigh(exact(a))[1]
    leader = np.take_along_axis(
        v, np.argmax(np.abs(v) >= 0.99 * np.abs(v).max(1, keepdims=True), 1)[:, None], 1
    )
    assert_within(norm(target.run(reams.eigh, a).eigenvectors - v * np.abs(leader) / leader), n * bound(a))


def test_non_finite_input_is_nan_in_nan_out(target):
    off_diagonal = np.diag([1.0, 2, 3])
    off_diagonal[2, 0] = np.nan
    for a in [np.diag([np.nan, 2, 3]), np.diag([1, 2, -np.inf]), off_diagonal]:
        w, info = target.run(reams.eigvalsh, a, return_info=True)
        assert np.isnan(w).all() and info == -1
        assert all(np.isnan(result).all() for result in target.run(reams.eigh, a))


def test_cusolver_takes_a_large_batch_in_chunks(gpu, rng):
    reams.set_provider("cusolver", "cuda")
    check_eigh(gpu, hermitian(rng, (2, 101 if is_emulated() else 20_001, 2, 2), "float32")[:, ::-1])
    assert [event.name for event in reams.events("cuda")[-9:]].count("solve by cuSOLVER") >= 2


def test_the_blocked_method_takes_a_large_batch_in_chunks(gpu, rng):
    need_real_gpu()
    reams.set_provider("blocked", "cuda")
    check_eigh(gpu, hermitian(rng, (2, 20_001, 3, 3), "float32")[:, ::-1])
    assert [event.name for event in reams.events("cuda")[-9:]].count("solve by divide and conquer") >= 2
