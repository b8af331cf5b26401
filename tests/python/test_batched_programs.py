"""reams_program_batch, against a loop over the batch."""

import os

import numpy as np
import pytest

import reams
from every_operation import EVERY_OPERATION, results_of
from fused_programs import assert_trees_close, kalman, kalman_inputs
from random_programs import random_program, random_shuffle
from reams._tracing import trees
from reams._tracing.calls import record
from reams._tracing.trace import Trace
from reams._tracing.traced import Traced
from support import random

SEEDS = range(300 if os.environ.get("REAMS_SWEEP") else 12)


def program_of(f, arrays, with_info=False):
    trace = Trace("f")
    trace.is_fused = True
    given = [Traced(trace, trace.add_input(trace.framework, x)) for x in arrays]
    _, outputs = record(trace, lambda _: f(*given))
    return trace.program(outputs, with_info), [x for _, x in trace.arrays]


def run(program, arrays):
    return [np.asarray(x) for x in program.run_plainly(tuple(map(np.array, arrays)))]


def check(f, arrays, rng, chosen=None, extent=3, with_info=False):
    program, arrays = program_of(f, arrays, with_info)
    chosen = [*(rng.random(len(arrays)) < 0.6).tolist()] if chosen is None else chosen
    factors = 1 + np.arange(extent) / 8
    given = [
        np.stack([x * c if x.dtype.kind in "fc" else x for c in factors]) if each else x
        for x, each in zip(arrays, chosen, strict=True)
    ]
    members = [
        run(program, [x[k] if each else x for x, each in zip(given, chosen, strict=True)])
        for k in range(extent)
    ]
    got = run(program.batched(chosen, extent), given)
    for x, *expected in zip(got, *members, strict=True):
        assert (x.dtype, x.shape) == (expected[0].dtype, (extent, *expected[0].shape))
        np.testing.assert_allclose(x, expected, 1e-9, 1e-9, equal_nan=False)


def with_gradient(f):
    def both(*arrays):
        result, pull_back = reams.vjp(f, *arrays)
        return result, pull_back(result)

    return both


@pytest.mark.parametrize("name", EVERY_OPERATION)
def test_every_operation_with_each_input_batched(name, rng):
    operation = EVERY_OPERATION[name]
    arrays = operation.inputs(rng, (2,), 3, "float64")
    for k in range(len(arrays)):
        check(lambda *xs: results_of(operation, xs), arrays, rng, [j == k for j in range(len(arrays))])


@pytest.mark.parametrize("chosen", [[True, False], [False, True], [True, True]])
@pytest.mark.parametrize("extent", [1, 3])
def test_vectors_stay_vectors(chosen, extent, rng):
    def f(a, v):
        return (
            a @ v,
            v @ a,
            v @ v,
            reams.solve(a, v),
            reams.lstsq(a, v),
            reams.matrix_rank(v),
            reams.addmm(a, v, v),
        )

    check(f, [random(rng, (2, 3, 3), "float64"), random(rng, (3,), "float64")], rng, chosen, extent)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs_and_their_gradients(seed):
    for f, arrays in random_shuffle(seed), random_program(seed, "complex128" if seed % 2 else "float64"):
        check(with_gradient(f), arrays, np.random.default_rng(seed))


def test_a_scan_and_its_gradient(rng):
    given = kalman_inputs(rng, "float64")
    for _ in range(3):
        check(with_gradient(lambda *xs: kalman(*trees.refilled(given, xs))), trees.leaves(given), rng)


def test_failures_keep_their_member():
    a = np.stack([np.eye(2), np.zeros((2, 2))])
    assert_trees_close(
        run(program_of(reams.inv, a[:1], True)[0].batched([True], 2), [a])[1], np.int32([0, 1])
    )
    with pytest.raises(reams.LinAlgError, match=r"inv: .*\(1,\) is singular"):
        run(program_of(reams.inv, a[:1])[0].batched([True], 2), [a])


def test_refusals():
    with pytest.raises(ValueError, match=r"program_batch: .*16"):
        program_of(np.exp, [np.ones((1,) * 16)])[0].batched([True], 2)
    with pytest.raises(ValueError, match=r"program_batch: .*negative"):
        program_of(np.exp, [np.ones(2)])[0].batched([True], -1)
