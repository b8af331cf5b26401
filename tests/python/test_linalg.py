"""reams.linalg against numpy.linalg."""

import inspect

import numpy as np
import pytest

from every_operation import by_name
from reams import Tensor, linalg
from support import is_emulated, random

# (function, the shapes of its arrays, other arguments by position, and by name)
CALLS = [
    ("norm", [(2, 3, 4)], (), {}),
    ("norm", [(5,)], (1,), {}),
    ("norm", [(3, 4)], (np.inf,), {"keepdims": True}),
    ("norm", [(3, 4)], ("fro",), {}),
    ("norm", [(2, 3, 4)], (None, 1, True), {}),
    ("norm", [(2, 3, 4)], (1, (2, 0)), {"keepdims": True}),
    ("norm", [(2, 3, 4)], (), {"axis": (-3, 1)}),
    ("vector_norm", [(2, 3, 4)], (), {"axis": (0, -1), "ord": 1}),
    ("matrix_norm", [(2, 3, 4)], (), {}),
    ("matrix_transpose", [(2, 3, 4)], (), {}),
    *[(name, [(2, 3, 4)], (), {"offset": k}) for name in ["diagonal", "trace"] for k in [0, 2, -1, 7, -3]],
    *[("trace", [(3, 4)], (), {"offset": k}) for k in [0, 2, -1, 7]],
    ("trace", [(3, 3)], (), {"dtype": "complex128"}),
    ("outer", [(3,), (4,)], (), {}),
    ("vecdot", [(2, 3), (3,)], (), {}),
    ("vecdot", [(3, 2), (3, 4, 1)], (), {"axis": 0}),
    ("cross", [(3,), (3,)], (), {}),
    ("cross", [(4, 1, 3), (2, 3)], (), {}),
    ("cross", [(2, 3, 4), (1, 3, 4)], (), {"axis": 1}),
    ("cross", [(0, 3), (3,)], (), {}),
    ("tensordot", [(2, 3, 4), (3, 4, 2)], (), {}),
    ("tensordot", [(2,), (3,)], (), {"axes": 0}),
    ("tensordot", [(2, 3, 4), (4, 1, 2)], (), {"axes": ([0, -1], [2, 0])}),
    ("tensordot", [(2, 3), (2, 4)], (), {"axes": (0, 0)}),
    ("matmul", [(2, 3, 3), (3,)], (), {}),
    *[("matrix_power", [(2, 3, 3)], (n,), {}) for n in [0, 1, 2, 5, -1, -3]],
    ("tensorinv", [(2, 2, 4)], (), {}),
    ("tensorinv", [(4, 2, 2)], (1,), {}),
    ("tensorsolve", [(2, 2, 4), (2, 2)], (), {}),
    ("tensorsolve", [(2, 4, 2), (4,)], ((2, 0),), {}),
    ("multi_dot", [(2, 3), (3, 3)], (), {}),
    ("multi_dot", [(3,), (3, 3), (3, 2), (2, 3)], (), {}),
    ("multi_dot", [(3,), (3, 3), (3,)], (), {}),
    ("multi_dot", [(1, 3), (3, 3), (3, 4)], (), {}),
    ("multi_dot", [(4, 3), (3, 3), (3, 1)], (), {}),
]


def apply(module, name, arrays, more, keywords):
    return getattr(module, name)(*([arrays] if name == "multi_dot" else arrays), *more, **keywords)


def check_against_numpy(rng, dtype, put, fetch=np.asarray, calls=CALLS):
    for name, shapes, more, keywords in calls:
        arrays = [random(rng, shape, dtype) for shape in shapes]
        got = fetch(apply(linalg, name, [put(x) for x in arrays], more, keywords))
        expected = np.asarray(apply(np.linalg, name, arrays, more, keywords))
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype), name
        error = np.abs(got - expected).max(initial=0)
        assert error <= 1000 * np.finfo(np.result_type(got, "f4")).eps * np.abs(expected).max(initial=0), name


def test_it_has_every_function_with_numpys_parameters():
    assert sorted(linalg.__all__) == sorted(np.linalg.__all__)
    for name in set(linalg.__all__) - {"LinAlgError"}:
        ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (linalg, np.linalg))
        assert [key for key in ours if key in theirs] == list(theirs), name


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128", "int64"])
def test_the_same_answers(device, rng, dtype):
    if device.device != "cpu" and is_emulated():
        pytest.skip("its kernels cost compiles on the emulator, and have tests of their own")
    check_against_numpy(rng, dtype, device.put)


def test_the_same_answers_for_tensors(rng):
    check_against_numpy(rng, "complex128", lambda x: Tensor(x, "cpu"))


def test_lists_long_chains_views_and_scalars():
    assert linalg.norm([3, 4]) == 5 and isinstance(linalg.norm([3, 4]), np.float64)
    assert linalg.cross([1, 0, 0], [0, 1, 0]).tolist() == [0, 0, 1]
    fibonacci = [[1, 1], [1, 0]]
    assert (
        linalg.multi_dot([fibonacci] * 90)[0, 1]
        == linalg.matrix_power(fibonacci, 90)[0, 1]
        == 2880067194370816120
    )
    assert linalg.matrix_power([[1, 1], [0, 1]], 2**60 + 3).tolist() == [[1, 2**60 + 3], [0, 1]]
    upper = np.tri(4, dtype=bool).T
    assert np.array_equal(linalg.matrix_power(upper, 2**50 + 1), upper)
    assert linalg.matrix_power([[np.nan]], 0).tolist() == [[1]]
    a, out = np.eye(2), np.zeros((2, 2))
    assert np.shares_memory(linalg.matrix_transpose(a), a) and linalg.multi_dot([a, a, a], out=out) is out


@pytest.mark.parametrize("p", [0, -1, 2.5, 2**53, np.nan])
def test_the_operation_takes_only_positive_whole_powers(p):
    with pytest.raises(ValueError, match="p must be a whole number from 1"):
        by_name("matrix_power", p=p)(np.eye(2))


@pytest.mark.parametrize(
    ("name", "shapes", "more", "keywords"),
    [
        ("norm", [(2, 2, 2)], (1,), {}),
        ("norm", [(2,)], ("fro",), {}),
        ("norm", [(2, 2)], (3,), {}),
        ("norm", [(2, 2)], (1, (0, -2)), {}),
        ("norm", [(2, 2)], (1, 2), {}),
        ("matrix_transpose", [(2,)], (), {}),
        ("trace", [(2,)], (), {}),
        ("outer", [(), (2,)], (), {}),
        ("vecdot", [(1,), (2,)], (), {}),
        ("cross", [(2,), (2,)], (), {}),
        ("tensordot", [(2, 1), (3, 2)], (), {"axes": 1}),
        ("matrix_power", [(2, 3)], (2,), {}),
        ("matrix_power", [(2, 2)], (-1,), {}),
        ("matrix_power", [(2, 2)], (0.5,), {}),
        ("multi_dot", [(2, 2)], (), {}),
        ("multi_dot", [(2, 1), (3, 2)], (), {}),
        ("multi_dot", [(2, 2), (2,), (2, 2)], (), {}),
        ("multi_dot", [(2, 2), (1, 2), (2, 2)], (), {}),
        ("tensorinv", [(2, 2)], (0,), {}),
        ("tensorsolve", [(2, 3), (2,)], (), {}),
    ],
)
def test_the_same_errors(name, shapes, more, keywords):
    arrays = [np.ones(shape) for shape in shapes]
    with pytest.raises((ValueError, TypeError)) as theirs:
        apply(np.linalg, name, arrays, more, keywords)
    with pytest.raises(theirs.type):
        apply(linalg, name, arrays, more, keywords)
