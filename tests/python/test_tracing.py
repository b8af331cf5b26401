"""A traced function means what it means on NumPy's arrays, or says why it cannot be traced."""

import collections
import math
import threading

import numpy as np
import pytest

import reams
from support import assert_within, random

SINGLE, BYTES = np.linspace(1, 2, 3, dtype="f4"), np.arange(3, dtype="u1")

# Of x, with shape (2, 3, 3) and entries between 0.2 and 0.9.
EXPRESSIONS = """
    x + 1 - x[0] * 2 / x; 1 - x; 2 / x; -x; +x; abs(x - 0.5); x ** 2; x ** 0.5; x ** -1; x ** 3; x ** x
    2 ** x; x * SINGLE; SINGLE - x; x * BYTES; x * np.arange(3); x * np.float64(2); x * True; x * 1j
    x + [1, 2, 3]; x @ x.mT; SINGLE @ x; x[0, 0] @ x; np.matmul(x, np.eye(3)); x.T; x.real; x.imag
    (x * (1 + 2j)).imag; (x * 1j + 1).conj(); abs(x + 1j); x.astype("f8"); x.astype("c16")
    (x * 9).astype("i4"); x.astype(bool); x > 0.5; 0.5 >= x; (x == x[0]) | (x < 0.3)
    ~(x != x) & (x <= 0.5) ^ True; (x > 0.5) + (x > 0.3); (x > 0.5) * x; (x > 0.5) * 2; (x > 0.5) / 2
    (x > 0.5).sum(); (x > 0.5).mean(0); (x > 0.5).max(1); (x > 0.8).any(-1)
    np.all(x > 0.3, (0, 1), keepdims=True); np.logical_and(x, x > 0.5); np.logical_not(x); np.isnan(x)
    np.isinf(x); np.isfinite(x); np.floor(x * 9); np.ceil(x * 9); np.sign(x - 0.5); np.fabs(-x); np.sqrt(x)
    np.exp(x); np.expm1(x); np.exp2(x); np.log(x); np.log1p(x); np.log2(x); np.log10(x); np.sin(x); np.cos(x)
    np.tan(x); np.arcsin(x); np.arccos(x); np.arctan(x); np.arctan2(x, x[0] - 1); np.sinh(x); np.cosh(x)
    np.radians(x); np.degrees(x); np.deg2rad(x); np.rad2deg(x)
    np.tanh(x); np.arcsinh(x); np.arccosh(x + 1); np.arctanh(x); np.hypot(x, 2); np.square(x)
    np.maximum(x, 0.5); np.minimum(0.5, x); np.clip(x, 0.4, 0.6); x.clip(None, 0.5); np.where(x > 0.5, x, 0)
    np.where(x > 0.5, 1, 2.5); np.where(SINGLE > 1, SINGLE, x); np.where(True, x, -x); x[1]; x[-1, :, 0]
    x[..., None, 1]; x[:, ::-1]; x[:, 2:0:-2]; x[:, 1:, ::2]; x[5:]; x[1, 2, 0]; x[()]; x[:, 1:0]
    x[:, -9::-1]; x[np.int64(1)]; x[..., [2, 0, 2]]; x[:, np.array([-1])]; sum(x); np.stack(list(x[0]))
    x.sum(); x.sum(-1, keepdims=True); np.sum(x, (0, 2)); x.sum(()); x.sum(dtype="f8"); x.mean((1, 2))
    x.max(); np.min(x, 1); np.amax(x, -1, keepdims=True); x.var(); np.std(x, -1, ddof=1); np.trace(x, 0, 1, 2)
    x[0].trace(1); x.reshape(-1, 2); x.T.reshape((9, 2)); np.reshape(x, 18); x.ravel(); x.T.flatten()
    x.copy(); x.transpose(1, 0, 2); np.transpose(x, (-1, 0, 1)); x.swapaxes(0, 2); np.moveaxis(x, 0, -1)
    np.expand_dims(x, (0, -1)); x[:1].squeeze(); np.squeeze(x[:, :1], 1); np.broadcast_to(x, (2, 2, 3, 3))
    np.flip(x, 1); np.split(x, 3, -1)[1]; x.diagonal(); np.diagonal(x, -1, -2, -1); np.diag(x[0], 1)
    np.diag(x[0, 0], -1); np.tril(x); np.triu(x, 1); np.triu(x > 0.5); np.stack([x, 2 * x], -1)
    np.stack([x[0, 0], SINGLE, BYTES]); np.stack([x * k for k in range(40)], 1)
    np.concatenate([x, np.ones((2, 1, 3))], 1); np.concatenate([x, x], None); np.vstack([x[0], SINGLE])
    np.hstack([x[0, 0], 1.0]); np.hstack([x, x]); np.zeros_like(x); np.ones_like(x, "i8", shape=2)
    np.full_like(x, 2); np.dot(x, x); x.dot(SINGLE); np.dot(x, x[0, 0, 0]); np.outer(x[0], SINGLE)
    np.tensordot(x, x[0]); np.cross(x, SINGLE); np.einsum("bij,j,bkj->bik", x, SINGLE, x)
    x * len(x) * x.size * x.ndim * np.ndim(x) * np.shape(x)[0]; np.linalg.solve(x + 3 * np.eye(3), x)
    np.linalg.inv(x + np.diag(3 * SINGLE)); np.linalg.det(x + np.diag(SINGLE)); np.linalg.norm(x, axis=-1)
    np.linalg.norm(x, "nuc", (1, 2)); np.linalg.eigvalsh(x); np.linalg.svd(x)[1]; np.linalg.matrix_power(x, 3)
    np.linalg.matrix_power(x, 0); np.linalg.multi_dot([x[0], x[1], SINGLE]); reams.add(SINGLE, x)
    reams.multiply(x, 2); reams.where(x > 0.5, x, SINGLE); reams.matmul(x > 0.5, x > 0.7)
    reams.addmm(x, x, SINGLE, alpha=2); reams.linalg.trace(x)
    reams.solve(np.diag(SINGLE), x, return_info=True)[1]; reams.qr(x, "r")
    reams.lu_solve(reams.lu_factor(np.diag(SINGLE)), x); reams.map(reams.det, [x[0], x[1]])[1]
    np.broadcast_arrays(x[:, :1], x[0], BYTES)[0]; np.broadcast_arrays(x, SINGLE)[1]
    x[..., [1, 2, 0, 1, 1]]; np.reciprocal(x); x ** 0; x ** -3; x ** 6; x ** -0.5
    np.where(x > 0.5, x[0], 1); np.where(x > 0.5, 1.0, x); np.where(x - x[0], x, 2)
    x[-2, ..., -3]; x[None, :, None, ...]; x[..., 1:2:5, :]; x[:1][::-1]; (x > 0.5)[0, 1:]
    np.where(x > 0.5, x, x[0] * 1j)
"""
each_expression = pytest.mark.parametrize(
    "text", [text.strip() for text in EXPRESSIONS.strip().replace("\n", ";").split(";")]
)


def traced(function, x):
    """What the function gives when it is traced."""
    return reams.jvp(lambda x: (x, function(x)), (x,), (None,), has_aux=True)[2]


@each_expression
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_it_means_what_it_means_in_numpy(text, dtype, rng):
    function, x = eval(f"lambda x: {text}"), rng.uniform(0.2, 0.9, (2, 3, 3)).astype(dtype)
    got, expected = traced(function, x), function(x)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    assert_within(
        np.abs(1.0 * got - expected), 50 * np.finfo(dtype).eps * np.abs(1.0 * expected).max(initial=0)
    )


@each_expression
def test_its_gradient_agrees_with_finite_differences(text, rng):
    function, x = eval(f"lambda x: {text}"), rng.uniform(0.2, 0.9, (2, 3, 3))
    weights, direction = random(rng, function(x).shape, "complex128"), random(rng, x.shape, "float64")

    def loss(x):
        return np.sum(function(x) * weights).real

    slope = (loss(x + 1e-6 * direction) - loss(x - 1e-6 * direction)) / 2e-6
    for found in [np.vdot(reams.grad(loss)(x), direction), reams.jvp(loss, (x,), (direction,))[1]]:
        assert_within(abs(found - slope), 1e-6 * (1 + abs(slope)))


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (
            lambda x: x[0] if x[0] > 0 else x[1],
            TypeError,
            "grad: a traced value cannot decide an `if`.*np.where",
        ),
        (lambda x: max(x[0], 0), TypeError, "np.maximum"),
        (lambda x: math.sin(x[0]), TypeError, "Python number.*not math's"),
        (lambda x: np.array([x[0], x[1]]).sum(), TypeError, "np.stack"),
        (lambda x: reams.det([[x[0], 1], [2, x[1]]]), TypeError, "np.stack"),
        (lambda x: x.__setitem__(0, 1), TypeError, "cannot be assigned to.*np.where"),
        (lambda x: np.ones(2).__iadd__(x), TypeError, r"x = x \+ y"),
        (lambda x: np.add(x, x, where=True), TypeError, "numpy.add cannot be traced with where"),
        (lambda x: reams.add(x, x, out=np.ones(2)), TypeError, "add: it takes no `out` in a trace"),
        (lambda x: x * np.ones((2, 2)).view(np.matrix), TypeError, "np.asarray"),
        (lambda x: np.sort(x), TypeError, "numpy.sort cannot be traced"),
        (lambda x: np.add.accumulate(x), TypeError, "numpy.add.accumulate cannot be traced"),
        (lambda x: x[x > 0], TypeError, "for a mask, use np.where"),
        (lambda x: x[None][0, [0]], TypeError, "one list of integers among slices"),
        (lambda x: x[2], IndexError, "index 2 is out of bounds"),
        (lambda x: x[-3], IndexError, "index -3 is out of bounds"),
        (lambda x: x[2**70], IndexError, "out of bounds"),
        (lambda x: x[::0], ValueError, "step cannot be zero"),
        (lambda x: x[..., ...], IndexError, "too many indices"),
        (lambda x: x[0, 0], IndexError, "too many indices"),
        (lambda x: x & x, TypeError, "only for booleans"),
        (lambda x: x.astype("i4") ** -1, ValueError, "may be negative"),
        (lambda x: x + np.ones(3), ValueError, "do not broadcast"),
        (lambda x: x * np.ma.ones(2), TypeError, "mask"),
        (lambda x: reams.matrix_function(np.eye(2), "power", x[0]), TypeError, "p cannot be Traced"),
        (lambda x: reams.Tensor(x), TypeError, "traced value"),
        (lambda x: x, TypeError, r"one real number, got Traced\(shape=\(2,\)"),
        (lambda x: x[0] * 1j, TypeError, "one real number"),
    ],
)
def test_what_cannot_be_traced(function, error, words):
    with pytest.raises(error, match=words):
        reams.grad(function)(np.ones(2))


def test_bad_calls():
    x = np.ones(2)
    for call, error, words in [
        (lambda: reams.grad(np.sum)(np.arange(2)), TypeError, "floating or complex arrays, got int64"),
        (lambda: reams.grad(np.sum, 1)(x), TypeError, "argnums is 1, but the call has 1"),
        (lambda: reams.grad(np.dot, (0, -2))(x, x), ValueError, "twice"),
        (lambda: reams.grad(np.sum, has_aux=True)(x), TypeError, "must return a pair"),
        (lambda: reams.jvp(np.sum, x, x), TypeError, "must be tuples"),
        (lambda: reams.jvp(np.sum, (x,), (x, x)), TypeError, "expected a sequence of 1, got a sequence of 2"),
        (
            lambda: reams.jvp(np.sum, (x,), (x[:1],)),
            ValueError,
            r"tangents: expected shape \(2,\), got \(1,\)",
        ),
        (lambda: reams.jvp(np.sum, (x,), (1j * x,)), TypeError, "expected float64, got complex128"),
        (lambda: reams.vjp(lambda x: {"a": x}, x)[1]({"b": x}), TypeError, r"cotangent.*keys \['a'\]"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_arguments_and_results_keep_their_structure():
    Pair = collections.namedtuple("Pair", "first second")

    def loss(scale, model, unused, *, power):
        total = scale * (model["pair"].first ** power).sum() + model["list"][0]
        return total, {"twice": 2 * total, "note": "text", "is_large": total > 1}

    model = {"pair": Pair(np.array([1, 2], "f4"), None), "list": [3.0]}
    (value, aux), (by_model, by_scale, by_unused) = reams.value_and_grad(loss, (1, 0, -1), has_aux=True)(
        2.0, model, np.ones(2), power=2
    )
    assert (value, aux) == (13, {"twice": 26, "note": "text", "is_large": True})
    assert by_model["pair"].first.dtype == "f4" and by_model["pair"].first.tolist() == [4, 8]
    assert (by_model["pair"].second, by_model["list"], by_scale, by_unused.tolist()) == (None, [1], 5, [0, 0])
    assert reams.grad(loss, has_aux=True)(2.0, model, "not traced", power=1)[0] == 3

    result, change = reams.jvp(
        lambda d: [d["a"] * d["b"], d["a"] > 0, 7.0], [{"a": 2.0, "b": 3.0}], [{"b": 1, "a": None}]
    )
    assert (result, change) == ([6, True, 7], [2, None, 0])
    result, pull_back, aux = reams.vjp(lambda a, b: ((a * b, b), a + b), 2.0, 3.0, has_aux=True)
    assert (result, aux, pull_back((1, None)), pull_back((2, 1))) == ((6, 3), 5, (3, 2), (6, 5))


def test_derivatives_compose():
    grad = reams.grad
    assert grad(grad(grad(lambda x: x**5)))(2.0) == 240
    assert grad(lambda x: x * grad(lambda y: x + y)(x))(3.0) == 1  # 2 if x and y were confused
    assert grad(lambda x: grad(lambda y: x * y * y)(2.0))(5.0) == 4
    assert reams.jvp(grad(lambda x: x**3), (2.0,), (1.0,)) == (12, 12)
    assert grad(lambda x: reams.jvp(lambda y: y**3, (x,), (x,))[1])(2.0) == 36
    assert grad(lambda x: reams.vjp(lambda y: y**3, x)[1](x)[0])(2.0) == 36
    _, pull_back = reams.vjp(lambda x: x**3, 2.0)
    assert grad(lambda c: pull_back(c * c)[0])(3.0) == 72
    x = np.ones(2)
    assert [g.tolist() for g in grad(lambda a, b: (a + 2 * b + 4 * x).sum(), (0, 1))(x, x)] == [
        [1, 1],
        [2, 2],
    ]


def test_a_complex_gradient_points_uphill():
    assert reams.grad(lambda z: 3 * z.real + 5 * z.imag)(1 + 2j) == 3 + 5j
    assert reams.vjp(lambda z: z * z, 1 + 2j)[1](1) == (2 - 4j,)
    assert reams.jvp(lambda z: z * z, (1 + 2j,), (1,))[1] == 2 + 4j


@pytest.mark.parametrize("size", [2, 2000])
def test_arrays_count_as_they_were_when_they_were_read(device, size):
    def loss(x):
        total, buffer = 0, np.zeros(size)
        for k in [1, 2]:
            buffer[:] = k
            total += (x * buffer).sum()
        return total

    assert np.all(np.asarray(reams.grad(loss)(device.put(np.ones(size)))) == 3)
    x = reams.Tensor(np.full(size, 3.0), device.device)
    _, pull_back = reams.vjp(np.square, x)
    reams.add(x, x, out=x)
    assert np.all(pull_back(np.ones(size))[0].numpy() == 6)


def test_every_call_traces_afresh():
    gradient = reams.grad(lambda x: (k * x).mean())
    for k, length in [(2, 1), (3, 1), (3 + 1e-12, 1), (3, 3)]:
        assert gradient(np.ones(length)).tolist() == [k / length] * length


def test_changes_in_place_are_seen_or_refused():
    def by_another_name(x):
        y = z = 2 * x
        y += np.float64(1)
        first = total = z.sum()
        total += 1  # a scalar, which gives a new one
        return y, z, first, total

    x = np.ones(2, "f4")
    for got, expected in zip(traced(by_another_name, x), by_another_name(x), strict=True):
        assert got.dtype == expected.dtype and np.array_equal(got, expected)

    def through_a_view(x):
        part = x[:1]
        part *= 2
        return x.sum()

    with pytest.raises(TypeError, match="changed in place through another view"):
        traced(through_a_view, x)
    assert x.tolist() == [1, 1]


def test_a_traced_value_ends_with_its_call():
    kept = []
    reams.grad(lambda x: kept.append(x) or x)(1.0)
    for use in [lambda: kept[0] + 1, lambda: reams.grad(lambda x: x * kept[0])(1.0)]:
        with pytest.raises(TypeError, match="outside the call that traced it"):
            use()


def test_a_trace_goes_on_after_an_error_that_is_caught():
    def loss(x):
        with pytest.raises(reams.LinAlgError, match="must be square"):
            reams.inv(x)
        return x.sum()

    assert reams.grad(loss)(np.ones((1, 2))).tolist() == [[1, 1]]


def test_threads_trace_apart():
    both_inside, found = threading.Barrier(2, timeout=60), {}

    def work(k):
        found[k] = reams.grad(lambda x: (both_inside.wait(), k * x)[1])(1.0)

    threads = [threading.Thread(target=work, args=(k,)) for k in [2, 3]]
    for step in [threading.Thread.start, threading.Thread.join]:
        for thread in threads:
            step(thread)
    assert found == {2: 2, 3: 3}


def test_a_failure_raises_as_in_the_plain_call_unless_its_status_is_asked_for(device):
    a = device.put(np.stack([2 * np.eye(2), np.zeros((2, 2))]))
    with pytest.raises(reams.LinAlgError) as plain:
        reams.inv(a)
    for loss in [lambda a: reams.inv(a)[0].sum(), lambda a: (reams.inv(a), a.sum())[1]]:
        with pytest.raises(reams.LinAlgError) as caught:
            reams.grad(loss)(a)
        assert str(caught.value) == str(plain.value)

    def masked(a):
        x, status = reams.inv(a, return_info=True)
        return np.where(status == 0, x.sum((1, 2)), 0).sum(), status

    gradient, status = map(np.asarray, reams.grad(masked, has_aux=True)(a))
    assert status.tolist() == [0, 1] and np.all(gradient[0] == -0.25) and not gradient[1].any()
