"""What the tests share: places to run, the accuracy bound, and hard matrices."""

import functools
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import reams

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("REAMS_BUILD", ROOT / "build/release"))
FLOATING = ["float32", "float64", "complex64", "complex128"]
ALL_TYPES = [*FLOATING, "int32", "int64"]


def shared_data(name):
    path = ROOT.parent / "shared/data" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/data/{name}")
    return path


@functools.cache
def is_emulated():
    return reams.libraries("auto")[0].detail.startswith("emulator")


def run_python(code, **environment):
    """Runs code in a new process, and gives what it printed."""
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def to_numpy(result):
    if isinstance(result, tuple):
        items = [to_numpy(item) for item in result]
        return type(result)(*items) if hasattr(result, "_fields") else tuple(items)
    return np.asarray(result)


@dataclass(frozen=True)
class Target:
    device: str
    provider: str | None = None

    def __str__(self):
        return self.provider or self.device

    def activate(self):
        try:
            reams.set_provider(self.provider, self.device)
        except RuntimeError as error:
            pytest.skip(str(error))

    def deactivate(self):
        reams.set_provider(None, self.device)

    def put(self, array):
        """The array on the device, with the same strides."""
        if self.device == "cpu" or not isinstance(array, np.ndarray):
            return array
        if array.flags.c_contiguous or array.size == 0:
            return reams.Tensor(array, self.device)
        strides = [stride // array.itemsize for stride in array.strides]
        reach = [stride * (extent - 1) for stride, extent in zip(strides, array.shape, strict=True)]
        lowest = array[tuple(slice(-1, None) if r < 0 else slice(1) for r in reach)]
        memory = np.lib.stride_tricks.as_strided(lowest, [sum(map(abs, reach)) + 1], [array.itemsize])
        return reams.Tensor(memory, self.device).as_strided(
            array.shape, strides, -sum(r for r in reach if r < 0)
        )

    def run(self, function, *arguments, **keywords):
        """Calls a function of Reams on the device, with NumPy arrays in and out."""
        return to_numpy(function(*map(self.put, arguments), **keywords))


DEVICES = [Target("cpu"), Target("cuda")]
PROVIDERS = [Target("cpu", name) for name in ["avx512", "avx2", "baseline", "lapack"]]
PROVIDERS += [Target("cuda", name) for name in ["team", "cusolver"]]
PRODUCT_PROVIDERS = [*PROVIDERS[1:-1], Target("cuda", "cublas")]


class Guarded:
    """An output with gaps round it and between its elements, all of which must stay as they were."""

    GUARD = 77

    def __init__(self, target, shape, dtype, spacing=2, by_columns=False):
        order = np.arange(np.prod(shape, dtype=int)).reshape(shape, order="F" if by_columns else "C")
        self.places = np.asarray(64 + spacing * order)
        self.memory = reams.Tensor(np.full(128 + spacing * order.size, self.GUARD, dtype), target.device)
        view = self.memory.as_strided(shape, [spacing * stride // 8 for stride in order.strides], 64)
        self.array = view.numpy() if target.device == "cpu" else view

    def read(self):
        memory = self.memory.numpy()
        assert np.all(np.delete(memory, self.places.ravel()) == self.GUARD)
        return memory[self.places]


# ---- The bound ----


def exact(a):
    """Enough range and digits to judge a result: a float64 result's own error is far above what this adds."""
    return a.astype(np.result_type(a, np.float64))


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def largest(a):
    """For each matrix, a power of two to divide by so that squares neither overflow nor underflow."""
    return np.ldexp(1.0, np.frexp(np.abs(exact(a)).max(axis=(-2, -1), keepdims=True, initial=0))[1] - 1)


def norm(a):
    return np.linalg.norm(a, axis=(-2, -1))


def bound(a):
    return 10 * max(*a.shape[-2:], 8) * np.finfo(a.dtype).eps


def assert_within(error, limit):
    """NaN fails."""
    assert np.all(error <= limit), (
        f"worst error over its limit: {np.max(error / np.where(limit == 0, 1, limit)):.3g}"
    )


def assert_orthonormal(q):
    assert_within(norm(adjoint(exact(q)) @ exact(q) - np.eye(q.shape[-1])), bound(q))


def assert_same_bits(a, b):
    assert (a.shape, a.dtype) == (b.shape, b.dtype)
    assert a.tobytes() == b.tobytes()


# ---- Matrices ----


def random(rng, shape, dtype):
    if np.dtype(dtype).kind == "i":
        return np.asarray(rng.integers(-9, 10, shape), dtype)
    a = rng.standard_normal(shape)
    return np.asarray(a + 1j * rng.standard_normal(shape) if np.dtype(dtype).kind == "c" else a, dtype)


def unitary(rng, shape, dtype):
    """In double precision."""
    return np.linalg.qr(exact(random(rng, shape, dtype)))[0]


def hermitian(rng, shape, dtype):
    a = random(rng, shape, dtype)
    return a + adjoint(a)


def with_spectrum(rng, values, dtype):
    values = np.asarray(values, float)
    q = unitary(rng, (*values.shape, values.shape[-1]), dtype)
    a = (q * values[..., None, :]) @ adjoint(q)
    return ((a + adjoint(a)) / 2).astype(dtype)


def positive_definite(rng, shape, dtype):
    return with_spectrum(rng, rng.uniform(1, 4, shape[:-1]), dtype)


def oddly_strided(rng, shape, dtype):
    """Random values under random strides: permuted, gapped, reversed, zero, overlapping, odd on unit axes."""
    kind = rng.integers(4)
    strides = np.zeros(len(shape), int)
    step = 1
    for axis in range(len(shape))[::-1] if kind == 0 else rng.permutation(len(shape)):
        strides[axis] = step * (rng.choice([1, 1, 2, -1, 0]) if kind == 2 else 1)
        step = max(step, abs(strides[axis]) * shape[axis]) + (rng.integers(2) if kind else 0)
    if kind == 3:
        strides = rng.integers(-3, 4, len(shape))
    strides = np.where(np.equal(shape, 1), rng.integers(-99, 99, len(shape)), strides)
    reach = strides * np.maximum(np.subtract(shape, 1, dtype=int, casting="unsafe"), 0)
    memory = random(rng, int(np.abs(reach).sum()) + 1, dtype)
    return np.lib.stride_tricks.as_strided(
        memory[-int(reach[reach < 0].sum()) :], shape, strides * memory.itemsize
    )


def guarded_result(target, rng, like, function, *arguments, **keywords):
    """Runs a function into a guarded output of random layout, shaped like the expected result."""
    output = Guarded(target, np.shape(like), like.dtype, int(rng.choice([1, 1, 2])), bool(rng.integers(2)))
    target.run(function, *arguments, out=output.array, **keywords)
    return output.read()


def assert_sums_agree(got, expected, sizes, terms):
    """Each element is a sum of about that many terms, whose moduli add up to `sizes`."""
    assert got.shape == np.shape(expected)
    eps = np.finfo(got.dtype).eps if got.dtype.kind != "i" else 0
    assert_within(np.abs(got - expected), (terms + 4) * eps * sizes)
