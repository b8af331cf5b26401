"""Making sparse matrices, and their products."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import reams
from sparse_support import (  # noqa: F401
    assert_near,
    dense_solution,
    on,
    place,
    rows_of_every_kind,
    scattered,
    to_scipy,
)
from support import assert_same_bits, assert_within


def raw_csr(indptr, indices, data, shape=(2, 3)):
    """Past SciPy's own checks."""
    a = scipy.sparse.csr_array(shape)
    a.indptr, a.indices, a.data = (
        np.array(indptr, np.int32),
        np.array(indices, np.int32),
        np.array(data, float),
    )
    return a


def test_untidy_rows_are_sorted_and_summed(device):
    given = raw_csr([0, 3, 4], [2, 0, 2, 1], [1, 2, 3, 4])
    a = on(device, given)
    assert [np.asarray(part).tolist() for part in a.csr_arrays()] == [[0, 2, 3], [0, 2, 1], [2, 4, 4]]
    assert (a.shape, a.nnz, given.indices.tolist()) == ((2, 3), 3, [2, 0, 2, 1])
    # Jacobi gives the columns unit length, and so shares the first row equally, only if it sees 4 for 1 + 3.
    assert_near(np.asarray(reams.sparse.cgnr(a, [8, 8], preconditioner="jacobi").x), [2, 2, 1], 1e-14)
    a.set_values([10, 20, 30, 40])
    assert np.asarray(a.rmatvec([1, 10])).tolist() == [20, 400, 40]


@pytest.mark.parametrize(
    ("indptr", "indices", "cause"),
    [
        ([0, 3, 4], [2, 3, 2, 1], "entry 1 has column index 3, but there are 3 columns"),
        ([0, 3, 4], [2, 0, 2, -1], "entry 3 has column index -1"),
        ([1, 3, 4], [2, 0, 2, 1], "must start at 0, got 1"),
        ([0, 5, 4], [2, 0, 2, 1], "row 1 runs from 5 to 4"),
        ([0, 3, 9], [2, 0, 2, 1], "must end at the number of entries, 4, got 9"),
        ([0, 4], [2, 0, 2, 1], r"offsets must have shape \(3,\)"),
        ([0, 3, 4], [2, 0, 2], r"col_indices must have shape \(4,\)"),
    ],
)
def test_bad_patterns_are_refused(indptr, indices, cause):
    with pytest.raises(ValueError, match=cause):
        reams.sparse.Matrix(raw_csr(indptr, indices, [1, 2, 3, 4]))


@pytest.mark.parametrize("index_type", ["int32", "int64"])
def test_triplets_in_any_order_and_new_values(device, rng, index_type):
    rows, cols = rng.integers(0, [[30], [20]], (2, 900)).astype(index_type)
    given = scipy.sparse.coo_array((rng.integers(-9, 9, 900).astype(float), (rows, cols)), (31, 22))
    a = on(device, given)
    assert to_scipy(a).has_canonical_format and a.csr_arrays()[1].dtype == index_type
    for _ in range(2):
        assert np.array_equal(to_scipy(a).toarray(), given.toarray())
        assert np.array_equal(a.rmatvec(np.arange(31).tolist()), given.T @ np.arange(31))
        given.data = rng.integers(-9, 9, 1800).astype(float)[::-2]
        a.set_values(device.put(given.data))


@pytest.mark.parametrize("kind", ["csc", "bsr", "dia", "dok", "file"])
def test_the_order_of_new_values(tmp_path, kind):
    dense = np.arange(1.0, 17).reshape(4, 4)
    given = scipy.sparse.bsr_array(dense, blocksize=(2, 2)).asformat("csc" if kind == "file" else kind)
    scipy.io.mmwrite(tmp_path / "a.mtx", given)
    a = reams.sparse.mmread(tmp_path / "a.mtx") if kind == "file" else reams.sparse.Matrix(given)
    a.set_values(2 * (given.data.ravel() if kind in ("csc", "bsr") else a.csr_arrays()[2]))
    assert np.array_equal(to_scipy(a).toarray(), 2 * dense)


@pytest.mark.parametrize(("dtype", "index_type"), [("float64", "int32"), ("float32", "int64")])
def test_products(place, rng, dtype, index_type):  # noqa: F811
    given = rows_of_every_kind(rng, dtype, index_type)
    a = on(place, given)
    for multiply, exact in [(a.matvec, given.astype(float)), (a.rmatvec, given.astype(float).T)]:
        x = rng.standard_normal(exact.shape[1]).astype(dtype)
        y = place.run(multiply, x)
        assert reams.last_provider() == (place.provider or {"cpu": "baseline", "cuda": "tile"}[place.device])
        assert_within(abs(y - exact @ x), 10 * np.finfo(dtype).eps * (abs(exact) @ abs(x)))
        assert_same_bits(place.run(multiply, x[::-1].copy()[::-1]), y)


def test_infinity_stays_in_its_own_rows(device, rng):
    given = rows_of_every_kind(rng, "float64", "int32")
    x = np.ones(given.shape[1])
    x[0] = np.inf
    assert np.array_equal(np.isfinite(device.run(on(device, given).matvec, x)), np.isfinite(given @ x))


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 2)])
def test_no_entries(place, shape):  # noqa: F811
    a = on(place, scipy.sparse.csr_array(shape))
    assert place.run(a.matvec, np.ones(shape[1])).tolist() == [0] * shape[0]
    assert place.run(a.rmatvec, np.ones(shape[0])).tolist() == [0] * shape[1]


def test_wrong_arguments():
    a = reams.sparse.Matrix(scipy.sparse.eye_array(3, 2))
    for call, error, cause in [
        (lambda: a @ np.ones(3), ValueError, r"x must have shape \(2,\), one for each column, got \(3,\)"),
        (lambda: a @ np.ones(2, complex), TypeError, "must be real"),
        (lambda: a.set_values([1.0]), ValueError, r"values must have shape \(2,\)"),
        (lambda: reams.sparse.Matrix(np.eye(2)), TypeError, "must be a sparse matrix"),
        (lambda: reams.sparse.Matrix(1j * scipy.sparse.eye_array(2)), TypeError, "must be real"),
    ]:
        with pytest.raises(error, match=cause):
            call()


def test_between_devices(gpu):
    there = reams.sparse.Matrix(scipy.sparse.eye_array(2, 3), "cuda")
    back = reams.sparse.Matrix(there, "cpu", "float32")
    assert (there.device, back.device, back.dtype) == ("cuda:0", "cpu", "float32")
    assert (back @ [1, 2, 3]).tolist() == [1, 2]
    with pytest.raises(ValueError, match="mixed devices"):
        on(gpu, np.eye(2)) @ np.ones(2)


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
def test_each_format_of_scipy(rng, kind):
    a, b = rng.integers(-3, 4, (8, 4)), rng.standard_normal(8)
    for make in [scipy.sparse.csr_array, scipy.sparse.csr_matrix]:
        assert_near(reams.sparse.lsmr(make(a).asformat(kind), b).x, dense_solution(a, b), 1e-10)


def test_types_promote_as_in_numpy():
    a = scipy.sparse.eye_array(2, dtype="float32")
    assert reams.sparse.cgnr(a, np.ones(2, "float32"), damp=0.5).x.dtype == "float32"
    assert reams.sparse.cgnr(a, np.ones(2)).x.dtype == "float64"
    assert_near(
        reams.sparse.Solver(a.astype(float)).solve(np.ones(2, "float32"), 0.1).x, [1 / 1.01] * 2, 1e-15
    )
