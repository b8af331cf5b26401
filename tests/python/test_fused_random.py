"""Random programs: fused against unfused against NumPy, and their derivatives against finite differences."""

import numpy as np
import pytest

import reams
from random_programs import STEPS, random_program, random_shuffle
from support import FLOATING, is_emulated, to_numpy

SEEDS = range(4 * len(STEPS))


def choose(device, seed, one_in):
    """The emulator compiles slowly, so it gets only some."""
    if device.device == "cuda" and seed % (one_in if is_emulated() else 2):
        pytest.skip("left to the CPU")


def assert_close(got, expected, dtype):
    for a, b in zip(got, expected, strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        assert np.all(np.abs(a - b) <= 300 * np.finfo(dtype).eps)


def check_values(device, program, arrays, dtype):
    fused = device.run(reams.fuse(program), *arrays)
    assert_close(fused, program(*arrays), dtype)
    unfused, _ = reams.vjp(program, *arrays)
    assert_close(fused, unfused, dtype)


def check_derivatives(device, program, arrays, seed):
    rng = np.random.default_rng(seed)
    weights = [rng.standard_normal(y.shape) for y in program(*arrays)]
    turns = [rng.standard_normal(a.shape) * (1 + 1j if a.dtype.kind == "c" else 1) for a in arrays]

    def loss(a, b):
        return sum(np.real(w * y).sum() for w, y in zip(weights, program(a, b), strict=True))

    def loss_at(h):
        return loss(*(a + h * turn for a, turn in zip(arrays, turns, strict=True)))

    h = 1e-4
    slope = (8 * (loss_at(h) - loss_at(-h)) - loss_at(2 * h) + loss_at(-2 * h)) / (12 * h)
    gradients = device.run(reams.fuse(reams.grad(loss, (0, 1))), *arrays)
    assert sum(np.vdot(g, t).real for g, t in zip(gradients, turns, strict=True)) == pytest.approx(
        slope, 1e-6, 1e-7
    )
    if device.device == "cpu":
        change = reams.fuse(lambda a, b: reams.jvp(loss, (a, b), tuple(turns))[1])(*arrays)
        assert to_numpy(change) == pytest.approx(slope, 1e-6, 1e-7)


@pytest.mark.parametrize("seed", SEEDS)
def test_values(device, seed):
    choose(device, seed, 13)
    dtype = FLOATING[seed // len(STEPS)]
    check_values(device, *random_program(seed, dtype), dtype)


@pytest.mark.parametrize("seed", SEEDS[: 2 * len(STEPS)])
def test_derivatives(device, seed):
    choose(device, seed, 23)
    dtype = ["float64", "complex128"][seed // len(STEPS)]
    check_derivatives(device, *random_program(seed, dtype, length=3), seed)


@pytest.mark.parametrize("seed", range(len(STEPS)))
def test_larger_orders(device, seed):
    choose(device, seed + 1, 12)
    dtype = FLOATING[seed % 4]
    check_values(device, *random_program(seed, dtype, (6, 8, 9, 13, 16, 23, 32, 33), length=3), dtype)


@pytest.mark.parametrize("seed", range(200))
def test_any_axes(device, seed):
    choose(device, seed, 50)
    program, arrays = random_shuffle(seed)
    check_values(device, program, arrays, "float64")
    gradient = reams.grad(lambda *x: sum(np.sin(y).mean() for y in program(*x)), (0, 1, 2))
    if device.device == "cpu":
        assert_close(reams.fuse(gradient)(*arrays), gradient(*arrays), "float64")
