"""What Python's numbers, booleans and lists become on their way in."""

import collections

import numpy as np
import pytest

import reams
from reams import linalg
from support import assert_same_bits

F4, F8, I4 = np.float32([[1]]), np.float64([[1]]), np.int32([[2**30]])


def test_a_number_takes_the_precision_of_all_the_arrays(device):
    for a, b in [(F8, F4), (F4, F8), (F8.tolist(), F4), (F4, np.int64([[1]]))]:
        assert_same_bits(device.run(reams.addmm, a, b, 0.1, alpha=0), np.float64([[0.1]]))
    assert_same_bits(device.run(reams.addmm, F4, F4, 0.1, alpha=0), np.float32([[0.1]]))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("einsum", ("ij,ij,->i", F8, F4, 0.1)),
        ("einsum", ("ij,->i", F4, 0.1)),
        ("einsum", ("ij,->i", I4, 4)),
        ("einsum", (",ij->i", 1j, F4)),
        ("multiply", (F4, 0.1)),
        ("multiply", (1j, F4)),
        ("multiply", (I4, 0.1)),
        ("multiply", (np.float32(1), 0.1)),
        ("multiply", (F4, np.float64(0.1))),
        ("add", (np.array([True]), 2**31 - 1)),
        ("divide", (np.uint8([128]), 256)),
        ("divide", (I4, 2**40)),
        ("where", (F8, np.float32(0.5), 0.1)),
        ("where", (F4, 0.1, 1)),
    ],
)
def test_numbers_promote_as_in_numpy(name, arguments):
    ours, theirs = (np.asarray(getattr(module, name)(*arguments)) for module in (reams, np))
    assert_same_bits(ours, theirs)


def test_a_number_in_a_tensor_product_has_its_own_type():
    assert_same_bits(linalg.tensordot(I4, 4, axes=0), np.int64([[2**32]]))
    assert_same_bits(linalg.tensorsolve(np.float32([1]), 0.1), np.float64([0.1]))


def test_products_of_booleans_are_boolean(rng):
    full, (a, b) = np.ones((2, 2), bool), rng.random((2, 3, 6, 6)) < 0.2
    blocks = np.kron(np.eye(2), np.ones((32, 32))) > 0
    for call in [
        *[lambda m, x=x, n=n: m.linalg.matrix_power(x, n) for x in (full, a) for n in (0, 1, 2, 33, 2000)],
        *[lambda m, n=n: m.linalg.multi_dot([blocks] * n) for n in (2, 3, 9, 32, 34)],
        lambda m: m.matmul(a, b),
        lambda m: m.matmul(full.tolist(), [True, False]),
        lambda m: m.linalg.vecdot(a, b),
        lambda m: m.linalg.outer(a[0, 0], b[0, 0]),
        lambda m: m.linalg.tensordot(a, b, axes=3),
        lambda m: m.einsum("bij,bjk,bki->b", a, b, a),
        lambda m: m.einsum("bii", a),
    ]:
        ours, theirs = call(reams), call(np)
        assert ours.dtype == bool and np.array_equal(ours, theirs)
    assert reams.einsum("i,j->", *np.ones((2, 2**16), bool))
    assert reams.matmul(full, full.astype("i1")).tolist() == [[2, 2], [2, 2]]


def test_a_product_of_booleans_is_written_to_booleans():
    a, counts = np.array([[False, True], [True, True]]), np.zeros((2, 2), "i4")
    with pytest.raises(ValueError, match=r"must be bool of shape \(2, 2\), got int32"):
        reams.matmul(a, a, out=counts)
    assert reams.matmul(a, a, out=a) is a and a.all() and not counts.any()


class Variable:
    """As those of netCDF files, which are read as masked arrays."""

    def __array__(self, dtype=None, copy=None):
        return np.ma.array([1.0, 2], mask=[True, False])


ROW = np.asanyarray(Variable())
MASKED = [
    [ROW, ROW],
    ([[1, 2], ROW],),
    [[1, np.ma.masked]],
    collections.deque([ROW]),
    Variable(),
    [Variable()],
]


@pytest.mark.parametrize("masked", MASKED, ids=range(len(MASKED)))
def test_a_mask_is_refused_at_any_depth(masked):
    for use in [
        reams.sum,
        reams.Tensor,
        linalg.norm,
        lambda x: reams.add(reams.Tensor([1.0], "cpu"), x),
        lambda x: reams.where(x, 1, 2),
        lambda x: reams.map(reams.inv, [x]),
    ]:
        with pytest.raises(TypeError, match="lose its mask"):
            use(masked)


def test_a_masked_parameter_is_refused():
    with pytest.raises(TypeError, match="lose its mask"):
        reams.addmm(F8, F8, F8, alpha=np.ma.array(2.0, mask=True))


def test_other_nests_are_read():
    assert reams.sum([range(3), np.arange(3), (np.float32(1), True, 1j), memoryview(b"\1\1\1")]) == 11 + 1j
    endless = []
    endless += [endless, endless]
    with pytest.raises(RecursionError, match="nest of lists"):
        reams.sum(endless)
