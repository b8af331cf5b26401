"""What holds for every operation: any view in and out, right derivatives, and a bad matrix stands alone."""

import weakref

import numpy as np
import pytest

import reams
from every_operation import EVERY_OPERATION, as_list, has_status, results_of
from operations import ON_ANY_MATRIX, OPERATIONS
from support import (
    Guarded,
    Target,
    assert_orthonormal,
    assert_same_bits,
    assert_within,
    is_emulated,
    random,
    to_numpy,
)


def each_of(table):
    return pytest.mark.parametrize("operation", table.values(), ids=table)


def each_size_of(table):
    cases = [
        pytest.param(operation, n, dtype, id=f"{name}-{n}-{dtype}")
        for name, operation in table.items()
        for n in operation.sizes
        for dtype in ["float32", "complex128"]
    ]
    return pytest.mark.parametrize(("operation", "n", "dtype"), cases)


each_operation, each_size = each_of(EVERY_OPERATION), each_size_of(EVERY_OPERATION)
each_small_size = pytest.mark.parametrize(
    ("name", "n"), [(name, n) for name, operation in ON_ANY_MATRIX.items() for n in operation.sizes[:2]]
)


@pytest.fixture(autouse=True)
def spare_the_emulator(request):
    """It takes seconds over a large matrix, so it sees those in one type."""
    case = request.node.callspec.params if hasattr(request.node, "callspec") else {}
    is_costly = case.get("n", 0) > 32 and (case["dtype"] != "float32" or "earlier_calls" in request.node.name)
    if is_costly and case["device"].device == "cuda" and is_emulated():
        pytest.skip("for the CPU and a real GPU")


def run(target, operation, inputs, **keywords):
    """The outputs, and then the status if there is one."""
    return [np.asarray(x) for x in results_of(operation, map(target.put, inputs), **keywords)]


def outputs_of(target, operation, inputs):
    return run(target, operation, inputs)[: -1 if has_status(operation) else None]


def test_every_operation_has_a_row():
    assert set(EVERY_OPERATION) == set(reams._core.operations())


def assert_close(results, expected, n):
    for got, wanted in zip(results, expected, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        if got.dtype.kind == "i":
            assert np.array_equal(got, wanted)
        else:
            assert_within(np.abs(got - wanted), 100 * n * np.finfo(got.dtype).eps * np.abs(wanted).max())


def batch_for(n):
    """More than a warp or a vector of members where that is cheap, and never a whole number of them."""
    return (5, 9) if n <= 8 else (2, 9) if n <= 32 else (2, 2)


def spread_out(a):
    return np.repeat(a, 3, axis=-1)[..., ::3]


def padded(a):
    return np.pad(a, [(0, 1)] * a.ndim)[tuple(map(slice, a.shape))]


LAYOUTS = [
    lambda a: a.swapaxes(-1, -2).copy().swapaxes(-1, -2),
    lambda a: np.flip(np.flip(a).copy()),
    np.asfortranarray,
    spread_out,
    padded,
]


@each_size
def test_any_view_is_a_valid_input(device, operation, n, dtype, rng):
    inputs = operation.inputs(rng, batch_for(n), n, dtype)
    expected = run(device, operation, inputs)
    for layout in LAYOUTS:
        views = [device.put(layout(a)) for a in inputs]
        assert_close(run(device, operation, views), expected, n)
        for view, a in zip(views, inputs, strict=True):
            assert np.array_equal(to_numpy(view), a)
    repeated = [np.broadcast_to(a[:, :1], a.shape) for a in inputs]
    assert_close(run(device, operation, repeated), run(device, operation, [a.copy() for a in repeated]), n)


@each_size
def test_outputs_are_written_through_any_strides(device, operation, n, dtype, rng):
    inputs = operation.inputs(rng, batch_for(n), n, dtype)
    expected = outputs_of(device, operation, inputs)
    for spacing, by_columns in [(1, False), (3, True)]:
        outputs = [Guarded(device, e.shape, e.dtype, spacing, by_columns) for e in expected]
        run(device, operation, inputs, out=tuple(output.array for output in outputs))
        assert_close([output.read() for output in outputs], expected, n)


@each_size_of(OPERATIONS)
def test_one_bad_matrix_is_one_bad_matrix(device, operation, n, dtype, rng):
    inputs = operation.inputs(rng, (65 if n <= 16 else 3,), n, dtype)
    clean = run(device, operation, inputs)
    bad = np.arange(len(inputs[0])) % 32 == 1
    for poisoned in [k for k, a in enumerate(inputs) if a.dtype.kind != "i"]:
        spoiled = [a.copy() for a in inputs]
        is_right_hand_side = inputs[poisoned].shape[1:] == (n, 2)
        spoiled[poisoned].reshape(len(bad), -1)[bad, -1] = [np.nan, np.inf][: bad.sum()]
        *results, info = run(device, operation, spoiled)
        assert np.array_equal(info, np.where(bad, -1, 0))
        for place, (got, wanted) in enumerate(zip(results, clean, strict=False)):
            assert_same_bits(got[~bad], wanted[~bad])
            if is_right_hand_side and place < 2:  # it loses only its own solution and residual
                assert_same_bits(got[..., 0], wanted[..., 0])
                got = got[..., -1]
            assert np.all(got[bad] == -1 if got.dtype.kind == "i" else np.isnan(got[bad]))


@each_operation
@pytest.mark.parametrize("n", [3, 16])
def test_an_output_may_overlap_an_input(device, operation, n, rng):
    inputs = operation.inputs(rng, (40,), n, "float32")
    expected = outputs_of(device, operation, inputs)
    for k, wanted in enumerate(expected):
        if wanted.dtype != "float32" or wanted.size > inputs[0].size:
            continue
        first = reams.Tensor(inputs[0], device.device)
        backwards = first.as_strided(wanted.shape, [-s // 4 for s in wanted.strides], wanted.size - 1)
        out = [backwards if i == k else reams.Tensor(e, device.device) for i, e in enumerate(expected)]
        operation.function(first, *(reams.Tensor(a, device.device) for a in inputs[1:]), out=out)
        assert_close([backwards.numpy()], [wanted], n)


@each_operation
@pytest.mark.parametrize(("batch", "n"), [((0,), 3), ((2, 0), 3), ((3,), 0), ((), 0)])
def test_empty_dimensions(device, operation, batch, n, rng):
    ordinary = run(Target("cpu"), operation, operation.inputs(rng, (), 5, "float32"))

    def shape_like(a):
        return batch + tuple({4: max(n - 1, 0), 5: n}.get(extent, extent) for extent in a.shape)

    inputs = [np.zeros(shape_like(a), a.dtype) for a in operation.inputs(rng, (), 5, "float32")]
    results = run(device, operation, inputs)
    assert not (has_status(operation) and results[-1].any())
    for got, like in zip(results, ordinary, strict=True):
        assert got.shape == shape_like(like)


@each_operation
def test_more_members_than_a_grid_has_rows(device, operation, rng):
    n, few = operation.sizes[0], 7
    copies = 600 if device.device == "cuda" and is_emulated() else 10_000
    inputs = operation.inputs(rng, (few,), n, "float32")
    many = device.run(operation.function, *(np.concatenate([a] * copies) for a in inputs))
    expected = [np.concatenate([e] * copies) for e in outputs_of(device, operation, inputs)]
    assert_close(as_list(many), expected, n)


@each_operation
def test_threads_do_not_change_the_answer(operation, rng):
    """At the last size, a product has threads in the batch's loop in one run, and inside BLAS in another."""
    for n, count, most in [(3, 20_000, 3), (40, 70, 3), (130, 2, 3), (130, 2, 4)]:
        inputs = operation.inputs(rng, (count,), n, "float64")
        results = []
        for threads in [1, most]:
            reams.set_num_threads(threads)
            results.append(run(Target("cpu"), operation, inputs))
        reams.set_num_threads(None)
        assert_close(*results, n)


@each_operation
def test_read_only_dlpack_is_an_input_but_no_output(operation, rng):
    inputs = operation.inputs(rng, (), 3, "float64")
    shared = [reams.Tensor.from_dlpack(np.broadcast_to(a, (5, *a.shape))) for a in inputs]
    results = outputs_of(Target("cpu"), operation, shared)
    assert_close([x[4] for x in results], outputs_of(Target("cpu"), operation, inputs), 3)
    with pytest.raises(ValueError, match="read-only"):
        operation.function(
            *shared, out=[reams.Tensor.from_dlpack(np.broadcast_to(x, x.shape)) for x in results]
        )


@each_operation
@pytest.mark.parametrize("share", [np.asarray, reams.Tensor.from_dlpack], ids=["buffer", "dlpack"])
def test_inputs_are_let_go(operation, share, rng):
    inputs = [a.copy() for a in operation.inputs(rng, (2,), 3, "float64")]
    alive, results = list(map(weakref.ref, inputs)), results_of(operation, list(map(share, inputs)))
    del inputs
    assert results and not any(a() is not None for a in alive)


@each_size
def test_results_do_not_depend_on_earlier_calls(device, operation, n, dtype, rng):
    """The call between leaves NaN, or other large values, in whatever memory is used again."""
    inputs = operation.inputs(rng, (3,), n, dtype)
    first = [x.copy() for x in run(device, operation, inputs)]
    factors = np.array([1e9, np.nan, np.nan], dtype)
    run(device, operation, [a if a.dtype.kind == "i" else (a.T * factors).T for a in inputs])
    for got, wanted in zip(run(device, operation, inputs), first, strict=True):
        assert_same_bits(got, wanted)


# ---- Derivatives ----


def inner(a, b):
    return sum(np.vdot(x, y).real for x, y in zip(a, b, strict=True))


@each_operation
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_derivatives_agree_with_finite_differences(device, operation, dtype, rng):
    """Forward along a random direction, in every entry of every result; and reverse against that."""
    inputs = operation.inputs(rng, (2,), 3, dtype)
    moving = [k for k, a in enumerate(inputs) if a.dtype.kind != "i" and k not in operation.steps_in]
    primals = [inputs[k] for k in moving]
    tangents = [random(rng, a.shape, dtype) for a in primals]

    def function(*arrays):
        given = dict(enumerate(inputs)) | dict(zip(moving, arrays, strict=True))
        return [x for x in as_list(operation.function(*given.values())) if x.dtype.kind != "i"]

    def on_device(arrays):
        return [device.put(a) for a in arrays]

    h = 1e-6
    ahead, behind = (function(*(a + s * t for a, t in zip(primals, tangents, strict=True))) for s in (h, -h))
    results, changes = reams.jvp(function, on_device(primals), on_device(tangents))
    assert_close([np.asarray(x) for x in results], function(*primals), 3)
    changes = [np.asarray(x) for x in changes]
    for change, x, y in zip(changes, ahead, behind, strict=True):
        assert_within(np.abs(change - (x - y) / (2 * h)), 1e-7 * (1 + np.abs(change).max()))

    cotangents = [random(rng, x.shape, x.dtype) for x in changes]
    gradients = [np.asarray(x) for x in reams.vjp(function, *on_device(primals))[1](cotangents)]
    assert [(x.shape, x.dtype) for x in gradients] == [(x.shape, x.dtype) for x in primals]
    scale = np.sqrt(inner(gradients, gradients) * inner(tangents, tangents))
    assert_within(abs(inner(gradients, tangents) - inner(cotangents, changes)), 1e-12 * scale)


# ---- Hard matrices, in place of the first input ----


def is_failed(x):
    return x == -1 if x.dtype.kind == "i" else np.isnan(x)


@each_small_size
def test_non_finite_input_gives_no_plausible_numbers(device, name, n, rng, capfd):
    operation = OPERATIONS[name]
    a, *others = operation.inputs(rng, (3,), n, "float32")
    a[:] = np.diag(1.0 + np.arange(n))
    a[1] += 1
    a[0, 0, 0], a[1, 0, 0], a[2] = np.nan, np.inf, -np.inf
    *results, info = run(device, operation, [a, *others])
    assert np.all(info == -1) and all(is_failed(x).all() for x in results)
    try:
        assert all(is_failed(x).all() for x in as_list(device.run(operation.function, a, *others)))
    except reams.LinAlgError as error:
        assert str(error).startswith(f"{name}: the matrix at batch index (0") and "NaN" in str(error)
    assert capfd.readouterr() == ("", "")


UNREAD = dict.fromkeys(["eigh", "eigvalsh", "matrix_function", "cholesky", "cholesky_solve"], "upper")
UNREAD |= dict.fromkeys(["cholesky_inverse", "pivoted_cholesky", "ldl_factor"], "upper")
UNREAD |= dict.fromkeys(["generalized_eigh", "generalized_eigvalsh"], "upper")
UNREAD["solve_triangular"] = "lower"


@each_small_size
def test_nan_matters_only_where_it_is_read(device, name, n, rng):
    operation = OPERATIONS[name]
    a, *others = operation.inputs(rng, (2,), n, "float32")
    clean, below = run(device, operation, [a, *others]), np.tri(n, k=-1, dtype=bool)
    for triangle, places in {"lower": below, "upper": below.T}.items():
        results = run(device, operation, [np.where(places, np.float32("nan"), a), *others])
        if UNREAD.get(name) == triangle:
            for got, wanted in zip(results, clean, strict=True):
                assert_same_bits(got, wanted)
        else:
            assert np.all(results[-1] == -1)


ORTHONORMAL = {"eigh": [1], "svd": [0, 2], "qr": [0], "polar": [0], "nearest_rotation": [0]}


@each_small_size
def test_degenerate_members_stand_alone(device, name, n, rng):
    """Zero, repeated and rank-deficient ones, in two orders: nothing is carried from one to the next."""
    operation = OPERATIONS[name]
    a, *others = operation.inputs(rng, (6,), n, "float32")
    a[1:5] = [np.eye(n), np.diag(np.arange(n)), np.ones((n, n)), np.zeros((n, n))]
    *results, info = run(device, operation, [a, *others])
    backwards = run(device, operation, [x[::-1].copy() for x in [a, *others]])
    for got, wanted in zip(backwards, [*results, info], strict=True):
        assert_same_bits(got[::-1], wanted)
    assert np.all(info >= 0) and not info[[0, 1, 5]].any()
    for x in results:
        assert not np.isnan(x[info == 0]).any()
        assert name in ("lu_factor", "ldl_factor") or is_failed(x[info > 0]).all()
    for k in ORTHONORMAL.get(name, []):
        assert_orthonormal(results[k])


def times(*degrees):
    """Each result is homogeneous in the first input, of that degree."""
    return lambda results, s, n: [x * s**d if d else x for x, d in zip(results, degrees, strict=True)]


# From the results for A, those for s A.
SCALED = {
    **dict.fromkeys(["eigvalsh", "eigvals", "svdvals", "generalized_eigvalsh"], times(1)),
    **dict.fromkeys(["eigh", "eig", "generalized_eigh"], times(1, 0)),
    **dict.fromkeys(["polar", "qr"], times(0, 1)),
    **dict.fromkeys(["inv", "pinv", "solve", "solve_triangular", "lu_solve"], times(-1)),
    **dict.fromkeys(["matrix_rank", "cond", "nearest_rotation"], times(0)),
    "svd": times(0, 1, 0),
    "lstsq": times(-1, 0, 0, 1),
    "solve_lstsq": times(-1, 0, 0),
    "cholesky": times(0.5),
    **dict.fromkeys(["cholesky_solve", "cholesky_inverse"], times(-2)),
    "pivoted_cholesky": times(0.5, 0, 0),
    "lu": times(0, 0, 1),
    "ldl_factor": lambda results, s, n: [scaled_blocks(*results, s), results[1]],
    "det": lambda results, s, n: [results[0] * s**n],
    "slogdet": lambda results, s, n: [results[0], results[1] + n * float(np.log(s))],
    "lu_factor": lambda results, s, n: [scaled_factors(results[0], s), results[1]],
    "matrix_function": lambda results, s, n: [results[0] + float(np.log(s)) * np.eye(n, dtype="f4")],
}


def scaled_factors(lu, s):
    return np.tril(lu, -1) + s * np.triu(lu)


def scaled_blocks(ld, pivots, s):
    opens_pair = (pivots < 0) & (np.cumsum(pivots < 0, -1) % 2 == 1)
    n = ld.shape[-1]
    return np.where(np.eye(n) + np.eye(n, k=-1) * opens_pair[..., None, :], s * ld, ld)


@pytest.mark.parametrize(("name", "n"), [case for case in each_small_size.args[1] if case[0] != "expm"])
@pytest.mark.parametrize("exponent", [-30, 30])
def test_there_are_no_absolute_thresholds(device, name, n, exponent, rng):
    degree = {"det": n, "cholesky_solve": 2, "cholesky_inverse": 2}.get(name, 1)
    operation, s = OPERATIONS[name], 10.0 ** (exponent / degree)
    a, *others = operation.inputs(rng, (3,), n, "float32")
    expected = SCALED[name](outputs_of(device, operation, [a, *others]), s, n)
    scaled = scaled_factors(a, s) if name == "lu_solve" else s * a
    assert_close(outputs_of(device, operation, [scaled, *others]), expected, n)
