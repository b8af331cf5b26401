"""Seeded random programs. Each step is smooth, with a result of order 1, so errors stay near rounding."""

import numpy as np

import reams
from fused_programs import loop


def adjoint(a):
    return np.conj(a).mT


def eye_for(a):
    return np.eye(a.shape[-1], dtype=a.dtype)


def tamed(a):
    """With a norm below 1."""
    return a / (1 + np.linalg.norm(a, axis=(-2, -1), keepdims=True))


def regular(a):
    return tamed(a) + 2 * eye_for(a)


def definite(a):
    return tamed(a) @ adjoint(tamed(a)) + eye_for(a)


def spread(a):
    """Hermitian, with eigenvalues that are well apart."""
    return (tamed(a) + adjoint(tamed(a))) / 8 + np.diag(np.arange(1, a.shape[-1] + 1)).astype(a.dtype)


def is_plain(a):
    return isinstance(a, np.ndarray)


def by_eigh(a, f):
    w, v = np.linalg.eigh(a)
    return (v * f(w)[..., None, :]) @ adjoint(v)


def logarithm(a):
    return by_eigh(a, np.log) if is_plain(a) else reams.matrix_function(a, "log")


def by_svd(a):
    u, _, vh = np.linalg.svd(a, full_matrices=False)
    return u @ vh


def lower_solve(a, b):
    return np.linalg.solve(np.tril(a), b) if is_plain(a) else reams.solve_triangular(a, b, lower=True)


def gram_by_qr(a):
    q, r = np.linalg.qr(a)
    return adjoint(r) @ r + (q @ adjoint(q))[..., : a.shape[-1], : a.shape[-1]]


def tall(a, b):
    return np.concatenate([regular(a) + 0 * b, b + 0 * a], axis=-2)


def repeated(a, b):
    def step(carry, weight):
        return tamed(carry @ a + weight * b), np.trace(carry, axis1=-2, axis2=-1)

    weights = np.array([0.5, -1, 2], a.dtype)
    last, traces = (loop if is_plain(a) else reams.scan)(step, a * b, weights, reverse=a.shape[-1] % 2 == 1)
    return last + traces.mean(0)[..., None, None]


def over_batch(a):
    return tuple(range(a.ndim - 2))


STEPS = [
    lambda a, b: a + 0.5 * b,
    lambda a, b: a * b - a.mT,
    lambda a, b: a / (2 + np.abs(b) ** 2),
    lambda a, b: a @ b,
    lambda a, b: adjoint(a) @ b @ a,
    lambda a, b: np.exp(tamed(a)) * np.sin(tamed(b)),
    lambda a, b: np.log(regular(a) + 2) + np.sqrt(tamed(b) + 2) + np.tanh(tamed(a)),
    lambda a, b: np.where(np.real(eye_for(a)) > 0, a, -b),
    lambda a, b: a * np.maximum(np.real(tamed(b)), -2) + np.minimum(np.abs(tamed(b) + 2), 5),
    lambda a, b: np.tril(a) + np.triu(b, 1),
    lambda a, b: a[..., ::-1, :] + b[..., :1, :] + b[..., -1, None],
    lambda a, b: np.stack([a[..., k] for k in reversed(range(a.shape[-1]))], axis=-2) * b,
    lambda a, b: a.reshape(*a.shape[:-2], -1)[..., ::-1].reshape(a.shape) - b,
    lambda a, b: a * b.sum(-1, keepdims=True) + b.mean((-2, -1))[..., None, None],
    lambda a, b: a * np.diagonal(b, axis1=-2, axis2=-1)[..., None],
    lambda a, b: a / np.real(spread(b)).max(-1, keepdims=True),
    lambda a, b: a / np.linalg.norm(regular(b), 3, axis=-1)[..., None],
    lambda a, b: np.einsum("...ij,...kj,...kk->...ik", a, b, b),
    lambda a, b: b + a.mean(over_batch(a)),
    lambda a, b: b + (a[::-1] if a.ndim > 2 else a),
    lambda a, b: np.linalg.solve(regular(a), b),
    lambda a, b: np.linalg.inv(regular(a)) + b,
    lambda a, b: b * np.linalg.det(regular(a) / 2)[..., None, None],
    lambda a, b: b * np.linalg.slogdet(regular(a))[1][..., None, None],
    lambda a, b: np.linalg.cholesky(definite(a)) @ b,
    lambda a, b: lower_solve(regular(a), b),
    lambda a, b: gram_by_qr(tall(a, b)),
    lambda a, b: by_eigh(spread(a), np.sqrt) + b,
    lambda a, b: b * np.linalg.eigvalsh(spread(a))[..., None],
    lambda a, b: by_svd(spread(a) + tamed(b) / 8),
    lambda a, b: b * np.linalg.svd(spread(a), compute_uv=False)[..., None],
    lambda a, b: logarithm(definite(a)) + b,
    lambda a, b: b + (by_svd(regular(a)) if is_plain(a) else reams.polar(regular(a))[0]),
    lambda a, b: np.linalg.pinv(tall(a, b))[..., : a.shape[-1]],
    repeated,
]

BATCHES = [
    ((37,), (37,)),
    ((70,), ()),
    ((5, 7), (7,)),
    ((3, 1), (1, 11)),
    ((), ()),
    ((1,), (1,)),
    ((2,), (2,)),
]


def random_program(seed, dtype, orders=(1, 2, 3, 4), length=5):
    """A function of two stacks of matrices that gives two more, and such stacks, with any strides."""
    rng = np.random.default_rng(seed)
    choices = [(STEPS[rng.integers(len(STEPS))], *rng.integers(k + 2, size=2)) for k in range(length)]
    choices[0] = (STEPS[seed % len(STEPS)], 0, 1)

    def program(a, b):
        values = [a, b]
        for step, one, other in choices:
            values.append(tamed(step(values[one], values[other])))
        return values[-1], sum(values[2:-1])

    n, arrays = rng.choice(orders), []
    for batch in BATCHES[rng.integers(len(BATCHES))]:
        parts = rng.standard_normal((2, *batch, n, 2 * n))
        a = (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)
        arrays.append([a[..., :n].copy(), a[..., ::2], a[..., :n].copy().mT][rng.integers(3)])
    return program, arrays


# ---- Programs that only rearrange, multiply and reduce, along any axes ----


def random_rearrangement(rng, a, b):
    """A step for values of these shapes. It may not suit them, and then raises ValueError."""
    axis, other = rng.integers(max(a.ndim, 1), size=2)
    axes = tuple(np.flatnonzero(rng.random(a.ndim) < 0.5).tolist())
    order, keeps = rng.permutation(a.ndim).tolist(), bool(rng.integers(2))
    before = (slice(None),) * axis
    letters = ["".join(rng.choice(list("ijk"), x.ndim)) for x in (a, b)]
    kept = "".join(letter for letter in sorted(set("".join(letters))) if rng.random() < 0.6)

    def scanned(a, b):
        last, stack = (loop if is_plain(a) else reams.scan)(
            lambda carry, x: (np.sin(carry * b.mean() + x), carry.sum(tuple(range(carry.ndim))[-1:])),
            a[0],
            a,
            reverse=keeps,
        )
        return stack if axes else last

    steps = [
        lambda a, b: np.sin(a) * b,
        lambda a, b: np.cos(a + b),
        lambda a, b: np.expand_dims(a, axis) - b,
        lambda a, b: np.tanh(a @ b / 9),
        lambda a, b: np.tanh(np.swapaxes(a, -1, -2) @ a / 9),
        lambda a, b: np.tanh(np.einsum(f"{letters[0]},{letters[1]}->{kept}", a, b) / 9),
        lambda a, b: a.mean(axes, keepdims=keeps),
        lambda a, b: a.max(axes, keepdims=keeps),
        lambda a, b: a - a.mean(axes, keepdims=True),
        lambda a, b: a.transpose(order),
        lambda a, b: a.reshape(*a.shape[:axis], -1),
        lambda a, b: a.reshape(-1, *a.shape[axis + 1 :]),
        lambda a, b: a[(*before, slice(None, None, -2))],
        lambda a, b: a[(*before, -1)],
        lambda a, b: np.concatenate([a, np.cos(a)], axis),
        lambda a, b: np.stack([a, a * a], axis),
        lambda a, b: np.diagonal(a, 0, axis, other),
        lambda a, b: np.broadcast_to(a, (3, *a.shape)),
        lambda a, b: np.linalg.inv(a / (9 * a.shape[-1]) + np.eye(min(a.shape[-1], 70))),
        scanned,
    ]
    return steps[rng.integers(len(steps))]


def random_shuffle(seed, length=9):
    """A function of three arrays that gives all its values, and such arrays."""
    rng = np.random.default_rng(seed)
    extents = [1, 2, 3, 3, *rng.choice([5, 17, 40, 70, 700], 2)]
    shape = tuple(rng.choice(extents, 3).tolist())
    while np.prod(shape) > 4000:
        shape = shape[1:]
    arrays = [rng.uniform(-1, 1, s) for s in (shape, shape[-2:], (shape[-1], rng.choice(extents[:4])))]
    values, choices = list(arrays), []
    while len(choices) < length:
        one, other = len(values) - 1 - rng.integers(3), rng.integers(len(values))
        step = random_rearrangement(rng, values[one], values[other])
        try:
            if (
                values[one].size * values[other].size < 2e7
                and (made := step(values[one], values[other])).size <= 4400
            ):
                values.append(np.asarray(made)), choices.append((step, one, other))
        except (ValueError, IndexError):
            continue

    def program(*values):
        values = list(values)
        for step, one, other in choices:
            values.append(step(values[one], values[other]))
        return tuple(values[-3:])

    return program, arrays
