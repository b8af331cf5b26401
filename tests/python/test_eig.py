import numpy as np
import pytest

import reams
from general_matrices import assert_leaders_positive, hard_matrices, phase_of_leaders
from support import DEVICES, FLOATING, assert_within, bound, exact, largest, norm, random, run_python, unitary


def residual(a, w, v):
    scaled, values = exact(a) / largest(a), exact(w) / largest(a)[..., 0]
    return norm(scaled @ exact(v) - exact(v) * values[..., None, :])


def check_eig(target, a, values_too=False):
    (w, v), info = target.run(reams.eig, a, return_info=True)
    assert not info.any()
    assert w.dtype == v.dtype == np.result_type(a, np.complex64)
    assert_within(residual(a, w, v), bound(a) * norm(exact(a) / largest(a)))
    assert_within(np.abs(np.linalg.norm(exact(v), axis=-2) - 1), bound(a))
    assert_leaders_positive(v)
    assert np.array_equal(w, np.sort(w))
    if a.dtype.kind == "f":
        assert np.array_equal(w, np.sort(w.conj()))
        assert not (v.imag * (w.imag == 0)[..., None, :]).any()
    if values_too:  # each is an eigenvalue of a matrix near A
        alone = target.run(reams.eigvals, a)
        shifted = (exact(a)[..., None, :, :] - alone[..., None, None] * np.eye(a.shape[-1])) / largest(a)[
            ..., None
        ]
        assert_within(np.linalg.svd(shifted)[1][..., -1].max(-1), bound(a) * norm(exact(a) / largest(a)))
        assert np.array_equal(alone, np.sort(alone))
    return w, v


def hard_eigenproblems(rng, n, dtype):
    q, noise = unitary(rng, (n, n), dtype), random(rng, (n, n), dtype)
    jordan = np.eye(n) + np.eye(n, k=1)
    companion = np.eye(n, k=-1)
    companion[0] = rng.standard_normal(n)
    steps = np.arange(n)
    others = [
        np.roll(np.eye(n), 1, 0),  # unchanged by a sweep with Wilkinson's shift
        np.eye(n)[rng.permutation(n)],
        jordan,
        jordan.T,
        q @ jordan @ q.conj().T,
        q @ np.eye(n, k=1) @ q.conj().T,
        noise - noise.T,
        noise + noise.T,
        np.eye(n, k=1) - np.eye(n, k=-1),
        companion,
        np.triu(n - np.maximum.outer(steps, steps), -1),  # Frank's
    ]
    return np.concatenate([hard_matrices(rng, n, n, dtype), np.array(others).astype(dtype)])


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 8, 9, 17, 32, 33])
def test_hard_matrices(device, dtype, n, rng):
    check_eig(device, hard_eigenproblems(rng, n, dtype), values_too=n in (3, 8))
    if device.device == "cuda":
        assert reams.last_provider() == ("team" if n <= 32 else "cusolver")


def test_cusolver_ignores_what_its_workspace_held(gpu):
    """A new process has only the one freed block to take its workspace from."""
    code = """
import numpy as np, reams
a, results = np.random.default_rng(0).standard_normal((3, 33, 33), "float32"), set()
for word in [0, -1, 0x7F7F7F7F]:
    reams.Tensor(np.full(2**24, word, "int32"), "cuda")
    w, v = (x.numpy() for x in reams.eig(reams.Tensor(a, "cuda")))
    results.add(w.tobytes() + v.tobytes())
print(len(results), np.isfinite(v).all())
"""
    assert run_python(code).split() == ["1", "True"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_matrices_that_stall_the_usual_shifts(device, dtype):
    """Two swaps, weakly coupled (Day, How the QR algorithm fails to converge and how to fix it, 1996)."""
    swaps, coupling = np.kron(np.eye(2), [[0, 1], [1, 0]]), np.zeros((4, 4))
    coupling[1, 2], coupling[2, 1] = 1, -1
    check_eig(device, (swaps + np.geomspace(1e-16, 1, 60)[:, None, None] * coupling).astype(dtype))


def test_every_small_matrix_of_signs(device):
    signs = np.indices([3] * 9).reshape(9, -1).T.reshape(-1, 3, 3) - 1
    check_eig(device, signs.astype("float32"))


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("n", [3, 12])
def test_every_provider_gives_the_same_answer(target, dtype, n, rng):
    a = random(rng, (4, n, n), dtype)
    w, v = np.linalg.eig(exact(a))
    order = np.argsort(w.astype(complex))
    w, v = np.take_along_axis(w, order, -1), np.take_along_axis(v, order[:, None], -1)
    got = check_eig(target, a)
    assert_within(np.abs(got[0] - w), 10 * bound(a))
    assert_within(norm(got[1] - v / phase_of_leaders(v)), 10 * bound(a))


@pytest.mark.parametrize(("dtype", "reach"), [("float32", 1e15), ("complex128", 1e120)])
@pytest.mark.parametrize("n", [3, 12])
def test_balancing_undoes_a_change_of_units(device, dtype, reach, n, rng):
    a = random(rng, (4, n, n), dtype)
    units = 2.0 ** np.round(np.log2(np.geomspace(1, reach, n)))
    w, _ = check_eig(device, (a * units[:, None] / units).astype(dtype))
    assert_within(np.abs(w - np.sort(np.linalg.eigvals(exact(a)).astype(complex))), 10 * bound(a))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_balancing_does_not_spoil_the_vectors(target, dtype, rng):
    small = np.array([[2, 3, 2, 2], [1, 3, 3, 3], [1, 3, 2, 1], [3, 1, 2, 1]])
    check_eig(target, (small * [1, 1e-5, 1e-10, 1e-15]).astype(dtype))
    for n in (12, 70) if target in DEVICES else (12,):
        graded = (random(rng, (3, n, n), dtype) * np.geomspace(1, 1e-15, n)).astype(dtype)
        check_eig(target, np.concatenate([graded, graded.swapaxes(1, 2)]))


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("n", [33, 47])
def test_subnormal_noise(device, dtype, n, rng):
    sizes = np.finfo(dtype).tiny * np.geomspace(1, 1e-6, 12)[:, None, None]
    check_eig(device, (np.eye(n) + sizes * random(rng, (12, n, n), dtype)).astype(dtype), values_too=True)


@pytest.mark.parametrize("n", [4, 12])
def test_a_permuted_triangle_is_solved_exactly(device, n, rng):
    order, t = rng.permutation(n), np.tril(rng.integers(1, 4, (n, n))).astype(float)
    assert np.array_equal(check_eig(device, t[order][:, order])[0], np.sort(np.diag(t)))


@pytest.mark.parametrize(("dtype", "reach"), [("float32", 30), ("float64", 300)])
def test_scale_does_not_matter(target, dtype, reach):
    scales = np.logspace(-reach, reach, 13)
    w, _ = check_eig(target, (scales[:, None, None] * [[2, 1, 0], [1, 2, 0], [0, 0, 5]]).astype(dtype))
    assert_within(np.abs(w / scales[:, None] / [1, 3, 5] - 1), 8 * np.finfo(dtype).eps)


def test_imaginary_parts_that_underflow():
    for n in range(25, 41):
        a = np.full((n, n), 2.0**-900)
        assert_within(residual(a, *reams.eig(a)), bound(a) * n)


def test_non_finite_input(target, rng, capfd):
    a = random(rng, (5, 5), "float64")
    a[1, 3] = np.nan
    results, info = target.run(reams.eig, a, return_info=True)
    assert info == -1 and all(np.isnan(result).all() for result in results)
    with pytest.raises(np.linalg.LinAlgError, match="eig: the matrix holds NaN or infinity"):
        target.run(reams.eig, a)
    assert capfd.readouterr() == ("", "")
