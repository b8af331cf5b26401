"""What holds for every operation: any view in and out, and one bad matrix is one bad matrix."""

import numpy as np
import pytest

import reams
from operations import OPERATIONS
from support import Guarded, Target, assert_same_bits, assert_within, is_emulated, to_numpy

each_operation = pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
each_size = pytest.mark.parametrize(
    ("operation", "n", "dtype"),
    [
        pytest.param(operation, n, dtype, id=f"{name}-{n}-{dtype}")
        for name, operation in OPERATIONS.items()
        for n in operation.sizes
        for dtype in ["float32", "complex128"]
    ],
)


def as_list(result):
    return list(result) if isinstance(result, tuple) else [result]


def run(target, operation, inputs, **keywords):
    """The outputs, and then the status."""
    result, info = target.run(operation.function, *inputs, return_info=True, **keywords)
    return [*as_list(result), info]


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
    expected = run(device, operation, inputs)[:-1]
    for spacing, by_columns in [(1, False), (3, True)]:
        outputs = [Guarded(device, e.shape, e.dtype, spacing, by_columns) for e in expected]
        run(device, operation, inputs, out=tuple(output.array for output in outputs))
        assert_close([output.read() for output in outputs], expected, n)


@each_size
def test_one_bad_matrix_is_one_bad_matrix(device, operation, n, dtype, rng):
    inputs = operation.inputs(rng, (65 if n <= 16 else 3,), n, dtype)
    clean = run(device, operation, inputs)
    bad = np.arange(len(inputs[0])) % 32 == 1
    for poisoned in [k for k, a in enumerate(inputs) if a.dtype.kind != "i"]:
        spoiled = [a.copy() for a in inputs]
        spoiled[poisoned].reshape(len(bad), -1)[bad, -1] = [np.nan, np.inf][: bad.sum()]
        *results, info = run(device, operation, spoiled)
        assert np.array_equal(info, np.where(bad, -1, 0))
        for got, wanted in zip(results, clean, strict=False):
            assert_same_bits(got[~bad], wanted[~bad])
            assert np.all(got[bad] == -1 if got.dtype.kind == "i" else np.isnan(got[bad]))


@each_operation
@pytest.mark.parametrize("n", [3, 16])
def test_an_output_may_overlap_an_input(device, operation, n, rng):
    inputs = operation.inputs(rng, (40,), n, "float32")
    expected = run(device, operation, inputs)[:-1]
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
    inputs = [
        np.zeros(batch + tuple(n if extent == 5 else extent for extent in a.shape), a.dtype)
        for a in operation.inputs(rng, (), 5, "float32")
    ]
    *results, info = run(device, operation, inputs)
    assert info.shape == batch and not info.any()
    for got, like in zip(results, ordinary, strict=False):
        assert got.shape == batch + tuple(n if extent == 5 else extent for extent in like.shape)


@each_operation
def test_more_members_than_a_grid_has_rows(device, operation, rng):
    n, few = operation.sizes[0], 7
    copies = 600 if device.device == "cuda" and is_emulated() else 10_000
    inputs = operation.inputs(rng, (few,), n, "float32")
    many = device.run(operation.function, *(np.concatenate([a] * copies) for a in inputs))
    expected = [np.concatenate([e] * copies) for e in run(device, operation, inputs)[:-1]]
    assert_close(as_list(many), expected, n)


@each_operation
def test_threads_do_not_change_the_answer(operation, rng):
    for n, count in [(3, 20_000), (40, 70)]:
        inputs = operation.inputs(rng, (count,), n, "float64")
        results = []
        for threads in [1, 3]:
            reams.set_num_threads(threads)
            results.append(run(Target("cpu"), operation, inputs))
        reams.set_num_threads(None)
        assert_close(*results, n)
