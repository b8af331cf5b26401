"""The operations of graphs that cut, join, reshape and reduce, against NumPy."""

import numpy as np
import pytest

from graph_support import by_name, run_graph
from reams._graph import listed
from support import (
    ALL_TYPES,
    assert_same_bits,
    assert_sums_agree,
    exact,
    guarded_result,
    is_emulated,
    oddly_strided,
    random,
)


def random_array(rng, least_axes=1, dtype="float32"):
    shape = rng.choice([0, 1, 2, 3, 5], rng.integers(least_axes, 5), p=[0.04, 0.16, 0.3, 0.3, 0.2])
    return oddly_strided(rng, tuple(shape.tolist()), dtype)


def random_axis(rng, ndim):
    return int(rng.integers(-ndim, ndim))


def random_slice(rng, a):
    """An index for NumPy, and the same as arguments."""
    axis = random_axis(rng, a.ndim)
    cut = slice(*rng.choice([None, None, -3, -1, 0, 1, 2, 9], 2), rng.choice([1, 2, 3, -1, -2, 7]))
    entries = range(a.shape[axis])[cut]
    return (*[slice(None)] * (axis % a.ndim), cut), {
        "axis": axis,
        "start": entries.start,
        "step": entries.step,
    }


# ---- Each case gives the inputs, the arguments and the result ----


def case_slice(rng):
    a = random_array(rng)
    index, arguments = random_slice(rng, a)
    return [a], {**arguments, "count": a[index].shape[arguments["axis"]]}, a[index]


def case_pad(rng):
    whole = np.zeros_like(random_array(rng))
    index, arguments = random_slice(rng, whole)
    whole[index] = part = oddly_strided(rng, whole[index].shape, "float32")
    return [part], {**arguments, "extent": whole.shape[arguments["axis"]]}, whole


def case_select(rng):
    a, axis, index = oddly_strided(rng, (3, 4, 5), "float32"), random_axis(rng, 3), random_axis(rng, 3)
    return [a], {"axis": axis, "index": index}, a.take(index, axis)


def case_permute(rng):
    a = random_array(rng, 0)
    axes = rng.permutation(a.ndim) - a.ndim * rng.integers(2, size=a.ndim)
    return [a], {"axes": listed(axes)}, a.transpose(axes)


def case_reshape(rng):
    a = random_array(rng, 2)
    shape = rng.permutation([*a.shape[2:], 1, -1 if a.size else a.shape[0] * a.shape[1]])
    return [a], {"shape": listed(shape)}, a.reshape(shape)


def case_broadcast(rng):
    a = random_array(rng, 0)
    shape = [rng.integers(3), *(4 if extent == 1 else extent for extent in a.shape)][rng.integers(2) :]
    return [a], {"shape": listed(shape)}, np.broadcast_to(a, shape)


def case_insert_axis(rng):
    a = random_array(rng, 0)
    axis = random_axis(rng, a.ndim + 1)
    return [a], {"axis": axis}, np.expand_dims(a, axis)


def case_remove_axis(rng):
    (a,), arguments, longer = case_insert_axis(rng)
    return [longer], arguments, a


def case_diagonal(rng):
    a, offset = random_array(rng, 2), random_axis(rng, 4)
    return [a], {"offset": offset}, a.diagonal(offset, -2, -1)


def case_embed_diagonal(rng):
    (a,), arguments, diagonal = case_diagonal(rng)
    rows, cols = a.shape[-2:]
    return (
        [diagonal],
        {**arguments, "rows": rows, "cols": cols},
        np.where(np.eye(rows, cols, arguments["offset"]), a, 0),
    )


def case_tril(rng, triangle=np.tril):
    a, offset = random_array(rng, 2), random_axis(rng, 4)
    return [np.where(triangle(np.ones(a.shape), offset), a, np.nan)], {"offset": offset}, triangle(a, offset)


def case_triu(rng):
    return case_tril(rng, np.triu)


def case_concatenate(rng):
    a = random_array(rng)
    axis = random_axis(rng, a.ndim)
    parts = np.split(a, np.sort(rng.integers(4, size=rng.integers(4))), axis)
    return parts, {"axis": axis}, a


def case_stack(rng):
    shape = random_array(rng, 0).shape
    parts = [oddly_strided(rng, shape, "float32") for _ in range(rng.integers(1, 4))]
    axis = random_axis(rng, len(shape) + 1)
    return parts, {"axis": axis}, np.stack(parts, axis)


CASES = {name.removeprefix("case_"): case for name, case in globals().items() if name.startswith("case_")}


@pytest.mark.parametrize("name", CASES)
def test_against_numpy(device, name, rng):
    for _ in range(40):
        inputs, arguments, expected = CASES[name](rng)
        assert_same_bits(guarded_result(device, rng, expected, by_name(name, **arguments), *inputs), expected)

        # Between other nodes its input is a temporary, which may be worked out in the output.
        def negated_twice(node, *x, arguments=arguments):
            return node(name, *(node("negative", node("negative", a)) for a in x), **arguments)

        got = guarded_result(
            device, rng, expected, lambda *x, out: run_graph(negated_twice, *x, out=out), *inputs
        )
        assert_same_bits(got, expected)


@pytest.mark.parametrize("dtype", ALL_TYPES)
@pytest.mark.parametrize("name", ["pad", "embed_diagonal", "tril", "concatenate", "stack", "reshape"])
def test_every_type(name, dtype, rng):
    inputs, arguments, expected = CASES[name](rng)
    got = by_name(name, **arguments)(*(np.nan_to_num(9 * a).astype(dtype) for a in inputs))
    assert_same_bits(np.asarray(got), (9 * expected).astype(dtype))


def test_a_diagonal_is_embedded_in_the_least_square():
    assert_same_bits(by_name("embed_diagonal", offset=-2)(np.arange(3.0)), np.diag(np.arange(3.0), -2))


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("full", {"shape": "2,3", "value": 1, "value_imag": -2}, np.full((2, 3), 1 - 2j, "complex64")),
        ("full", {"shape": "", "value": -0.0}, np.array(-0.0, "float32")),
        ("eye", {"shape": "2,3,4"}, np.stack([np.eye(3, 4, dtype="float32")] * 2)),
        ("arange", {"count": 5, "start": 1, "step": -0.5}, np.arange(1, -1.5, -0.5, "float32")),
        ("arange", {"count": 300, "start": -(2**40), "step": 3}, 3 * np.arange(300) - 2**40),
        ("arange", {"count": 0}, np.arange(0)),
    ],
)
def test_values_from_nothing(device, name, arguments, expected, rng):
    def make(on_the_device, out):
        return run_graph(
            lambda node, _: node(name, dtype=expected.dtype.name, **arguments), on_the_device, out=out
        )

    for _ in range(6):
        assert_same_bits(guarded_result(device, rng, expected, make, np.ones(1)), expected)


# ---- Reductions ----

EMULATED_REDUCTIONS = [("mean", "float32"), ("max", "float32"), ("min", "complex128"), ("max", "int32")]


@pytest.mark.parametrize("dtype", ALL_TYPES)
@pytest.mark.parametrize("name", ["mean", "max", "min"])
def test_reductions(device, name, dtype, rng):
    if device.device != "cpu" and is_emulated() and (name, dtype) not in EMULATED_REDUCTIONS:
        pytest.skip("each type costs compiles on the emulator")
    for _ in range(30):
        shape = rng.permutation([rng.choice([1, 3, 17, 300]), *rng.integers(1, 10, rng.integers(3))])
        a = oddly_strided(rng, tuple(shape), dtype)
        axes, keep = tuple(rng.permutation(a.ndim)[: rng.integers(a.ndim + 1)]), bool(rng.integers(2))
        operation = by_name(name, axes=listed(axes), keep_axes="yes" if keep else "no")
        expected = np.asarray(getattr(a, name)(axes, keepdims=keep))
        got = guarded_result(device, rng, expected, operation, a)
        if name == "mean":
            assert_sums_agree(
                got, exact(a).mean(axes, keepdims=keep), np.abs(a).mean(axes, keepdims=keep), 12
            )
        else:
            assert_same_bits(got, expected)


@pytest.mark.parametrize("length", [2, 17, 257, 300])
def test_an_extreme_sees_every_place(device, length, rng):
    a = random(rng, (length, length), "float32")
    for name, value in ("max", np.nan), ("min", np.nan), ("max", 9), ("min", -np.inf):
        np.fill_diagonal(a, value)
        for axis in "01":
            got = device.run(by_name(name, axes=axis), a)
            assert np.array_equal(got, np.full(length, value), equal_nan=True)
    zeros = np.where(np.eye(length), 0.0, -0.0).astype("float32")
    assert not np.signbit(device.run(by_name("max", axes="1"), zeros)).any()
    assert np.signbit(device.run(by_name("min", axes="1"), -zeros)).all()


def test_reductions_of_nothing(device):
    a = np.ones((0, 3), "float32")
    assert np.isnan(device.run(by_name("mean", axes="0"), a)).tolist() == [True] * 3
    assert (
        device.run(by_name("mean", axes="1"), a).shape
        == device.run(by_name("max", axes="1"), a).shape
        == (0,)
    )


def test_the_mean_of_integers_does_not_wrap():
    assert by_name("mean")(np.full(4, 2**62)) == 2.0**62


# ---- Mistakes ----


@pytest.mark.parametrize(
    ("name", "shapes", "arguments", "message"),
    [
        (
            "slice",
            [(4,)],
            {"axis": 0, "start": 1, "count": 3, "step": 2},
            "does not have 3 entries from 1 on",
        ),
        ("slice", [(4,)], {"axis": 0, "start": 1, "count": 3, "step": -1}, "does not have 3 entries"),
        ("slice", [(4,)], {"axis": 0, "start": -1, "count": 1}, "does not have 1 entries"),
        ("slice", [(4,)], {"axis": 0, "count": -1}, "does not have -1 entries"),
        ("slice", [(4,)], {"axis": 0, "count": 2**53, "step": 2**53}, "does not have"),
        ("slice", [(4,)], {"axis": 0, "count": 2, "step": 0}, "step cannot be zero"),
        ("slice", [(4,)], {"axis": 0, "count": 1.5}, "count must be an integer"),
        ("slice", [(4,)], {"axis": np.nan, "count": 1}, "axis must be an integer"),
        ("slice", [(4,)], {"axis": 2**32, "count": 1}, "has no axis 4294967296"),
        ("pad", [(4,)], {"axis": 0, "start": 1, "extent": 4}, "does not have 4 entries"),
        ("select", [(4,)], {"axis": 0, "index": 4}, "has no index 4"),
        ("permute", [(2, 3)], {"axes": "1,-1"}, "axis 1 is named twice"),
        ("permute", [(2, 3)], {"axes": "0"}, "must name each axis"),
        ("permute", [(2, 3)], {}, "it needs axes"),
        ("reshape", [(2, 3)], {"shape": "4,-1"}, "do not fill shape"),
        ("reshape", [(2, 3)], {"shape": "2x3"}, "integers with commas between"),
        ("reshape", [(1,)], {"shape": listed([1] * 17)}, "more than 16 entries"),
        ("broadcast", [(2, 3)], {"shape": "3,3"}, "does not broadcast to"),
        ("diagonal", [(2,)], {}, "at least 2 axes"),
        ("embed_diagonal", [(2,)], {"rows": 3, "cols": 3}, "does not have 2 entries"),
        ("tril", [(2,)], {}, "at least 2 axes"),
        ("concatenate", [(2, 3), (3, 3)], {"axis": 1}, "may differ only on axis 1"),
        ("concatenate", [(2, 3), (2,)], {"axis": 1}, "may differ only on axis 1"),
        ("stack", [(2, 3), (3, 3)], {}, "shapes must be equal"),
        ("stack", [(2,)], {"axis": 2}, "no place for an axis 2"),
        ("max", [(0, 3)], {"axes": "0"}, "none along an empty axis"),
        ("full", [], {"shape": "2", "dtype": "int32", "value": 0.5}, "must suit int32"),
        ("eye", [], {"shape": "2", "dtype": "int32"}, "at least 2 axes"),
        ("arange", [], {"count": 3, "dtype": "int32", "start": 2**31 - 2}, "last entry must suit int32"),
        ("arange", [], {"count": 3, "dtype": "int32", "step": 0.5}, "step must suit"),
    ],
)
def test_mistakes(name, shapes, arguments, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        run_graph(lambda node, _, *x: node(name, *x, **arguments), *map(np.ones, [1, *shapes]))
