"""reams.fuse and reams.Program: a fused function means what it means undecorated."""

import collections
import inspect
import re
import sys
import weakref

import numpy as np
import pytest

import reams
from derivative_support import assert_close, assert_derivatives
from fused_programs import assert_trees_close, log_density, stress
from support import ROOT, assert_same_bits, positive_definite, random, shared_data
from test_c_programs import output_of

Pair = collections.namedtuple("Pair", "first second")


def test_the_stress_and_its_gradient(device, rng):
    f = np.eye(3, dtype="f4") + 0.2 * random(rng, (50, 3, 3), "f4")
    fused, given = reams.fuse(stress), device.put(f)
    assert_trees_close(fused(given), stress(f), 1e-5)
    assert fused.trace(given).kernels == 1
    energy = reams.grad(lambda f, function: (function(f) ** 2).sum())
    assert_trees_close(energy(given, fused), energy(f, stress), 1e-5)


def normals(points):
    centred = points - points.mean(-2, keepdims=True)
    normal = np.linalg.eigh(np.einsum("...ki,...kj->...ij", centred, centred)).eigenvectors[..., 0]
    return normal * np.sign(np.vecdot(normal, np.cross(centred[..., 0, :], centred[..., 1, :])))[..., None]


def anisotropy(d):
    tensor = np.stack([d[:, [0, 3, 4]], d[:, [3, 1, 5]], d[:, [4, 5, 2]]], -2)
    deviation = tensor - np.trace(tensor, axis1=-2, axis2=-1)[:, None, None] / 3 * np.eye(3)
    return (
        np.sqrt(1.5)
        * np.linalg.norm(deviation, axis=(1, 2))
        / (np.linalg.eigvalsh(tensor) ** 2).sum(-1) ** 0.5
    )


@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        (log_density, lambda rng: (positive_definite(rng, (40, 5, 5), "f8"), random(rng, (40, 5), "f8"))),
        (normals, lambda rng: (random(rng, (40, 16, 3), "f8"),)),
        (anisotropy, lambda rng: (random(rng, (40, 6), "f8"),)),
    ],
    ids=["log-density", "normals", "anisotropy"],
)
def test_what_users_write_is_one_kernel(rng, function, inputs):
    fused, given = reams.fuse(function), inputs(rng)
    assert_trees_close(fused(*given), function(*given))
    assert fused.trace(*given).kernels == 1


def test_trees_keywords_and_what_is_no_array(rng):
    def f(pair, count, *, options, name="plain"):
        total = sum(pair.first**k for k in range(count)) * options["scale"]
        return {name: Pair(total, [pair.second > 0, None]), "count": count}

    arguments = Pair(random(rng, 3, "f4"), np.int8([1, -1])), 4
    keywords = {"options": {"scale": np.float32([2])}, "name": "other"}
    for function in reams.fuse(f), reams.fuse(f).trace(*arguments, **keywords):
        got = function(*arguments, **keywords)
        assert type(got["other"]) is Pair and got["count"] == 4
        assert_trees_close(got, f(*arguments, **keywords), 1e-6)


def test_it_stands_in_for_the_function():
    class Spring:
        stiffness = 3.0

        @reams.fuse
        def force(self, x):
            """By Hooke's law."""
            return -self.stiffness * x

    assert Spring().force(np.ones(1)) == Spring().force.trace(np.ones(1))(np.ones(1)) == -3
    assert (Spring.force.__name__, Spring.force.__doc__) == ("force", "By Hooke's law.")
    assert list(inspect.signature(Spring().force).parameters) == ["x"]
    assert reams.fuse(lambda: 5)() == 5
    with pytest.raises(TypeError, match="it takes a function"):
        reams.fuse(3)


def test_nothing_goes_stale_and_nothing_is_compiled_again(device, rng):
    state = {"rate": 0.25, "shift": random(rng, 3, "f4")}
    fused = reams.fuse(lambda x: state["rate"] * x + state["shift"])

    def check(count):
        x = random(rng, (count, 3), "f4")
        assert_trees_close(fused(device.put(x)), state["rate"] * x + state["shift"], 1e-6)
        return [event for event in reams.events(device.device) if "compile" in event.name][-1:]

    latest = check(100)
    state["rate"] = -7.0
    state["shift"] += 1
    assert check(333) == latest


@pytest.mark.parametrize("p", [0, 1, 2, 3, 4, 7, 8, 0.5, -0.5, -1, -2, -5, 2.0])
def test_plain_powers(rng, p):
    x = np.float32([*rng.uniform(0.1, 9, 200), 0, np.inf, np.nan, -2])
    with np.errstate(all="ignore"):
        wanted = (x.astype("f8") ** p).astype("f4")
    np.testing.assert_allclose(reams.fuse(lambda x: x**p)(x), wanted, rtol=4 * np.finfo("f4").eps)


# ---- Failures ----


def solve_twice(a, b):
    return np.linalg.solve(b, np.linalg.cholesky(a))


def failing_inputs():
    a, b = np.tile(np.eye(2), (2, 4, 1, 1))
    a[2, 1, 1], b[1:3] = -1, 0
    return a, b


@pytest.mark.parametrize("way", ["fused", "program", "inside", "program inside"])
def test_a_failure_is_an_error_or_data(way):
    function = reams.fuse(solve_twice)
    if "program" in way:
        function = function.trace(*failing_inputs())
    with_info = lambda a, b: function(a, b, return_info=True)  # noqa: E731
    if "inside" in way:
        with_info = reams.fuse(with_info)
    x, status = with_info(*failing_inputs())
    assert status.dtype == "int32" and status.tolist() == [0, 1, 2, 0]
    assert np.array_equal(x[::3], [np.eye(2)] * 2) and np.isnan(x[1:3]).all()
    with pytest.raises(reams.LinAlgError, match=r"(cholesky|solve).*batch index \([12]"):
        function(*failing_inputs())


def test_a_status_masks_a_loss():
    def loss(scale, a, b):
        x, status = reams.fuse(lambda a, b: solve_twice(a, scale * b))(a, b, return_info=True)
        return np.where(status == 0, x.sum((1, 2)), 0).sum()

    assert_close(reams.grad(loss)(2.0, *failing_inputs()), -1.0)


def test_only_the_inner_failures_become_data():
    def outer(a, b):
        return reams.inv(b), reams.fuse(np.linalg.cholesky)(a, return_info=True)

    with pytest.raises(reams.LinAlgError, match="inv"):
        reams.fuse(outer)(*failing_inputs())


def test_a_shape_error_names_the_line():
    def helper(a):
        return a @ a[:, :2].mT

    with pytest.raises(ValueError, match="matmul") as caught:
        reams.fuse(lambda a: 2 * helper(a))(np.ones((3, 3)))
    line = helper.__code__.co_firstlineno + 1
    assert str(caught.value).endswith(f"at {__file__}:{line}: return a @ a[:, :2].mT")


def test_the_users_own_error_is_left_as_it_is():
    def f(x):
        raise ValueError("mine")

    with pytest.raises(ValueError, match=r"^mine$"):
        reams.fuse(f)(np.ones(2))
    with pytest.raises(TypeError, match=r"`if`.*np\.where"):
        reams.fuse(lambda x: x if x > 0 else -x)(np.ones(()))


# ---- With derivatives ----


def test_derivatives_inside_and_outside(rng):
    inputs = positive_definite(rng, (3, 2, 2), "f8"), random(rng, (3, 2), "f8")
    fused = reams.fuse(log_density)
    for function in fused, fused.trace(*inputs):
        assert_derivatives(function, inputs, rng)
        _, pull_back = reams.vjp(function, *inputs)
        gradient = reams.grad(lambda *inputs: log_density(*inputs).sum(), (0, 1))
        assert_trees_close(pull_back(np.ones(3)), gradient(*inputs))
    assert_trees_close(reams.fuse(gradient)(*inputs), gradient(*inputs))
    assert reams.fuse(gradient).trace(*inputs).kernels == 1


def test_the_gradient_of_a_fused_function_is_fused(rng):
    inputs = positive_definite(rng, (3, 2, 2), "f8"), random(rng, (3, 2), "f8")
    reams.fuse(log_density)(*inputs)
    provider = reams.last_provider()
    reams.grad(lambda *inputs: log_density(*inputs).sum())(*inputs)
    assert reams.last_provider() != provider
    reams.grad(lambda *inputs: reams.fuse(log_density)(*inputs).sum())(*inputs)
    assert reams.last_provider() == provider


def test_a_factor_of_zero_leaves_out_and_no_other_does():
    def gradient(factor):
        return reams.grad(reams.fuse(lambda x: (factor * np.sqrt(x)).sum()))(np.float32([0, 4])).tolist()

    assert (gradient(0), gradient(1e-60), gradient(-2)) == ([0, 0], [0, 0], [-np.inf, -0.5])


# ---- Programs ----


def test_a_program_does_not_trace_and_keeps_what_it_read(device, rng):
    calls, shift = [], np.float32([1, 2, 3])

    @reams.fuse
    def f(x, rate):
        calls.append(x.shape)
        return rate * x + shift

    x = random(rng, (100, 3), "f4")
    program, wanted = f.trace(device.put(x), np.float32(1)), 2 * x + shift
    shift += 1
    program.prepare()
    assert_same_bits(np.asarray(program(device.put(x), np.float32(2))), wanted)
    assert_same_bits(program(x, np.float32(2)), wanted)
    assert calls == [(100, 3)] and isinstance(program, reams.Program)


def test_a_program_does_not_keep_its_arguments():
    x = np.ones(5000)
    program, reference = reams.fuse(np.sin).trace(x), weakref.ref(x)
    del x
    assert reference() is None and repr(program) == "Program(sin: float64 (5000,))"


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "words"),
    [
        (
            (np.ones(3), [np.ones(2)], 2),
            {},
            ValueError,
            r"argument 0 was traced as float64 of shape \(2,\), got .*\(3,\)",
        ),
        (
            (np.ones(2), [np.ones(2, "f4")], 2),
            {},
            ValueError,
            r"argument 1\[0\] was traced as float64.*got float32",
        ),
        ((np.ones(2), [np.ones(2)], 3), {}, ValueError, "argument 2 was traced as 2, got 3"),
        ((1.0, [np.ones(2)], 2), {}, TypeError, "argument 0 was traced as .* got float"),
        ((np.ones(2), np.ones(2), 2), {}, TypeError, "expected a sequence of 1, got an array"),
        ((np.ones(2), [np.ones(2)]), {}, TypeError, "expected a sequence of 3, got a sequence of 2"),
        ((np.ones(2), [np.ones(2)], 2), {"more": 1}, TypeError, "more"),
    ],
)
def test_a_program_refuses_other_arguments(arguments, keywords, error, words):
    program = reams.fuse(lambda x, ys, p: x + ys[0] ** p).trace(np.ones(2), [np.ones(2)], 2)
    with pytest.raises(error, match=words):
        program(*arguments, **keywords)


def test_a_program_takes_a_dict_in_any_order():
    program = reams.fuse(lambda d: d["a"] - d["b"]).trace({"a": np.ones(1), "b": np.ones(1)})
    assert program({"b": np.ones(1), "a": np.zeros(1)}) == -1


def test_a_program_tells_booleans_from_integers():
    program = reams.fuse(lambda x: x + x).trace(np.ones(2, bool))
    assert program(np.array([True, False])).tolist() == [True, False]
    with pytest.raises(ValueError, match="traced as bool"):
        program(np.ones(2, "i4"))


def test_a_program_says_what_is_not_fused(rng):
    a = random(rng, (2, 40, 40), "f8")
    fused = reams.fuse(lambda a: np.linalg.inv(a + 1) * 2)
    assert_trees_close(fused(a), np.linalg.inv(a + 1) * 2, 1e-10)
    assert fused.trace(a).kernels > 1 and "inv" in fused.trace(a).explain()


# ---- The examples ----


def run_example(name, device, *arguments):
    said = output_of(sys.executable, ROOT / "examples" / name, *arguments, "--device", device)
    assert "kernels: 1\n" in said
    return {name: float(number) for name, number in re.findall(r"(\w+): (\S+)", said)}


def test_normals_of_a_sphere(device):
    assert run_example("fused_normals.py", device.device)["direction"] < 2


def test_normals_of_the_bunny():
    covariances = shared_data("cloud/bunny_covariances.npy")
    spreads = np.linalg.eigvalsh(np.load(covariances))
    roughness = run_example("fused_normals.py", "cpu", covariances.parents[1])["roughness"]
    assert roughness == pytest.approx(np.median(spreads[:, 0] / spreads.sum(1)), rel=1e-3)


def test_anisotropy_of_a_simulated_scan(device):
    said = run_example("fused_anisotropy.py", device.device)
    assert said["anisotropy"] == pytest.approx(1.4 / np.sqrt(1.7**2 + 2 * 0.3**2), abs=0.01)
    assert said["direction"] < 2


def test_anisotropy_of_a_real_scan():
    tensors = shared_data("cloud/dwi_tensors.npy")
    wanted = np.median(anisotropy(np.load(tensors)[:, [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]))
    got = run_example("fused_anisotropy.py", "cpu", tensors.parents[1])["anisotropy"]
    assert got == pytest.approx(wanted, abs=1e-3)
