"""What the planner fuses, what it shares, and what it leaves to ordinary calls."""

import numpy as np
import pytest

import reams
from fused_programs import assert_trees_close, loop
from reams import _graph
from reams._contexts import context
from support import FLOATING, Target, positive_definite, random, run_python

CPU = Target("cpu")


def check(device, function, *arrays, kernels=None, tolerance=1e-12):
    """Gives the explanation."""
    fused = reams.fuse(function)
    assert_trees_close(device.run(fused, *arrays), function(*arrays), tolerance)
    program = fused.trace(*map(device.put, arrays))
    assert kernels in (None, program.kernels), program.explain()
    return program.explain()


def happenings(device, verbs):
    return [event for event in reams.events(device) if event.name.startswith(verbs)]


def news(device, verbs, call):
    """What the call adds to the device's log."""
    before = happenings(device, verbs)
    call()
    return [event.name for event in happenings(device, verbs) if event not in before]


def normals(points):
    centred = points - points.mean(-2, keepdims=True)
    return np.abs(np.linalg.eigh(centred.mT @ centred)[1][..., 0])


ONE_KERNEL = {
    "the rows are the batch": (lambda x, r: np.tanh(x @ r.T) + x, [(50, 3), (3, 3)]),
    "the batch is last": (lambda x: np.stack([x[1] * x[2], x[0] / np.linalg.norm(x, axis=0)]), [(3, 50)]),
    "two batch axes broadcast": (lambda a, b: np.linalg.det(a * b + 1), [(5, 1, 2, 2), (9, 2, 2)]),
    "a shared matrix is inverted": (lambda r, x: np.linalg.inv(r) @ x - x, [(3, 3), (50, 3, 1)]),
    "a vector is scaled by a determinant": (
        lambda a, x: np.linalg.det(a)[:, None] * x,
        [(50, 2, 2), (50, 3)],
    ),
    "64 points by 3": (normals, [(40, 64, 3)]),
    "a long row meets a shared matrix": (lambda x, w: np.exp(x / 9) @ w + 1, [(40, 65), (65, 6)]),
    "one factorisation": (lambda a: np.linalg.eigvalsh(a), [(40, 3, 3)]),
}


@pytest.mark.parametrize("name", ONE_KERNEL)
def test_the_batch_is_found_wherever_it_is(device, rng, name):
    function, shapes = ONE_KERNEL[name]
    check(device, function, *(rng.standard_normal(shape) for shape in shapes), kernels=1, tolerance=1e-11)


APART = {
    "mixes the members": (lambda a: np.linalg.inv(a)[::-1] * 2 + a, (9, 2, 2)),
    "up to order 32": (lambda a: np.linalg.inv(a + 9 * np.eye(33)) * 2 + a, (2, 33, 33)),
    "general eigenproblem": (lambda a: np.abs(reams.eigvals(a * 2 + 1)).max(-1), (9, 3, 3)),
    "long axis": (lambda x: x[1:] * x[:-1] + 1, (5000,)),
    "one large product": (lambda x: np.tanh(x @ np.eye(30, 90)) + 1, (200, 30)),
    "empty": (lambda x: x[:, :0].sum(-1) + 1, (9, 3)),
}


@pytest.mark.parametrize("reason", APART)
def test_what_is_not_fused_runs_as_ordinary_calls(rng, reason):
    function, shape = APART[reason]
    assert reason in check(CPU, function, rng.standard_normal(shape))


def test_every_pair_of_a_long_list(rng):
    check(CPU, lambda x: np.exp(-((x[:, None] - x[None]) ** 2).sum(-1)).sum(0), rng.standard_normal((300, 3)))


def test_a_step_that_needs_a_sum_over_the_batch_is_taken_by_the_host(rng):
    def settle(scan, x, weights):
        return scan(lambda x, w: (np.sin(x) * w + x.mean(0), x.sum()), x, weights)

    x, weights = rng.standard_normal((3000, 2)), rng.standard_normal(4)
    fused = reams.fuse(lambda x, w: settle(reams.scan, x, w))
    assert_trees_close(fused(x, weights), settle(loop, x, weights))
    assert "4 steps the host takes" in fused.trace(x, weights).explain()


def test_carries_with_unrelated_batches_are_not_crossed(rng):
    def both(scan, a, b):
        return scan(lambda carry, _: ((np.sin(carry[0]), np.cos(carry[1])), None), (a, b), length=3)[0]

    a, b = rng.standard_normal(300_000), rng.standard_normal(400_000)
    assert_trees_close(reams.fuse(lambda a, b: both(reams.scan, a, b))(a, b), both(loop, a, b))


def test_an_empty_batch_has_an_empty_status():
    solve = reams.fuse(lambda a, b: np.linalg.solve(a, np.linalg.inv(b)))
    x, status = solve(np.ones((0, 2, 2)), np.eye(2), return_info=True)
    assert (x.shape, status.shape) == ((0, 2, 2), (0,))
    with pytest.raises(np.linalg.LinAlgError, match="inv"):
        solve(np.ones((0, 2, 2)), np.zeros((2, 2)))


def test_types_mix_in_one_kernel(device, rng):
    def mixed(a, x, counts):
        wide = np.linalg.cholesky(a) * x[:, None, None]
        return np.where((counts > 2**40)[:, None, None], wide, -wide), (x * 1e12).astype(
            np.int64
        ) + counts * 3

    counts = 2**40 + rng.integers(-1, 3, 40)
    check(
        device,
        mixed,
        positive_definite(rng, (40, 2, 2), "float32"),
        rng.standard_normal(40),
        counts,
        kernels=1,
        tolerance=1e-6,
    )


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_a_fit_in_single_precision_is_one_kernel(device, rng, dtype):
    a, b = random(rng, (40, 6, 2), dtype), random(rng, (40, 6, 1), dtype)
    a[3] *= 1e-30
    b[3] *= 1e30
    fit = reams.fuse(lambda a, b: reams.lstsq(a, b, return_info=True))
    (x, *_), status = device.run(fit, a, b)
    assert np.flatnonzero(status).tolist() == [3] and status[3] == -2 and np.isnan(x[3]).all()
    assert_trees_close(x[4:], reams.lstsq(a[4:], b[4:])[0], 1e-6)
    assert fit.trace(device.put(a), device.put(b)).kernels == 1


OPERATIONS = {
    "solve": lambda a: reams.solve(a, a.mT),
    "cholesky_solve": lambda a: reams.cholesky_solve(reams.cholesky(a), a),
    "lu_solve": lambda a: reams.lu_solve(reams.lu_factor(a), a.mT),
    "slogdet": lambda a: reams.slogdet(a)[1],
    "qr": lambda a: reams.qr(a)[1],
    "eigh": lambda a: reams.eigh(a)[0],
    "wide svd": lambda a: reams.svd(a[:, :2], full_matrices=False)[1],
    "polar": lambda a: reams.polar(a)[1],
    "nearest_rotation": reams.nearest_rotation,
    "matrix_function": lambda a: reams.matrix_function(a, "power", -0.5),
    "lstsq": lambda a: reams.lstsq(a[..., :2], a)[0],
    "pinv": reams.pinv,
    "matrix_rank": reams.matrix_rank,
    "cond": lambda a: reams.cond(a, 1 if a.shape[-1] == 8 else None),
    "expm": reams.expm,
    "generalized_eigh": lambda a: reams.generalized_eigh(a[:, ::-1, ::-1], a)[0],
    "ldl": lambda a: reams.ldl_solve(
        reams.ldl_factor(a[:, ::-1] + a[:, :, ::-1] - 99 * np.eye(a.shape[-1], dtype="f4")[::-1]), a
    ),
    "pivoted_cholesky": lambda a: reams.pivoted_cholesky(a, max_rank=2).L,
    "solve_tridiagonal": lambda a: reams.solve_tridiagonal(a[:, 0, 1:], a[:, 0] + 20, a[:, 1, 1:], a),
    "lu": lambda a: sum(reams.lu(a[:, ::-1])),
    "cholesky_inverse": reams.cholesky_inverse,
    "householder_product": lambda a: reams.householder_product(a, a[:, 0] / 9),
    "norm": lambda a: np.linalg.norm(a, "nuc", (-2, -1)),
}


@pytest.mark.parametrize("n", [3, 8, 32])
@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("name", OPERATIONS)
def test_each_dense_operation_fuses(rng, name, dtype, n):
    a = positive_definite(rng, (5, n, n), dtype)
    check(CPU, lambda a: OPERATIONS[name](a + a) * 2, a, kernels=1, tolerance=1e4 * np.finfo(dtype).eps)


def test_division_and_maximum_keep_nan_and_subnormals(device):
    values = np.float32([np.nan, np.inf, -np.inf, 0, 1e-42, -3e-39, 3e38, 1, -7])
    a, b = values[:, None], values

    def edges(a, b):
        return a / b, np.maximum(a, b), np.minimum(a, b), a * 0, np.sqrt(a), np.sign(a), np.isfinite(a + b)

    with np.errstate(all="ignore"):
        for got, expected in zip(device.run(reams.fuse(edges), a, b), edges(a, b), strict=True):
            np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("dtype", FLOATING)
def test_a_norm_does_not_overflow(rng, dtype):
    x = random(rng, (20, 5), dtype)
    for scale in np.finfo(dtype).max / 64, np.finfo(dtype).tiny * 64:
        got = reams.fuse(lambda x, scale=scale: np.linalg.norm(x * scale, axis=-1) / scale)(x)
        np.testing.assert_allclose(got, np.linalg.norm(x, axis=-1), rtol=200 * np.finfo(dtype).eps)


@pytest.mark.parametrize("batch", [(30011,), (7, 4301)], ids=str)
def test_a_sum_over_the_batch_has_the_same_bits_on_any_threads(batch, rng):
    fused = reams.fuse(lambda a: (np.linalg.inv(a) @ a.mT).sum(-3))
    a, sums = positive_definite(rng, (*batch, 3, 3), "float32"), set()
    try:
        for threads in 1, 2, 5:
            reams.set_num_threads(threads)
            sums.add(fused(a).tobytes())
    finally:
        reams.set_num_threads(None)
    assert len(sums) == 1
    assert_trees_close(fused(a), (np.linalg.inv(a) @ a.mT).astype(float).sum(-3).astype("f4"), 1e-5)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_sum_over_a_ragged_batch(device, rng, dtype):
    a = random(rng, (4, 301, 3, 3), dtype)
    check(device, lambda a: ((a @ a).sum((0, 1)), (a * a).sum(1)), a, tolerance=100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", [*FLOATING, "int32", "int64"])
@pytest.mark.parametrize("length", [2049, 2176, 2200])
def test_sums_along_the_lines_of_a_batch(dtype, length, rng):
    """Beside a total, plain outputs, and a sum whose terms lack an axis."""

    def sums(x, t, gain):
        y = x * t[:, None] + gain
        return y.sum(-2), (y * y).sum((0, 2)), y.sum(), (t * gain[0, ..., 0]).sum(-1), y, t + t

    shapes = [(3, 20, length, 2), (length,), (3, 20, 1, 1)]
    arrays = [
        rng.integers(-3, 4, s) + (1j * rng.integers(2, size=s) if "complex" in dtype else 0) for s in shapes
    ]
    check(CPU, sums, *(a.astype(dtype) for a in arrays), tolerance=0)


def test_statuses_of_different_shapes_go_together_by_member(rng):
    a, b = positive_definite(rng, (4, 2, 2), "float64"), positive_definite(rng, (4, 4, 2, 2), "float64")
    a[1], b[2, 3] = -a[1], 0
    _, status = reams.fuse(lambda a, b: np.linalg.solve(b, np.linalg.cholesky(a)[:, None]))(
        a, b, return_info=True
    )
    assert np.argwhere(status).tolist() == [[1, 0], [1, 1], [1, 2], [1, 3], [2, 3]]


def test_an_unfused_program_makes_equal_constants_once():
    graph, dtype = _graph.Graph(), np.dtype(float)
    given = total = graph.input(dtype, (3,))
    for number in 1, 2, 1, 2, 1:
        (total,) = graph.apply("add", [total, graph.full(dtype, (3,), number)])
    program = _graph.Program(graph, [given], [total, graph.full(dtype, (3,), 2)], _graph.UNCHECKED)
    assert program.explain(context("cpu"))[0] == 5 + 2
    assert [x.tolist() for x in program.run_plainly((np.arange(3.0),))] == [[7, 8, 9], [2, 2, 2]]


def test_tracing_again_plans_nothing(rng):
    def loss(a, shift):
        w, v = np.linalg.eigh(a + shift * np.eye(3))
        q, s = np.linalg.qr(v * w[..., None, :])[0], np.linalg.svd(a, compute_uv=False)
        rest = reams.matrix_function(a, "sqrt") + np.linalg.pinv(a) + np.tril(reams.polar(a)[0])
        return (np.linalg.norm(q + rest, axis=-1) * s).mean() + np.linalg.slogdet(a)[1].sum()

    a, gradient = positive_definite(rng, (9, 3, 3), "float64"), reams.fuse(reams.grad(loss))
    assert news("cpu", "plan", lambda: gradient(a, 0.5)) == ["plan a program"]
    assert news("cpu", "plan", lambda: [gradient(a + k, 0.25 * k) for k in range(1, 9)]) == []


def test_the_groups_of_an_unrolled_loop_share_a_kernel(gpu, rng):
    def powers(a, x):
        for _ in range(800):
            x = np.sin(a @ x) + 0.5 * x
        return x

    a, x = random(rng, (33, 4, 4), "float64") / 9, random(rng, (33, 4, 1), "float64")
    loaded = news("cuda", ("compile", "load cached"), lambda: check(gpu, powers, a, x))
    assert reams.fuse(powers).trace(gpu.put(a), gpu.put(x)).kernels > len(loaded) and len(loaded) <= 2


def test_too_long_a_graph_is_refused():
    def long(x):
        for _ in range(20001):
            x = np.sin(x)
        return x

    with pytest.raises(ValueError, match=r"may have 20000 operations, and this has 20002; .* scan"):
        reams.fuse(long)(np.ones(3))


@pytest.mark.parametrize("provider", ["avx512", "avx2", "baseline"])
@pytest.mark.parametrize("dtype", FLOATING)
def test_each_kind_of_vectors(rng, provider, dtype):
    def work(a, b):
        return np.linalg.solve(a, a @ b @ b.mT), np.linalg.slogdet(a)[1].sum(), reams.lu_factor(a)[1]

    target = Target("cpu", provider)
    target.activate()
    try:
        a, b = positive_definite(rng, (150, 5, 5), dtype), random(rng, (150, 5, 3), dtype)
        check(target, work, a, b, tolerance=1000 * np.finfo(dtype).eps)
    finally:
        target.deactivate()


def test_threads_share_plans():
    code = """
        import concurrent.futures, numpy as np, reams
        def work(k):
            a = np.eye(2 + k % 5) * np.arange(1, 10 + k % 90)[:, None, None]
            return np.allclose(reams.fuse(lambda a: np.linalg.inv(a) @ a + k)(a), np.eye(2 + k % 5) + k)
        print(all(concurrent.futures.ThreadPoolExecutor(8).map(work, range(600))))
    """
    assert run_python(code.replace("\n        ", "\n")) == "True\n"
