"""reams.scan against a Python loop, and its derivatives against that loop's and against differences."""

import numpy as np
import pytest

import reams
from derivative_support import assert_close, assert_derivatives
from fused_programs import assert_trees_close, kalman, kalman_inputs, loop
from reams._tracing import trees
from support import FLOATING, random, run_python


def recur(carry, x):
    return np.tanh(carry @ x) + 0.5 * carry, carry.sum(-1)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("dtype", FLOATING)
def test_it_is_a_loop(rng, dtype, reverse):
    init, xs = random(rng, (7, 2, 2), dtype) / 4, random(rng, (5, 7, 2, 2), dtype) / 4
    tolerance = 100 * np.finfo(dtype).eps
    assert_trees_close(
        reams.scan(recur, init, xs, reverse=reverse), loop(recur, init, xs, None, reverse), tolerance
    )


def test_a_kalman_filter_and_its_gradient(device, rng):
    inputs = kalman_inputs(rng, "float64")
    given = trees.mapped(device.put, inputs)
    assert_trees_close(reams.fuse(kalman)(*given), kalman(*inputs, scan=loop))
    gradient = reams.grad(lambda *inputs, scan: kalman(*inputs, scan=scan)[2].sum(), (0, 1, 2, 3))
    assert_trees_close(gradient(*given, scan=reams.scan), gradient(*inputs, scan=loop), 1e-11)


def test_a_filter_is_one_kernel(device, rng):
    assert reams.fuse(kalman).trace(*trees.mapped(device.put, kalman_inputs(rng, "float32"))).kernels == 1


def test_trees_and_none(rng):
    def step(carry, x):
        total = carry["total"] + x[0] * x[1]["weight"]
        return {"seen": carry["seen"] | (total > 1), "total": total, "none": None}, [
            None,
            total > 0,
            np.ones(2),
        ]

    init = {"total": np.zeros(3), "none": None, "seen": np.zeros(3, bool)}
    xs = (random(rng, (6, 3), "f8"), {"weight": np.arange(6, dtype="i4")})
    carry, ys = reams.scan(step, init, xs)
    wanted_carry, wanted_ys = loop(step, init, xs)
    assert_trees_close((carry, ys), ({key: wanted_carry[key] for key in init}, wanted_ys))
    assert reams.scan(lambda c, x: (2 * c, x), np.float32(1), length=10) == (1024, None)
    assert reams.scan(lambda _, x: (None, -x), None, np.arange(3.0))[1].tolist() == [0, -1, -2]


@pytest.mark.parametrize("length", [0, 1])
def test_few_steps(rng, length):
    init, xs = random(rng, 3, "f8"), random(rng, (length, 3), "f8")

    def run(init, xs):
        return reams.scan(lambda c, x: (c * x, c), init, xs)

    assert_trees_close(run(init, xs), (init * xs.prod(0), np.broadcast_to(init, xs.shape)))
    gradients = reams.grad(lambda *inputs: run(*inputs)[0].sum(), (0, 1))(init, xs)
    assert_trees_close(gradients, (xs.prod(0), np.broadcast_to(init, xs.shape)))


def test_a_number_takes_the_form_that_the_steps_give_it(rng):
    def step(carry, x):
        count, older, newer = carry
        return (count + 1, newer, older + x), None

    xs = random(rng, (5, 3), "f4")
    assert_trees_close(reams.scan(step, (0, 0.5, 0), xs), loop(step, (0, 0.5, 0), xs), 1e-6)


def test_scans_nest(rng):
    def run(scan, a, xs):
        def outer(carry, rows):
            last, inner = scan(lambda c, x: (np.sin(c * a + x) + carry, c), carry, rows, reverse=True)
            return last * a, inner

        return scan(outer, a, xs)

    inputs = random(rng, 3, "f8") / 4, random(rng, (3, 4, 3), "f8")
    assert_trees_close(reams.fuse(run)(reams.scan, *inputs), run(loop, *inputs))
    assert_derivatives(lambda *inputs: run(reams.scan, *inputs), inputs, rng)


def test_a_failure_names_its_member_and_step():
    xs = np.tile(np.eye(2), (5, 4, 1, 1))
    xs[3, 2] = 0
    chain = reams.fuse(lambda xs: reams.scan(lambda c, x: (np.linalg.solve(x, c), None), xs[0], xs)[0])
    with pytest.raises(
        reams.LinAlgError, match=r"solve(?=.*step 3)(?=.*index \(2)|(?=.*step 3).*solve.*index \(2"
    ):
        chain(xs)
    last, status = chain(xs, return_info=True)
    assert status.tolist() == [0, 0, 1, 0]
    assert np.array_equal(last[[0, 1, 3]], xs[0, :3]) and np.isnan(last[2]).all()


@pytest.mark.parametrize(
    ("step", "xs", "length", "error", "words"),
    [
        (lambda c, x: c["p"], np.ones(2), None, TypeError, "must return a pair"),
        (lambda c, x: ((c["p"],), x), np.ones(2), None, TypeError, r"expected a dict with the keys \['p'\]"),
        (lambda c, x: ({"p": None}, x), np.ones(2), None, TypeError, "expected an array, got None"),
        (
            lambda c, x: ({"p": c["p"] * x}, x),
            np.ones(2),
            None,
            TypeError,
            r"carry\['p'\] starts as float32.*float64",
        ),
        (
            lambda c, x: ({"p": c["p"][1:]}, x),
            None,
            2,
            ValueError,
            r"starts with shape \(3,\).*returns \(2,\)",
        ),
        (lambda c, x: (c, x), None, None, ValueError, "it needs a length"),
        (lambda c, x: (c, x), None, -1, ValueError, "cannot be negative"),
        (lambda c, x: (c, x), np.ones(2), 3, ValueError, r"one length, got shapes \(2,\) and length=3"),
        (lambda c, x: (c, x), (np.ones(2), np.ones(3)), None, ValueError, "one length"),
        (lambda c, x: (c, x), np.ones(()), None, ValueError, "needs a first axis"),
    ],
)
def test_mistakes_are_named(step, xs, length, error, words):
    with pytest.raises(error, match=words):
        reams.scan(step, {"p": np.ones(3, "f4")}, xs, length)


def test_a_value_cannot_leave_its_step():
    def leaking(xs):
        seen = []
        reams.scan(lambda c, x: (seen.append(x), None), None, xs)
        return seen[0] + 1

    with pytest.raises(ValueError, match="a value inside a scan's step"):
        reams.fuse(leaking)(np.ones(2))


def test_a_step_changes_only_its_own_values_in_place():
    def f(xs, is_own):
        total = np.zeros_like(xs[0])

        def step(carry, x):
            target = carry if is_own else total[:]
            target += x
            return carry, target

        sums = reams.scan(step, xs[0] * 0, xs)[1]
        total += 1
        return sums + total

    assert reams.fuse(f)(np.ones((3, 1)), True).tolist() == [[2], [3], [4]]
    with pytest.raises(TypeError, match="make that a part of the carry"):
        reams.fuse(f)(np.ones((3, 1)), False)


# ---- Derivatives ----


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_derivatives_of_every_order(rng, dtype, reverse):
    def run(init, xs, shared):
        return reams.scan(lambda c, x: recur(c, x + shared), init, xs, reverse=reverse)

    shapes = [(3, 2, 2), (4, 3, 2, 2), (2, 2)]
    assert_derivatives(run, tuple(random(rng, shape, dtype) / 4 for shape in shapes), rng, order=3)


def test_derivatives_of_a_filter(rng):
    model, *rest = kalman_inputs(rng, "float64", batch=2, steps=3)
    assert_derivatives(lambda *xs: tuple(trees.leaves(kalman(xs[:4], *xs[4:]))), (*model, *rest), rng)


def test_a_cotangent_passes_from_carry_to_carry(rng):
    """The first input reaches the loss only after three steps. An integer and a dead end ride along."""

    def loss(a, scan):
        def step(carry, _):
            first, second, third, unread, count = carry
            return (first * a, np.sin(first), second * count, np.sqrt(unread - unread), count + 1), third

        return scan(step, (a, np.ones(3), np.ones(3), a, np.int32(1)), length=5)[1].sum()

    a = random(rng, 3, "f8")
    assert_close(reams.grad(loss)(a, reams.scan), reams.grad(loss)(a, loop))


def test_a_gradient_inside_a_step(rng):
    def descend(target, scan):
        def step(x, _):
            return x - 0.1 * reams.grad(lambda x: ((x - target) ** 4).sum())(x), None

        return scan(step, np.zeros(3), length=5)[0].sum()

    target = random(rng, 3, "f8")
    both = reams.value_and_grad(descend)
    assert_trees_close(both(target, reams.scan), both(target, loop))


@pytest.mark.parametrize("is_inside", [False, True], ids=["after the scan", "in the step"])
def test_a_failed_member_that_is_left_out_spoils_no_gradient(rng, is_inside):
    def loss(shared, xs):
        def step(c, x):
            inverse, _ = reams.inv(x, return_info=True)
            c = np.sin(shared @ c @ inverse)
            term = c.sum((1, 2))
            return c, np.where(np.isfinite(term), term, 0) if is_inside else term

        terms = reams.scan(step, np.ones_like(xs[0]), xs)[1].sum(0)
        return (terms if is_inside else np.where(np.isfinite(terms), terms, 0)).sum()

    shared, xs = random(rng, (2, 2), "f8"), random(rng, (4, 3, 2, 2), "f8")
    xs[0 if is_inside else 2, 1] = 0
    by_shared, by_xs = reams.grad(loss, (0, 1))(shared, xs)
    assert_trees_close((by_shared, by_xs[:, ::2]), reams.grad(loss, (0, 1))(shared, xs[:, ::2]))
    assert not by_xs[:, 1].any()


@pytest.mark.parametrize(
    ("product", "shape"),
    [
        (lambda w, h: w @ h, (40, 3, 1)),
        (lambda w, h: h @ w, (40, 3)),
        (lambda w, h: w @ h, (3, 40)),
        (lambda w, h: h * (h @ w[0])[..., None], (40, 2, 3)),
        (lambda w, h: np.linalg.solve(w + 4 * np.eye(3), h), (40, 3, 1)),
    ],
    ids=["members", "rows", "columns", "vector", "solve"],
)
def test_a_reach_leaves_a_loop_with_a_shared_matrix_fused(rng, product, shape):
    def gradients(scan, w, xs, cotangent):
        def last(w, xs):
            return scan(lambda h, x: (np.tanh(product(w, h)) + x, None), xs[0], xs)[0]

        return reams.vjp(last, w, xs)[1](cotangent)

    inputs = random(rng, (3, 3), "f8"), random(rng, (20, *shape), "f8"), random(rng, shape, "f8")
    program = reams.fuse(gradients).trace(reams.scan, *inputs)
    assert_trees_close(program(reams.scan, *inputs), gradients(loop, *inputs))
    assert program.kernels < 10


def test_a_reach_does_not_overflow():
    """There are 3^1000 paths to each entry of the first carry."""
    mixing = np.float32([[1, 1, 1, 0]] * 3 + [[0, 0, 0, 1]]) / np.float32([[3], [3], [3], [1]])

    def loss(x):
        return reams.scan(lambda c, _: (mixing @ c, None), np.sqrt(x), length=1000)[0][0]

    assert_close(reams.grad(loss)(np.float32([1, 1, 1, 0])), np.float32([1, 1, 1, 0]) / 6, 1e-4)


@pytest.mark.parametrize(("length", "reverse"), [(16, False), (23, False), (23, True)])
def test_checkpoints_change_no_derivative(rng, length, reverse):
    """They are planned for a huge batch, and that program is then cut down."""

    def loss(a, xs):
        last, ys = reams.scan(lambda c, x: (np.sin(a * c + x), c), a, xs, reverse=reverse)
        return (last * ys[1:]).sum()

    @reams.fuse
    def both_orders(*inputs):
        return reams.jvp(reams.grad(loss, (0, 1)), inputs, inputs)

    inputs = random(rng, 3, "f8"), random(rng, (length, 3), "f8")
    huge = both_orders.trace(np.broadcast_to(0.0, 2**24), np.broadcast_to(0.0, (length, 2**24)))
    assert "scan of 4 steps" in huge.explain()
    assert_trees_close(huge._raising.resized(0, 0, 3).run_plainly(inputs), trees.leaves(both_orders(*inputs)))


def test_checkpoints_bound_the_memory_of_a_long_history():
    """The history would take 1.1 GiB. Every member is alike, so that a single one gives the truth."""
    code = """if True:
        import numpy as np, reams

        def loss(a, start, xs):
            last, ys = reams.scan(lambda c, x: (a * c + x, x * a), start, xs)
            return (last * last).mean() + (ys * ys).sum()

        xs, gradient = np.random.default_rng(0).normal(size=2203), reams.grad(loss, (0, 1, 2))
        by_a, by_start, by_xs = gradient(0.999, np.ones(2**16), xs)
        for got, wanted in zip([by_a, by_start.sum(), by_xs], gradient(0.999, 1.0, xs)):
            assert abs(got - wanted).max() <= 1e-10 * abs(wanted).max()
        # Unlike ru_maxrss, this does not start at the parent's.
        print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10)
    """
    assert int(run_python(code)) < 400  # MiB
