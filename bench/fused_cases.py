"""The programs that fused.py times, as a user would write them, for Reams and for its peers."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import reams

Array = Any
Function = Callable[..., Any]


@dataclass(frozen=True)
class Library:
    """What the programs call."""

    xp: Any
    cholesky: Function
    det: Function
    solve_lower: Function
    rotation: Function
    scan: Function
    value_and_grad: Function = reams.value_and_grad


def rotation_by_svd(xp: Any, f: Array) -> Array:
    u, _, vh = xp.linalg.svd(f)
    last = u[..., 2:] * xp.sign(xp.linalg.det(u @ vh))[..., None, None]
    return xp.concatenate([u[..., :2], last], axis=-1) @ vh


def loop(step: Function, carry: Any, xs: Array) -> tuple[Any, None]:
    for x in xs:
        carry, _ = step(carry, x)
    return carry, None


_solve_lower = functools.partial(reams.solve_triangular, lower=True)
REAMS = Library(np, reams.cholesky, reams.det, _solve_lower, reams.nearest_rotation, reams.scan)
NUMPY = Library(
    np, np.linalg.cholesky, np.linalg.det, np.linalg.solve, functools.partial(rotation_by_svd, np), loop
)


def library_of_jax(jax: Any) -> Library:
    jax.config.update("jax_default_matmul_precision", "highest")
    xp, solve = jax.numpy, functools.partial(jax.lax.linalg.triangular_solve, left_side=True, lower=True)
    cholesky = functools.partial(jax.lax.linalg.cholesky, symmetrize_input=False)
    rotation = functools.partial(rotation_by_svd, xp)
    return Library(xp, cholesky, xp.linalg.det, solve, rotation, jax.lax.scan, jax.value_and_grad)


# ---- Programs ----


def log_density_of(lib: Library, factor: Array, whitened: Array) -> Array:
    """Without its constant."""
    log_det = lib.xp.log(lib.xp.diagonal(factor, axis1=-2, axis2=-1)).sum(-1)
    return -0.5 * (whitened**2).sum((-2, -1)) - log_det


def kalman_step(lib: Library, model: tuple[Array, ...], x: Array, p: Array, z: Array) -> tuple[Array, ...]:
    f, q, h, r = model
    x, p = f @ x, f @ p @ f.T + q
    hp = h @ p
    factor = lib.cholesky(hp @ h.T + r)
    w, e = lib.solve_lower(factor, hp), lib.solve_lower(factor, z - h @ x)
    return x + w.mT @ e, p - w.mT @ w, factor, e


def kalman(lib: Library, f: Array, q: Array, h: Array, r: Array, x: Array, p: Array, zs: Array) -> Any:
    return lib.scan(
        lambda state, z: (kalman_step(lib, (f, q, h, r), state[0], state[1], z)[:2], None), (x, p), zs
    )[0]


def kalman_gradient(
    lib: Library, f: Array, q: Array, h: Array, r: Array, x: Array, p: Array, zs: Array
) -> Any:
    def log_likelihood(model: tuple[Array, ...]) -> Array:
        def step(carry: tuple[Array, ...], z: Array) -> tuple[Any, None]:
            x, p, factor, e = kalman_step(lib, model, carry[0], carry[1], z)
            return (x, p, carry[2] + log_density_of(lib, factor, e)), None

        return lib.scan(step, (x, p, lib.xp.zeros_like(x[:, 0, 0])), zs)[0][2].mean()

    return lib.value_and_grad(log_likelihood)((f, q, h, r))


def stress(lib: Library, f: Array) -> Array:
    j = lib.det(f)[..., None, None]
    return 2 * (f - lib.rotation(f)) @ f.mT + j * (j - 1) * np.eye(3, dtype=np.float32)


def stress_gradient(lib: Library, f: Array) -> Any:
    def size(f: Array) -> tuple[Array, Array]:
        return ((tau := stress(lib, f)) ** 2).sum(), tau

    (_, tau), gradient = lib.value_and_grad(size, has_aux=True)(f)
    return tau, gradient


def gaussian(lib: Library, covariance: Array, x: Array) -> Array:
    factor = lib.cholesky(covariance)
    return log_density_of(lib, factor, lib.solve_lower(factor, x[..., None]))


def gaussian_gradient(lib: Library, covariance: Array, x: Array) -> Any:
    def total(covariance: Array, x: Array) -> tuple[Array, Array]:
        return (each := gaussian(lib, covariance, x)).sum(), each

    (_, each), gradients = lib.value_and_grad(total, (0, 1), has_aux=True)(covariance, x)
    return each, gradients


# One of each kind, on a stack of matrices.
OPERATIONS: dict[str, Function] = {
    "a + a": lambda a: a + a,
    "2 * a": lambda a: 2 * a,
    "a**2": lambda a: a**2,
    "a @ a": lambda a: a @ a,
    "a < 1": lambda a: a < 1,
    "a.mT": lambda a: a.mT,
    "a[..., None]": lambda a: a[..., None],
    "a[:, 1:]": lambda a: a[:, 1:],
    "a.sum(-1)": lambda a: a.sum(-1),
    "a.sum((-2, -1))": lambda a: a.sum((-2, -1)),
    "np.log": np.log,
    "np.where": lambda a: np.where(a, a, 0),
    "np.diagonal": lambda a: np.diagonal(a, axis1=-2, axis2=-1),
    "np.stack": lambda a: np.stack([a, a]),
    "cholesky": lambda a: reams.cholesky(a, return_info=True),
    "solve_triangular": lambda a: reams.solve_triangular(a, a, return_info=True),
}


# ---- Inputs ----


def normal(*shape: int) -> Array:
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def kalman_inputs(n: int, k: int, steps: int, batch: int) -> list[Array]:
    eye = functools.partial(np.eye, dtype=np.float32)
    model = [0.9 * np.linalg.qr(normal(n, n))[0], 0.1 * eye(n), normal(k, n) / n**0.5, eye(k)]
    return [*model, normal(batch, n, 1), eye(n) * (1 + normal(batch, 1, 1) ** 2), normal(steps, batch, k, 1)]


def deformations(batch: int) -> list[Array]:
    return [np.eye(3, dtype=np.float32) + 0.2 * normal(batch, 3, 3)]


def gaussians(batch: int) -> list[Array]:
    a = normal(batch, 8, 8)
    return [a @ a.mT / 8 + np.eye(8, dtype=np.float32), normal(batch, 8)]


@dataclass(frozen=True)
class Case:
    name: str
    program: Function
    inputs: Callable[[int], list[Array]]
    batch: int  # on a GPU

    @property
    def has_gradient(self) -> bool:
        return self.name.endswith("gradient")

    def fused(self) -> Any:
        return reams.fuse(functools.partial(self.program, REAMS))


def all_cases() -> Iterator[Case]:
    for n, once, over_steps in [
        (4, 1 << 20, 16384),
        (8, 262144, 16384),
        (16, 65536, 4096),
        (32, 16384, 1024),
    ]:
        long = functools.partial(kalman_inputs, n, n // 2, 200)
        yield Case(f"kalman-{n}-once", kalman, functools.partial(kalman_inputs, n, n // 2, 1), once)
        yield Case(f"kalman-{n}", kalman, long, over_steps)
        yield Case(f"kalman-{n}-gradient", kalman_gradient, long, over_steps)
    yield Case("stress", stress, deformations, 1 << 20)
    yield Case("stress-gradient", stress_gradient, deformations, 1 << 20)
    yield Case("gaussian", gaussian, gaussians, 65536)
    yield Case("gaussian-gradient", gaussian_gradient, gaussians, 65536)
