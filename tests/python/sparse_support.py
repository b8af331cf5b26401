"""What the tests of sparse matrices share."""

import numpy as np
import pytest
import scipy.sparse

import reams
from support import DEVICES, Target, is_emulated

PLACES = [*DEVICES, Target("cuda", "cusparse")]


@pytest.fixture(params=PLACES, ids=str)
def place(request):
    """Each device, and cuSPARSE."""
    request.param.activate()
    yield request.param
    request.param.deactivate()


def skip_if_emulated(target):
    if target.device == "cuda" and is_emulated():
        pytest.skip("too many steps for the emulator")


def on(target, a):
    return reams.sparse.Matrix(scipy.sparse.csr_array(a) if isinstance(a, np.ndarray) else a, target.device)


def solve(target, method, a, b, **options):
    """With NumPy's arrays in and out."""
    options = {name: value if name == "blocks" else target.put(value) for name, value in options.items()}
    result = getattr(reams.sparse, method)(on(target, a), target.put(np.asarray(b)), **options)
    return result._replace(x=np.asarray(result.x))


def to_scipy(matrix):
    return scipy.sparse.csr_array(tuple(map(np.asarray, matrix.csr_arrays()[::-1])), matrix.shape)


def scattered(rng, rows, cols, density=0.3):
    """Dense, with that share of its entries not zero."""
    return rng.standard_normal((rows, cols)) * (rng.random((rows, cols)) < density)


def rows_of_every_kind(rng, dtype, index_type):
    """Empty, short and long rows, runs of long rows with the same columns, and rows that must be split."""
    width, patterns = 17000, []
    for length, repeats in [
        (0, 1100),
        (1, 700),
        (12, 200),
        (70, 40),
        (512, 5),
        (513, 1),
        (1100, 9),
        (600, 4),
    ]:
        patterns += [np.sort(rng.choice(width, length, replace=False))] * repeats
    patterns += [np.sort(rng.choice(width, length % 40, replace=False)) for length in range(300)]
    patterns += [np.arange(width), [], np.arange(1, 601), np.arange(600), np.arange(16385), [5]]
    offsets = np.cumsum([0, *map(len, patterns)]).astype(index_type)
    values = rng.standard_normal(offsets[-1]).astype(dtype)
    return scipy.sparse.csr_array((values, np.concatenate(patterns).astype(index_type), offsets))


def dense_solution(a, b, damp=0):
    stacked = np.vstack([a, np.eye(a.shape[1]) * damp])
    return np.linalg.lstsq(stacked, np.append(b, np.zeros(a.shape[1])), rcond=None)[0]


def assert_near(x, expected, tolerance):
    assert np.linalg.norm(x - expected) <= tolerance * np.linalg.norm(expected)
