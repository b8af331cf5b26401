"""reams.jax and fused functions under JAX's transformations, on JAX's default device."""

import functools
import inspect
import os

import numpy as np
import pytest

import reams
from fused_programs import assert_trees_close, kalman, kalman_inputs, stress
from support import positive_definite, random, run_python

jax = pytest.importorskip("jax")
jnp, ours = jax.numpy, reams.jax
SWEEP = bool(os.environ.get("REAMS_SWEEP"))


@pytest.fixture(autouse=True)
def wide_types():
    with jax.enable_x64():
        yield


def close(got, expected, tolerance=1e-10):
    assert_trees_close(jax.tree.leaves(got), jax.tree.leaves(expected), tolerance)


class Theirs:
    def __getattr__(self, name):
        import jax.scipy.linalg

        return getattr(jnp.linalg, name, None) or getattr(jax.scipy.linalg, name)


def rebuilt(left, values, right):
    return (left * jnp.tanh(values)[..., None, :]) @ right


def by_eigh(la, a, **options):
    w, v = la.eigh(a, **options)
    return rebuilt(v, w, v.mT.conj())


def by_eig(la, a):
    w, v = la.eig(a)
    return rebuilt(v, w / 9, jnp.linalg.inv(v))


# Functions of a definite matrix, a general one and a tall one, whose values leave nothing to choose.
CASES = {
    "cholesky": lambda la, p, a, t: (la.cholesky(p + a / 9), la.cholesky(p + a / 9, upper=True)),
    "eigh": lambda la, p, a, t: (by_eigh(la, a), la.eigvalsh(a)),
    "eigvals": lambda la, p, a, t: jnp.tanh(la.eigvals(a) / 9).sum(-1),
    "svd": lambda la, p, a, t: (rebuilt(*la.svd(t, False)), la.svdvals(t), la.svd(a, compute_uv=False)),
    "qr": lambda la, p, a, t: (la.qr(t), la.qr(a, "r")),
    "solve": lambda la, p, a, t: (la.solve(a, t.mT), la.solve(a, t[0]), la.inv(a), la.matrix_power(a, -2)),
    "det": lambda la, p, a, t: (la.det(a), la.slogdet(a)),
    "lstsq": lambda la, p, a, t: (la.lstsq(t, t[:, :2] ** 2), la.pinv(t), la.matrix_rank(t)),
    "norms": lambda la, p, a, t: (la.cond(a), la.norm(t, 2), la.matrix_norm(t, ord="nuc"), la.norm(t, 2, 0)),
    "tensors": lambda la, p, a, t: (la.tensorinv(a[:, None], 2), la.tensorsolve(a[..., None], t[0])),
    "triangles": lambda la, p, a, t: la.solve_triangular(p, t.mT, "C", lower=True),
    "cho_solve": lambda la, p, a, t: la.cho_solve(la.cho_factor((p + p.mT.conj()) / 2), t.mT),
    "lu_solve": lambda la, p, a, t: la.lu_solve(la.lu_factor(a), t.mT, 1),
}


def arguments(rng, dtype, batch=(), n=3):
    shape = (*batch, n, n)
    return (
        positive_definite(rng, shape, dtype),
        random(rng, shape, dtype),
        random(rng, (*batch, n + 2, n), dtype),
    )


def loss_of(f):
    return lambda *xs: sum(jnp.sin(x.real + x.imag / 2).sum() for x in jax.tree.leaves(f(*xs)))


def second_derivative(f):
    return lambda *xs: jax.jvp(jax.grad(loss_of(f), (0, 1, 2)), xs, xs[1::-1] + xs[2:])


TRANSFORMATIONS = {
    "jit": lambda f: f,
    "jvp": lambda f: lambda *xs: jax.jvp(loss_of(f), xs, tuple(x * x for x in xs)),
    "grad": lambda f: jax.grad(loss_of(f), (0, 1, 2)),
    "vmap": lambda f: lambda p, a, t: jax.vmap(f, (None, 2, 0))(
        p, jnp.stack([a, 2 * a], 2), jnp.stack([t, -t])
    ),
    "second": second_derivative,
    "reverse twice": lambda f: jax.grad(loss_of(jax.grad(loss_of(f), (0, 1, 2))), (0, 1, 2)),
}
NOT_IN_JAX = [("eigvals", "second"), ("eigvals", "reverse twice")]
EVERY = [
    (c, t, d)
    for c in CASES
    for t in TRANSFORMATIONS
    for d in ("float64", "complex128")
    if (c, t) not in NOT_IN_JAX
]
SAMPLE = [("eigh", "second", "complex128"), ("solve", "vmap", "float64"), ("cholesky", "grad", "complex128")]


@pytest.mark.parametrize(("case", "transformation", "dtype"), EVERY if SWEEP else SAMPLE)
def test_against_jax(case, transformation, dtype, rng):
    xs = arguments(rng, dtype)
    got, expected = (
        jax.jit(TRANSFORMATIONS[transformation](functools.partial(CASES[case], la)))(*xs)
        for la in (ours, Theirs())
    )
    close(got, expected, 1e-8)


def test_every_function_has_jaxs_signature():
    def parameters(f):
        return [(p.name, p.kind, p.default) for p in inspect.signature(f).parameters.values()]

    names = [name for name, f in vars(jnp.linalg).items() if callable(f) and name[0].islower()]
    assert len(names) >= 31
    for name in [*names, "solve_triangular", "cho_factor", "cho_solve", "lu_factor", "lu_solve"]:
        assert parameters(getattr(ours, name)) == parameters(getattr(Theirs(), name)), name


def test_eigenvectors_of_general_matrices(rng):
    a = random(rng, (4, 3, 3), "float64")
    close(jax.jit(lambda a: by_eig(ours, a))(a), jax.jit(lambda a: by_eig(jnp.linalg, a))(a))


def test_a_fused_function_inside_jaxs_scan_and_vmap(rng):
    fused, f = reams.fuse(stress), np.eye(3) + random(rng, (5, 3, 3), "float64") / 9

    def loss(f, step, scan):
        return (scan(lambda f, _: (f - step(f) / 9, None), f, None, length=3)[0] ** 2).sum()

    got = jax.jit(jax.grad(lambda f: loss(f, jax.vmap(fused), jax.lax.scan)))(f)
    close(got, reams.grad(loss)(f, fused, reams.scan))


def test_a_fused_scan_with_traced_and_plain_arrays(rng):
    model, x, p, z = kalman_inputs(rng, "float64")
    x = jnp.asarray(x)

    def likelihood(q):
        return reams.fuse(kalman)((*model[:2], q, model[3]), x, p, z)[2].sum()

    noises = np.stack([model[2], 2 * model[2]])
    expected = [reams.grad(likelihood)(q) for q in noises]
    close(list(jax.jit(jax.vmap(jax.grad(likelihood)))(noises)), expected)


def test_the_transpose_of_a_batched_change(rng):
    a, tangents = random(rng, (3, 3), "complex128"), random(rng, (2, 3, 3), "complex128")

    def transposed(inv):
        return jax.linear_transpose(jax.vmap(lambda t: jax.jvp(inv, (a,), (t,))[1]), tangents)(tangents)

    close(jax.jit(lambda: transposed(ours.inv))(), jax.jit(lambda: transposed(jnp.linalg.inv))())


def test_third_derivatives():
    third = jax.grad(jax.jacfwd(jax.grad(lambda s: ours.slogdet(s * np.eye(2) + 1).logabsdet)))
    close(jax.jit(third)(1.0), np.float64(2 + 2 / 27))  # of log s + log (s + 2)


def test_derivatives_where_values_repeat_are_right_or_nan():
    eye = np.eye(2)
    assert jax.grad(lambda a: ours.nearest_rotation(a)[0, 1])(eye).tolist() == [[0, 0.5], [-0.5, 0]]
    curvature = jax.jit(jax.hessian(lambda a: ((ours.svd(a).S - 1) ** 2).sum()))(eye)[0, 1, 0, 1]
    assert curvature == pytest.approx(1) or np.isnan(curvature)
    of_the_simple_one = jax.jit(jax.hessian(reams.fuse(lambda a: reams.eigvalsh(a)[2])))(np.diag([1.0, 1, 4]))
    assert of_the_simple_one[2, 0, 2, 0] == pytest.approx(2 / 3) and np.isfinite(of_the_simple_one).all()


def test_a_failed_matrix_is_nan_and_spoils_no_other():
    a = np.stack([np.eye(2), np.zeros((2, 2))])
    for f in ours.cholesky, jax.jit(reams.inv), jax.jit(reams.fuse(lambda a: reams.inv(a) + 0)):
        assert np.array_equal(f(a), [np.eye(2), np.full((2, 2), np.nan)], equal_nan=True)
    with_status = functools.partial(reams.fuse(reams.inv), return_info=True)
    assert jax.vmap(with_status)(a)[1].tolist() == [0, 1]
    assert np.array_equal(jax.grad(lambda a: ours.inv(a)[0].trace())(a), -a)


def test_types():
    with jax.enable_x64(False):
        assert ours.det([[1, 2], [3, 4]]).dtype == "float32" and ours.matrix_rank(np.eye(2)).dtype == "int32"
        assert ours.inv(jnp.eye(2, dtype="bfloat16")).dtype == "bfloat16"
        shifted, is_large = jax.jit(reams.fuse(lambda x: (x + np.arange(2.0), x > 0.5)))(jnp.ones(2))
        assert (shifted.dtype, shifted.tolist(), is_large.tolist()) == ("float32", [1, 2], [True, True])
    assert ours.eigh(np.zeros((0, 3, 3))).eigenvectors.shape == (0, 3, 3)


def test_subnormal_numbers_are_not_flushed():
    a = np.float32([[2, 1], [1, 2]]) * np.float32(2.0**-140)
    assert np.array_equal(jax.jit(reams.eigvalsh)(a), np.float32([1, 3]) * np.float32(2.0**-140))


def test_a_constant_does_not_leak_from_a_trace():
    x, shift = jnp.ones(2), reams.fuse(lambda x: x + np.array([0.25, 0.75]))
    assert jax.jit(lambda: shift(x))().tolist() == shift(x).tolist() == [1.25, 1.75]


def test_bad_input():
    with pytest.raises(reams.LinAlgError, match=r"eigh: .*square.*\(2, 3\)"):
        ours.eigh(np.ones((2, 3)))
    with pytest.raises(ValueError, match="vectors or matrices"):
        ours.solve_triangular(np.ones((2, 2, 2)), np.ones((2, 2)))
    with pytest.raises(TypeError, match="p cannot be traced"):
        jax.jit(lambda p: ours.matrix_function(np.eye(2), "power", p))(2.0)
    with pytest.raises(TypeError, match="has no memory"):
        jax.jit(reams.Tensor.from_dlpack)(np.eye(2))
    with pytest.raises(Exception, match=r"Reams: .*damaged"):
        call = jax.ffi.ffi_call("reams_program", jax.ShapeDtypeStruct((2,), "f4"))
        call(np.ones(2, "f4"), program=b"other").block_until_ready()


SHARDED = """
import jax, numpy as np, reams.jax
mesh = jax.make_mesh((2,), ("batch",), (jax.sharding.AxisType.Auto,))
a, b = np.eye(2) + np.arange(16.0).reshape(4, 2, 2) / 40, np.ones((2, 1))
def gradient(solve):
    each = jax.shard_map(solve, mesh=mesh, in_specs=(jax.P("batch"), jax.P()), out_specs=jax.P("batch"))
    return jax.jit(jax.grad(lambda b: (each(a, b) ** 2).sum()))(b)
assert np.allclose(gradient(reams.jax.solve), gradient(jax.numpy.linalg.solve))
split = jax.device_put(a, jax.NamedSharding(mesh, jax.P("batch")))
assert np.allclose(reams.jax.inv(split), np.linalg.inv(a))
"""


@pytest.mark.skipif(not SWEEP, reason="it needs a process of its own")
def test_shards():
    run_python(SHARDED, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="2")


def test_an_exported_function_holds_its_program():
    unchecked = [jax.export.DisabledSafetyCheck.custom_call("reams_program")]
    exported = jax.export.export(jax.jit(ours.det), disabled_checks=unchecked)(np.eye(2))
    assert exported.call(3 * np.eye(2)) == 9
