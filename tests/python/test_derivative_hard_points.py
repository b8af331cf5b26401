"""Where values repeat, ranks fall and members fail: a derivative is right, or NaN if it is undetermined."""

import itertools

import numpy as np
import pytest

import reams
from derivative_support import (
    assert_close,
    assert_derivatives,
    backward_along,
    forward_along,
    gradient_of,
    leaves,
)
from reams import grad, jvp, vjp
from support import adjoint, assert_same_bits, random, unitary, with_spectrum

both_types = pytest.mark.parametrize("dtype", ["float64", "complex128"])
W = np.array([[1.0, 2, 0], [2, -1, 3], [0, 3, 5]])
E01 = np.array([[0.0, 1], [0, 0]])


def symmetric(a):
    return (a + a.mT) / 2


def hessian_products(loss, x, direction):
    """Forward over reverse, and reverse over reverse."""
    return [along(gradient_of(loss), (direction,))(x)[0] for along in (forward_along, backward_along)]


def diagonal_and_rotated(rng, values, dtype="float64"):
    return [np.diag(values).astype(dtype), with_spectrum(rng, values, dtype)]


# ---- Vectors in a cluster ----


def rebuilt_by_eigh(a):
    w, v = reams.eigh(a)
    return (v * w) @ v.mT


def rebuilt_by_svd(a):
    u, s, vh = reams.svd(a)
    return (u * s) @ vh


def rebuilt_by_eig(a):
    w, v = reams.eig(a)
    return ((v * w) @ reams.inv(v)).real


@pytest.mark.parametrize("rebuilt", [rebuilt_by_eigh, rebuilt_by_svd, rebuilt_by_eig])
@pytest.mark.parametrize("values", [[1, 1, 4], [0, 0, 4], [0, 0, 0]], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_vectors_inside_a_cluster_are_undetermined(rebuilt, values, dtype, rng):
    for a, weights in itertools.product(diagonal_and_rotated(rng, values, dtype), [W, 1 - np.eye(3)]):
        assert np.isnan(grad(lambda x, weights=weights: np.sum(weights * rebuilt(x)))(a)[1, 0])
        assert np.isnan(jvp(rebuilt, (a,), (weights,))[1][1, 0])


@pytest.mark.parametrize("n", [3, 32])
def test_rounding_does_not_split_a_cluster(n, rng):
    a = with_spectrum(rng, np.hstack([np.ones((300, 2)), rng.uniform(0.1, 0.9, (300, n - 2))]), "float64")
    for top in [lambda x: reams.eigh(x).eigenvectors[..., -1], lambda x: reams.svd(x).U[..., 0]]:
        assert np.isnan(grad(lambda x, top=top: top(x).sum())(a)[:, 1, 0]).all()


def test_a_given_cotangent_may_be_zero_by_chance():
    """This is the cotangent of sum(V log(W) V^T), whose gradient is not zero off the diagonal."""
    a = np.diag([1.0, 1, 4])
    (w, v), pull = vjp(reams.eigh, a)
    assert np.isnan(pull((v.sum(0) ** 2 / w, 2 * np.ones((3, 3)) @ v * np.log(w)))[0][1, 0])


SIMPLE_VECTORS = {
    "eigh": lambda a: reams.eigh(a).eigenvectors[:, 2],
    "eigh, by a product": lambda a: reams.eigh(a).eigenvectors @ np.array([0, 0, 1.0]),
    "eigh, by a mask": lambda a: (reams.eigh(a).eigenvectors * np.array([0, 0, 1.0])).sum(1),
    "eigh, and the trace": lambda a: (lambda w, v: w.sum() * v[:, 2])(*reams.eigh(a)),
    "svd": lambda a: (lambda u, s, vh: u[:, 0] * s[0] * vh[0])(*reams.svd(a)),
    "eig": lambda a: (lambda w, v: w[2] * v[:, 2])(*reams.eig(a)),
}


@pytest.mark.parametrize("f", SIMPLE_VECTORS.values(), ids=SIMPLE_VECTORS)
@pytest.mark.parametrize("values", [[1, 1, 4], [0, 0, 4]], ids=str)
@both_types
def test_a_simple_vector_beside_a_cluster(f, values, dtype, rng):
    for a in diagonal_and_rotated(rng, values, dtype):
        assert_derivatives(f, (a,), rng, order=1)


def test_a_simple_vector_by_a_given_cotangent():
    a, cotangent = np.diag([1.0, 1, 4]), np.outer([1, 2, 3], [0, 0, 1.0])
    assert_close(vjp(reams.eigh, a)[1]((None, cotangent))[0], np.outer([0, 0, 1], [1, 2, 0]) / 3)


def test_a_simple_value_beside_a_cluster_has_a_second_derivative(rng):
    for a in diagonal_and_rotated(rng, [1, 1, 4]):
        assert_derivatives(lambda x: (reams.eigvalsh(x)[2] ** 2, reams.svdvals(x)[0] ** 2), (a,), rng)


def test_a_null_vector(rng):
    """As in fitting a homography to exact data."""
    a = random(rng, (6, 2), "float64") @ random(rng, (2, 3), "float64")
    assert_derivatives(lambda x: (lambda v: np.outer(v, v))(reams.svd(x).Vh[-1]), (a,), rng, order=1)


def test_what_only_a_choice_of_basis_determines(rng):
    tall, dependent = random(rng, (5, 2), "float64"), np.arange(1.0, 10).reshape(3, 3)
    for f, a in [
        (lambda x: reams.svd(x).U[:, 3], tall),
        (lambda x: reams.svd(x).Vh[3], tall.T),
        (lambda x: reams.qr(x, "complete").Q[:, 3], tall),
        (lambda x: reams.qr(x).Q, dependent),
        (lambda x: reams.svd(x, False).U[:, 2], np.vstack([dependent, dependent])),
        (lambda x: reams.polar(x).U, np.outer([1.0, 2, 3], [4, 5, 7])),
        (reams.nearest_rotation, np.diag([2.0, 1, -1])),
    ]:
        assert np.isnan(grad(lambda x, f=f: f(x).sum())(a)).any()
        assert np.isnan(jvp(f, (a,), (np.ones_like(a),))[1]).any()


def test_a_defective_eigenvalue_has_no_derivative(rng):
    block, basis = np.array([[1.0, 1], [0, 1]]), random(rng, (2, 2), "float64")
    for a in [block, basis @ block @ np.linalg.inv(basis)]:
        assert np.isnan(grad(lambda x: (reams.eigvals(x) ** 2).sum().real)(a)).all()
    graded = np.array([[1, 1e10], [0, 2]])
    assert_close(grad(lambda x: reams.eigvals(x)[0].real)(graded), [[1, 0], [-1e10, 0]])


# ---- Higher derivatives at the rest state ----


def test_the_trace_of_a_logarithm_at_the_identity():
    for product in hessian_products(
        lambda a: np.trace(reams.matrix_function(symmetric(a), "log")), np.eye(2), E01
    ):
        assert_close(product[0, 1], -0.5)


@pytest.mark.parametrize("rest", [0, 1])
@pytest.mark.parametrize("size", [0, 1])
def test_the_second_derivative_of_repeated_values_is_undetermined(rest, size):
    """Even where the cotangent is zero, as a framework would give it."""

    def by_steps(a):
        s, pull = vjp(reams.svdvals, a)
        return pull(2 * (s - rest))

    a = size * np.eye(2)
    for product in hessian_products(lambda x: np.sum((reams.svdvals(x) - rest) ** 2), a, E01):
        assert np.isnan(product[0, 1])
    assert np.isnan(backward_along(by_steps, (E01,))(a)[0][0, 1])


REPEATED = [[1, 1, 1], [2, 2, 5], [1, 1 + 1e-9, 1 + 1e-5], [1, 1.03, 1.07]]
FUNCTIONS = [("sqrt",), ("log",), ("exp",), ("power", -0.25), ("power", 4), ("power", -2), ("power", 7.5)]


@pytest.mark.parametrize("f", FUNCTIONS, ids=str)
@both_types
def test_matrix_functions_where_values_repeat(f, dtype, rng):
    a = np.stack([x for values in REPEATED for x in diagonal_and_rotated(rng, values, dtype)])
    assert_derivatives(lambda x: reams.matrix_function(x, *f), (a,), rng, order=4)


def test_matrix_functions_at_repeated_zeros_and_raised_values(rng):
    for values, arguments, floors in [
        ([-2, 0, 0], ("power", 2), {}),
        ([-1, -1, 0, 1], ("power", 3), {}),
        ([0, 0, 2], ("power", -0.5), {"rtol": 0.1}),
        ([-1, -1, 2, 2], ("sqrt",), {"atol": 0.2}),
        ([1, 1, 1], ("log",), {"rtol": 0.1}),
    ]:
        a = np.stack(diagonal_and_rotated(rng, values))
        assert_derivatives(
            lambda x, f=arguments, k=floors: reams.matrix_function(x, *f, **k), (a,), rng, order=3
        )


@pytest.mark.parametrize("n", [5, 90])
def test_a_second_derivative_is_as_accurate_at_any_gap(n, rng):
    """That of the inverse is known exactly. The larger matrix goes a few rows at a time."""
    a = with_spectrum(rng, 1 + np.append(0, np.logspace(-16, 0, n - 1)), "float64")
    e, x = symmetric(random(rng, (n, n), "float64")), np.linalg.inv(a)
    first = forward_along(lambda b: reams.matrix_function(b, "power", -1), (e,))
    assert_close(forward_along(first, (e,))(a), 2 * x @ e @ x @ e @ x, 1e-13 * n)


def test_the_highest_order_of_a_matrix_function():
    def derivative(s):
        return reams.matrix_function(s * np.eye(2), "log")[0, 0]

    for _ in range(6):
        derivative = grad(derivative)
    assert_close(derivative(2.0), -120 / 2**6)
    with pytest.raises(ValueError, match="up to order 6"):
        grad(derivative)(2.0)


def test_a_root_of_a_singular_matrix_has_no_derivative():
    for least in [0.0, -1e-17]:
        assert not np.isfinite(
            grad(lambda a: reams.matrix_function(a, "sqrt").sum())(np.diag([least, 1]))[0, 0]
        )


@both_types
def test_polar_factors_where_values_repeat(dtype, rng):
    a = np.stack([x for values in REPEATED for x in diagonal_and_rotated(rng, values, dtype)])
    tall = unitary(rng, (5, 3), dtype) @ a
    for x in [a, tall, adjoint(tall)]:
        assert_derivatives(lambda x: (*reams.polar(x), reams.pinv(x)), (x,), rng, order=3)
    flat = [np.diag(values).astype(dtype) for values in [[2, 2, 0], [3, 3, -1]]]
    assert_derivatives(reams.nearest_rotation, (np.concatenate([a, flat]),), rng, order=3)


def test_corners():
    """The slope there is the mean of those beside it, and has none of its own."""
    assert grad(np.abs)(0.0) == 0 and grad(lambda x: np.maximum(x, 0))(0.0) == 0.5
    assert np.isnan(grad(grad(lambda x: np.abs(x) ** 2))(0.0))
    assert grad(lambda x: np.sign(x) * np.maximum(np.abs(x) - 1, 0))(0.0) == 0
    assert not grad(reams.linalg.norm)(np.zeros(2)).any()
    assert np.isnan(hessian_products(lambda x: reams.linalg.norm(x) ** 2, np.zeros(2), np.ones(2))).all()
    assert_close(hessian_products(reams.linalg.norm, np.array([2.0, 0]), np.ones(2)), [[0, 0.5]] * 2)
    assert grad(grad(grad(grad(lambda x: x**3))))(0.0) == 0


# ---- Determinants ----


def cofactors(a):
    n = len(a)
    minors = [[np.delete(np.delete(a, i, 0), j, 1) for j in range(n)] for i in range(n)]
    return np.linalg.det(minors) * (-1) ** np.add.outer(range(n), range(n))


def test_the_hessian_of_det_at_rank_two(rng):
    a, e = np.arange(1.0, 10).reshape(3, 3), random(rng, (3, 3), "float64")
    for product in hessian_products(reams.det, a, e):
        assert_close(product, (cofactors(a + e) - cofactors(a - e)) / 2, 1e-13)


@pytest.mark.parametrize("n", [2, 3, 4, 6, 17])
@both_types
def test_det_at_every_low_rank(n, dtype, rng):
    """With zero pivots, and with pivots that are only rounding."""
    exact = [np.diag(np.arange(n) >= lost).astype(dtype)[rng.permutation(n)] for lost in [1, 2, 3, n]]
    a = np.stack(
        [
            *exact,
            np.eye(n, k=1),
            *(unitary(rng, (2, 1, n, n), dtype)[0] @ exact @ unitary(rng, (n, n), dtype)),
        ]
    )
    assert_close(grad(lambda x: reams.det(x).real.sum())(a), [cofactors(x).conj() for x in a], 1e-13)
    assert_derivatives(reams.det, (a,), rng, order=3 if n < 10 else 2)


@pytest.mark.parametrize(("n", "scale"), [(3, 1e-16), (3, 1e13), (7, 3e-7), (7, 2e5)])
def test_through_a_det_that_leaves_the_range(n, scale):
    a = np.diag(2.0 + np.arange(n)) + np.eye(n, k=1) + np.eye(n, k=-1)
    a /= 1 if n == 3 else 4 if scale < 1 else 3
    assert_close(grad(reams.det)(np.float32(scale * a)), scale ** (n - 1) * cofactors(a), 1e-5)


@pytest.mark.parametrize("values", [[1e30, 1e-30], [1e-40, 2], [1e20, 1e20, 1e-20, 1e-20, 0]], ids=str)
def test_cofactors_of_very_different_sizes(values):
    a = np.diag([*values, 1, 1, 1, 1]).astype("float32")
    assert_close(grad(reams.det)(a), cofactors(a.astype("float64")), 1e-6)


# ---- Members and elements that the loss leaves out ----

MEMBERS = {
    "slogdet": lambda a: reams.slogdet(a, return_info=True)[0].logabsdet,
    "qr": lambda a: reams.qr(a, return_info=True)[0].Q,
    "sqrt": lambda a: reams.matrix_function(a, "sqrt", return_info=True)[0],
    "cholesky": lambda a: reams.cholesky(a, return_info=True)[0],
    "inv, and a product": lambda a: reams.inv(a, return_info=True)[0] @ a[0] @ a[0],
    "lu_solve": lambda a: reams.lu_solve(
        reams.lu_factor(a, return_info=True)[0], a[0, 0] ** 2, return_info=True
    )[0],
    "det": lambda a: reams.det(a, return_info=True)[0],
    "eig": lambda a: reams.eig(a + W[:2, :2] * a**2, return_info=True)[0].eigenvectors.real,
    "solve": lambda a: reams.solve(a, a[0, 0] ** 2, return_info=True)[0],
    "eigh": lambda a: reams.eigh(a + W[:2, :2] * a**2, return_info=True)[0].eigenvectors,
    "svdvals": lambda a: reams.svdvals(a, return_info=True)[0] ** 3,
    "polar": lambda a: reams.polar(a + W[1:, :2] * a**2, return_info=True)[0].U,
    "pinv": lambda a: reams.pinv(a, return_info=True)[0],
    "einsum": lambda a: reams.einsum("bij,jk->bik", np.log(a), a[0]),
}


def first_by_where(x):
    return np.where(np.array([True, False]).reshape(2, *[1] * (x.ndim - 1)), x, 0)


@pytest.mark.parametrize("f", MEMBERS.values(), ids=MEMBERS)
@pytest.mark.parametrize("other", [0, np.nan])
def test_a_member_left_out_changes_nothing(f, other):
    good = np.array([[2.0, 1], [1, 4]])
    a, e = np.stack([good, np.full((2, 2), other)]), np.stack([W[:2, 1:]] * 2)

    def alone(x):
        return np.sum(f(x) ** 3)

    def by_cotangent(x):
        y, pull = vjp(f, x)
        return pull(3 * first_by_where(y) ** 2)

    expected = [grad(alone)(a[:1]), hessian_products(alone, a[:1], e[:1])[0]]
    expected = [np.concatenate([x, np.zeros_like(x)]) for x in expected]
    assert_close(by_cotangent(a)[0], expected[0])
    for loss in [lambda x: np.sum(f(x)[0] ** 3), lambda x: np.sum(first_by_where(f(x) ** 3))]:
        assert_close(grad(loss)(a), expected[0])
        assert_close(hessian_products(loss, a, e), [expected[1]] * 2)


def test_a_scale_that_a_singular_member_shares():
    a = np.array([[[2.0, 1], [1, 4]], np.zeros((2, 2))])

    def loss(s):
        return reams.slogdet(s * a).logabsdet[0]

    def by_cotangent(s):
        return vjp(lambda t: reams.slogdet(t * a).logabsdet, s)[1](s * np.array([1.0, 0]))[0] / s

    assert_close([grad(loss)(1.0), grad(grad(loss))(1.0), grad(grad(grad(loss)))(1.0)], [2, -2, 4])
    assert_close([by_cotangent(np.ones(())), grad(by_cotangent)(1.0)], [2, -2])
    assert_close(
        grad(lambda s: np.sum(reams.qr(s * a).R * np.array([1, 0])[:, None, None]))(1.0),
        reams.qr(a[0]).R.sum(),
    )


def test_a_failed_member_in_the_loss_is_nan_alone():
    a = np.stack([np.diag([4.0, 9]), np.diag([4.0, -9])])
    gradient = grad(lambda x: MEMBERS["sqrt"](x).sum())
    assert np.isnan(gradient(a)[1, 0, 0])
    assert_same_bits(gradient(a)[0], gradient(np.abs(a))[0])


def test_a_failed_right_hand_side_can_be_left_out():
    b = np.array([[1, np.nan], [2, 3]])
    assert_close(
        grad(lambda a: reams.solve(a, b, return_info=True)[0][:, 0].sum())(np.eye(2)), [[-1, -2]] * 2
    )


@pytest.mark.parametrize("solve", [reams.solve, reams.solve_triangular, reams.cholesky_solve, reams.lstsq])
def test_a_failed_member_of_a_shared_matrix(solve):
    a, b = np.array([[2.0, 1], [1, 4]]), np.array([[[1], [2]], [[np.nan], [3]]])

    def gradient(sides):
        return grad(lambda x: np.sum(leaves(solve(x, sides, return_info=True)[0])[0][0] ** 2))(a)

    assert_close(gradient(b), gradient(b[:1]))


def test_an_imaginary_cotangent_is_not_zero():
    gradient = vjp(np.sqrt, np.zeros(2, complex))[1](np.array([1j, 0]))[0]
    assert not np.isfinite(gradient[0]) and gradient[1] == 0


def test_the_branch_not_taken():
    def f(x):
        return np.where(x > 0, np.sqrt(x) + x**1.5, 2 * x)

    for x in [-1.0, 0.0]:
        assert (grad(f)(x), jvp(f, (x,), (1.0,))[1], grad(grad(f))(x)) == (2, 2, 0)


def test_a_cotangent_that_is_zero_by_chance_hides_nothing():
    assert np.isnan(grad(lambda x: np.cos(np.sqrt(x)))(0.0))
    assert np.isnan(jvp(lambda x: (x * x * x) ** (1 / 3), (0.0,), (1.0,))[1])
    assert np.isnan(grad(np.log)(-1.0))


def test_a_zero_cotangent_has_derivatives_of_its_own():
    def gradient(weight, x):
        return grad(lambda y: weight * np.exp(y))(x)

    assert grad(gradient)(0.0, 0.0) == 1 and grad(lambda w: grad(gradient, 1)(w, 0.0))(0.0) == 1


# ---- Range and accuracy ----


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_any_scale(scale, rng):
    """None of these changes with the scale, so their gradients go as its inverse."""
    a = with_spectrum(rng, [1, 2, 4], "float32")
    for f in [
        lambda x: reams.svd(x).U,
        lambda x: reams.eigh(x).eigenvectors,
        lambda x: reams.eig(x).eigenvectors.real,
        lambda x: reams.qr(x).Q,
        lambda x: reams.polar(x[:, :2]).U,
        reams.nearest_rotation,
        lambda x: reams.matrix_function(x, "log"),
        lambda x: reams.lstsq(x[:, :2], x[:, 2], rcond=1e-3).x,
        lambda x: reams.cond(x, "fro"),
        lambda x: x / reams.linalg.norm(x),
    ]:
        weights = random(rng, f(a).shape, "float32")
        gradient = grad(lambda x, f=f, weights=weights: np.sum(f(x) * weights))
        assert_close(gradient(np.float32(scale) * a) * scale, gradient(a), 1e-4)


def test_a_single_precision_fit_in_awkward_units():
    years = np.arange(2000.0, 2021)
    a, b = np.stack([np.ones(21), years], 1), 2 * years - 3997 + years % 2
    gradient = grad(lambda x, y: reams.lstsq(x, y).x[1], (0, 1))
    for got, expected in zip(gradient(np.float32(a), np.float32(b)), gradient(a, b), strict=True):
        assert_close(got, expected, 1e-6)


def test_an_ill_conditioned_pseudoinverse_short_of_rank(rng):
    u, v = unitary(rng, (5, 5), "float64"), unitary(rng, (4, 4), "float64")
    a, e = np.eye(5, 4) * [1, 1e-4, 1e-8, 0], random(rng, (5, 4), "float64")
    change = forward_along(lambda x: reams.pinv(x, rcond=1e-12), (e,))(a)
    rotated = forward_along(lambda x: reams.pinv(x, rcond=1e-12), (u @ e @ v.T,))(u @ a @ v.T)
    assert_close(rotated, v @ change @ u.T, 1e-6)


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0), (2, 3, 0), (2, 0, 3)], ids=str)
def test_empty_matrices(shape):
    functions = [
        reams.svd,
        reams.qr,
        reams.polar,
        reams.pinv,
        reams.lu_factor,
        reams.cond,
        lambda a: a @ a.mT,
    ]
    for f in functions + [reams.det, reams.eigh, reams.eig, reams.cholesky] * (shape[1] == shape[2]):
        result, pull = vjp(f, np.zeros(shape))
        assert pull(result)[0].shape == shape
    b = np.ones((*shape[:2], 1))
    assert_close(grad(lambda y: reams.lstsq(np.zeros(shape), y).residuals.sum())(b), 2 * b)
