"""reams.torch: values, gradients, and PyTorch's transformations."""

import functools
import runpy

import numpy as np
import pytest
from capture import capturing

import reams
from every_operation import as_list
from support import ROOT, assert_within, random, unitary, with_spectrum

torch = pytest.importorskip("torch")
rt = reams.torch
both_types = pytest.mark.parametrize("dtype", ["float64", "complex128"])


def definite(a):
    return a @ a.mH + torch.eye(a.shape[-1], device=a.device)


def hermitian(a):
    return (a + a.mH) / 2


def call_of(name, *arguments, prepare=lambda a: a, shapes=((3, 3),), **keywords):
    def call(module, a, *others, **more):
        return getattr(module, name)(prepare(a), *others, *arguments, **keywords, **more)

    call.name, call.shapes = name, shapes
    return call


BASIC = {
    "eigh": call_of("eigh", prepare=hermitian),
    "eigvalsh": call_of("eigvalsh", "U", prepare=hermitian),
    "svd": call_of("svd"),
    "svdvals": call_of("svdvals", shapes=[(2, 3)]),
    "qr": call_of("qr", shapes=[(4, 3)]),
    "cholesky": call_of("cholesky", prepare=definite),
    "solve": call_of("solve", shapes=[(3, 3), (3, 2)]),
    "inv": call_of("inv"),
    "det": call_of("det"),
    "slogdet": call_of("slogdet"),
    "polar": call_of("polar"),
    "nearest_rotation": call_of("nearest_rotation"),
    "matrix_function": call_of("matrix_function", "power", -0.25, prepare=definite),
}
CALLS = BASIC | {
    "tall svd": call_of("svd", False, shapes=[(4, 2)]),
    "wide svd": call_of("svd", False, shapes=[(2, 4)]),
    "wide qr": call_of("qr", "complete", shapes=[(2, 4)]),
    "r alone": call_of("qr", "r", shapes=[(4, 3)]),
    "upper cholesky": call_of("cholesky", prepare=definite, upper=True),
    "solve for vectors": call_of("solve", shapes=[(3, 3), (3,)]),
    "solve on the right": call_of("solve", shapes=[(3, 3), (2, 3)], left=False),
    "tall polar": call_of("polar", shapes=[(4, 2)]),
    "wide polar": call_of("polar", shapes=[(2, 4)]),
    "exp": call_of("matrix_function", "exp", prepare=hermitian),
    "log": call_of("matrix_function", "log", prepare=definite),
    "floored sqrt": call_of("matrix_function", "sqrt", prepare=hermitian, atol=0.1, rtol=0.2),
    "clipped power": call_of("matrix_function", "power", 1.5, prepare=hermitian, atol=0.01),
    **{f"power {p}": call_of("matrix_function", "power", p, prepare=hermitian) for p in (2, 3, -1, -2)},
    "floored square": call_of("matrix_function", "power", 2, prepare=hermitian, rtol=0.2),
}
each_function = pytest.mark.parametrize("call", BASIC.values(), ids=BASIC)
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def leaf(array, device):
    return torch.tensor(array, device=device.device, requires_grad=True)


def inputs_of(call, rng, dtype, device, batch=(2,)):
    return [leaf(random(rng, (*batch, *shape), dtype), device) for shape in call.shapes]


def loss_of(result):
    """It depends on every output, but not on the phases of vectors."""
    return sum((x.abs() ** 2).flatten().cumsum(0).sin().sum() for x in as_list(result) if x.numel())


def with_gradients(function, inputs):
    result = function(*inputs)
    return [*as_list(result), *torch.autograd.grad(loss_of(result), inputs)]


@each_call
@both_types
def test_gradcheck(device, call, dtype, rng):
    def function(*inputs):
        return tuple(x for x in as_list(call(rt, *inputs)) if x.numel())

    inputs, fast = inputs_of(call, rng, dtype, device), device.device == "cuda"
    assert torch.autograd.gradcheck(
        function, inputs, fast_mode=fast, check_batched_grad=True, check_forward_ad=True
    )
    assert torch.autograd.gradgradcheck(
        function, inputs, fast_mode=True, check_undefined_grad=False, check_fwd_over_rev=True
    )


@each_function
@both_types
def test_opcheck(device, call, dtype, rng):
    """The two operators of a function differ only in the status, so each type takes one."""
    seen = []

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, op, types, arguments=(), keywords=None):
            if getattr(op, "namespace", None) == "reams":
                seen.append((op, arguments))
            return op(*arguments, **keywords or {})

    with Watch():
        call(rt, *inputs_of(call, rng, dtype, device), return_info=dtype == "float64")
    ((op, arguments),) = seen
    arguments = [x.detach().requires_grad_() if torch.is_tensor(x) else x for x in arguments]
    assert set(torch.library.opcheck(op, arguments).values()) == {"SUCCESS"}


# PyTorch's polar takes no wide matrices.
IN_TORCH = {key: c for key, c in CALLS.items() if hasattr(torch.linalg, c.name) and key != "wide polar"}


@pytest.mark.parametrize("call", IN_TORCH.values(), ids=IN_TORCH)
@both_types
def test_it_stands_in_for_torch_linalg(call, dtype, rng):
    inputs = [torch.tensor(random(rng, (2, *shape), dtype), requires_grad=True) for shape in call.shapes]
    ours, theirs = call(rt, *inputs), call(torch.linalg, *inputs)
    for field in getattr(theirs, "__match_args__", []):
        assert getattr(ours, field).shape == getattr(theirs, field).shape
    size = torch.abs if call.name in ("eigh", "svd") else torch.clone
    torch.testing.assert_close([size(x) for x in as_list(ours)], [size(x) for x in as_list(theirs)])
    if call is not CALLS["r alone"]:  # for which PyTorch has no gradient
        torch.testing.assert_close(*(torch.autograd.grad(loss_of(x), inputs) for x in (ours, theirs)))


@both_types
@pytest.mark.parametrize("spectrum", [[1, 1, 1], [2, 2, 5], [1, 1 + 1e-13, 3]], ids=str)
def test_gradients_where_values_repeat(device, dtype, spectrum, rng):
    exactly, rotated = np.diag(spectrum).astype(dtype), with_spectrum(rng, spectrum, dtype)
    a = leaf(np.stack([exactly, rotated]), device)
    for f in [("sqrt",), ("log",), ("exp",), ("power", -0.25)]:
        assert torch.autograd.gradcheck(
            lambda x, f=f: rt.matrix_function(hermitian(x), *f), a, fast_mode=True
        )
    q = unitary(rng, (3, 3), dtype)
    a = leaf(
        np.stack([exactly, q @ rotated / np.linalg.det(q) ** (1 / 3 if q.dtype.kind == "c" else 1)]), device
    )
    assert torch.autograd.gradcheck(rt.polar, a, fast_mode=True)
    assert torch.autograd.gradcheck(rt.nearest_rotation, a, fast_mode=True)


@both_types
def test_gradients_at_singular_matrices(device, dtype):
    def at(*diagonals):
        return leaf(np.stack([np.diag(d) for d in diagonals]).astype(dtype), device)

    check = functools.partial(torch.autograd.gradcheck, fast_mode=True)
    assert check(rt.nearest_rotation, at([2, 2, 0], [3, 3, -1]))
    assert check(
        lambda x: rt.matrix_function(hermitian(x), "power", -0.5, rtol=0.1), at([0, 0, 2], [-1, 0, 2])
    )
    assert check(lambda x: rt.matrix_function(hermitian(x), "sqrt", atol=0.01), at([-1, -1, 2]))
    for p in [0, 1, 2, 3]:
        assert check(lambda x, p=p: rt.matrix_function(hermitian(x), "power", p), at([-1, -1, 1], [-2, 0, 0]))
    assert check(rt.det, at([2, 3, 0], [0, 2, 3], [1, 0, 0], [0, 0, 0]))
    assert check(rt.det, leaf(np.array([[1, 2], [2, 4]], dtype), device))
    assert check(lambda x: rt.eigh(hermitian(x)).eigenvalues.square().sum(), at([1, 1, 1]))


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_gradients_at_any_scale(scale, rng):
    """These functions' vectors do not change with the scale, so their gradients go as its inverse."""
    a = torch.tensor(with_spectrum(rng, [1, 2, 4], "float32"))
    for f in [lambda x: rt.svd(x).U, lambda x: rt.eigh(x)[1], lambda x: rt.polar(x).U, rt.nearest_rotation]:
        expected, got = (with_gradients(f, [(s * a).requires_grad_()])[-1] * s for s in (1, scale))
        torch.testing.assert_close(got, expected, atol=1e-4, rtol=1e-4)


def test_a_failed_matrix_raises_or_has_no_gradient(device):
    a = leaf(np.stack([2 * np.eye(2), np.zeros((2, 2)), np.full((2, 2), np.nan)]), device)
    b = leaf(np.ones(2), device)
    with pytest.raises(torch.linalg.LinAlgError, match=r"solve: the matrix at batch index \(1,?\)") as caught:
        rt.solve(a, b)
    assert isinstance(caught.value, reams.LinAlgError)
    x, status = rt.solve(a, b, return_info=True)
    assert status.tolist() == [0, 1, -1] and x[1:].isnan().all()
    x[status == 0].sum().backward()
    assert b.grad.tolist() == [0.5, 0.5] and not a.grad[1:].any()


def test_bad_arguments():
    for call, error, words in [
        (lambda: rt.inv(np.eye(2)), TypeError, "inv: it takes floating or complex tensors, got ndarray"),
        (lambda: rt.det(torch.eye(2).int()), TypeError, "got torch.int32"),
        (lambda: rt.svd(torch.ones(2)), rt.LinAlgError, r"at least 2 axes, got shape \(2,\)"),
        (lambda: rt.eigh(torch.ones(2, 3)), rt.LinAlgError, "must be square"),
        (lambda: rt.qr(torch.eye(2), "raw"), ValueError, "mode must be one of"),
        (lambda: rt.svd(torch.eye(2), driver="fast"), ValueError, "svd: driver must be"),
        (lambda: rt.svdvals(torch.eye(2), driver="fast"), ValueError, "svdvals: driver must be"),
        (lambda: rt.inv(torch.eye(2), out=torch.ones(3)), ValueError, r"empty or of shape \(2, 2\)"),
        (lambda: rt.eigh(torch.eye(2), out=(None, None)), TypeError, "must hold tensors, got NoneType"),
        (lambda: rt.solve(torch.eye(3), torch.ones(3, 2), left=False), rt.LinAlgError, r"columns.*\(3, 2\)"),
        (
            lambda: rt.solve(torch.ones(2, 1, 1), torch.ones(3, 1, 1)),
            rt.LinAlgError,
            r"\(2,\) and \(3,\) do not",
        ),
        (lambda: rt.lu_solve(*[torch.eye(2)] * 3), TypeError, "pivots must be vectors of int32 or int64"),
        (lambda: rt.lu_solve(torch.eye(2), torch.ones(3).int(), torch.eye(2)), rt.LinAlgError, "pivots"),
        (lambda: rt.cholesky_solve(torch.ones(3, 1), torch.eye(2)), rt.LinAlgError, "cholesky_solve"),
        (lambda: rt.lstsq(torch.eye(2), torch.eye(2), driver="qr"), ValueError, "lstsq: driver must be"),
        (lambda: rt.pinv(torch.eye(2), 0.1, rtol=0.1), ValueError, "rcond cannot be given with"),
        (lambda: rt.cond(torch.eye(2), 3), ValueError, "p must be one of"),
        (lambda: rt.matrix_power(torch.ones(2, 3), 2), rt.LinAlgError, "must be square"),
        (lambda: rt.tensorinv(torch.ones(2, 3, 5)), rt.LinAlgError, "first 2 axes must have as many"),
        (lambda: rt.matrix_norm(torch.eye(2).double(), 2, dtype=torch.float32), TypeError, "a wider type"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_out():
    w, v = torch.empty(0), torch.zeros(2, 2)
    assert rt.eigh(3 * torch.eye(2), out=(w, v)).eigenvalues is w and w.tolist() == [3, 3] and v.trace() == 2


@each_function
@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16], ids=str)
def test_half_types_are_computed_in_float32(device, call, half, rng):
    function = getattr(rt, call.name)
    if call.name == "matrix_function":
        function = functools.partial(function, f="log")
    a = leaf(with_spectrum(rng, [1, 2, 4], "float32"), device).to(half)
    result, status = function(*[a] * len(call.shapes), return_info=True)
    expected = [x.to(half) for x in as_list(function(*[a.float()] * len(call.shapes)))]
    torch.testing.assert_close(as_list(result), expected, atol=0, rtol=0)
    assert (
        status.dtype == torch.int32 and torch.autograd.grad(as_list(result)[0].sum(), a)[0].isfinite().all()
    )


@each_function
@both_types
def test_empty_input_has_an_empty_gradient(call, dtype):
    for shape in [(0, 3, 3), (2, 0, 0)]:
        inputs = [torch.tensor(np.zeros(shape, dtype), requires_grad=True) for _ in call.shapes]
        loss = sum(x.abs().sum() for x in as_list(call(rt, *inputs)))
        assert all(g.shape == shape for g in torch.autograd.grad(loss, inputs))


@each_function
def test_vmap_and_per_sample_gradients(device, call, rng):
    inputs, function = inputs_of(call, rng, "float64", device, (4, 2)), functools.partial(call, rt)
    mapped = torch.vmap(function, in_dims=1, out_dims=1)
    torch.testing.assert_close(with_gradients(mapped, inputs), with_gradients(function, inputs))
    (_, status) = torch.vmap(functools.partial(function, return_info=True))(*inputs)
    assert status.shape == (4, 2)
    each = torch.vmap(torch.func.grad(lambda *xs: loss_of(function(*xs))))(*inputs)
    last = with_gradients(function, [x[-1] for x in inputs])[-len(inputs)]
    torch.testing.assert_close(each[-1], last)


@each_function
def test_jacobians_with_batched_cotangents(device, call, rng):
    inputs, jacobian = tuple(inputs_of(call, rng, "float64", device)), torch.autograd.functional.jacobian

    def function(*xs):
        return tuple(as_list(call(rt, *xs)))

    expected = jacobian(function, inputs)
    torch.testing.assert_close(jacobian(function, inputs, vectorize=True), expected)
    torch.testing.assert_close(torch.func.jacrev(function, tuple(range(len(inputs))))(*inputs), expected)


@pytest.mark.parametrize("name", ["eigh", "svd", "cholesky", "solve", "det"])
def test_third_derivatives(name, rng):
    def gradients(*xs):
        return torch.autograd.grad(loss_of(BASIC[name](rt, *xs)), xs, create_graph=True)

    inputs = [torch.tensor(random(rng, shape, "float64"), requires_grad=True) for shape in BASIC[name].shapes]
    assert torch.autograd.gradgradcheck(gradients, inputs, fast_mode=True, check_undefined_grad=False)


@pytest.mark.parametrize("vectorize", [False, True])
def test_second_derivatives_where_values_repeat_are_right_or_nan(vectorize):
    def hessian(f):
        return torch.autograd.functional.hessian(f, torch.eye(2).double(), vectorize=vectorize)[0, 1, 0, 1]

    torch.testing.assert_close(
        hessian(lambda a: rt.matrix_function(hermitian(a), "log").trace()).item(), -0.5
    )
    for values in [rt.svdvals, lambda a: rt.svd(a).S, lambda a: rt.eigh(hermitian(a))[0]]:
        found = hessian(lambda a, values=values: (values(a) - 1).square().sum())
        assert found.isnan() or abs(found - 1) < 1e-12


def test_inputs_that_the_gradient_does_not_read_can_be_overwritten():
    for function in [rt.inv, rt.cholesky, lambda b: rt.solve(torch.eye(2), b)]:
        a = torch.eye(2, requires_grad=True)
        expected = torch.autograd.grad(function(a).sum(), a)
        copy = a.clone()
        result = function(copy)
        copy.zero_()
        torch.testing.assert_close(torch.autograd.grad(result.sum(), a), expected)


@each_function
def test_a_failed_member_has_no_gradient_whatever_its_cotangent(device, call, rng):
    a, *others = (x.detach() for x in inputs_of(call, rng, "float64", device))
    a = torch.stack(
        [torch.eye(3).to(a) + 0.1 * torch.arange(3).to(a).diag(), torch.full((3, 3), torch.nan).to(a)]
    )
    arguments = ["log"] if call.name == "matrix_function" else others
    result, status = getattr(rt, call.name)(a.requires_grad_(), *arguments, return_info=True)
    (gradient,) = torch.autograd.grad(sum(x.square().sum() for x in as_list(result)), a)
    assert status.tolist() == [0, -1] and gradient[0].isfinite().all() and not gradient[1].any()


def test_vmap_over_one_input_of_two(rng):
    a, b = (torch.tensor(random(rng, shape, "float64")) for shape in [(4, 3, 3), (5, 3, 2)])
    solve = torch.linalg.solve
    torch.testing.assert_close(torch.vmap(rt.solve, (0, None))(a, b), torch.stack([solve(x, b) for x in a]))
    torch.testing.assert_close(torch.vmap(rt.solve, (None, 0))(a, b), torch.stack([solve(a, x) for x in b]))


@both_types
def test_compile(device, dtype, rng):
    """The CPU stops before generating code, which takes a minute."""

    def everything(a, b, c):
        results = [call(rt, *[a, c][: len(call.shapes)]) for call in BASIC.values()]
        checked, status = rt.svd(b, False, return_info=True)
        return (*(x for result in results for x in as_list(result)), *checked, status.double())

    compiled = torch.compile(
        everything, fullgraph=True, backend="aot_eager" if device.device == "cpu" else "inductor"
    )
    inputs = [leaf(random(rng, shape, dtype), device) for shape in [(2, 3, 3), (2, 4, 2), (2, 3, 2)]]
    got, expected = compiled(*inputs), everything(*inputs)
    torch.testing.assert_close(got, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss_of(x), inputs) for x in (got, expected)))


@pytest.mark.skipif(torch.__version__ < "2.8", reason="its compiler miscounts the arguments of a Function")
def test_compile_with_other_transformations(rng):
    compile = functools.partial(torch.compile, backend="aot_eager", fullgraph=True)
    a = torch.tensor(random(rng, (4, 3, 3), "float64"), requires_grad=True)
    for x in [a, a[:3, :2, :2].detach().requires_grad_()]:
        mapped = compile(torch.vmap(rt.det), dynamic=True)
        torch.testing.assert_close(with_gradients(mapped, [x]), with_gradients(torch.linalg.det, [x]))
    root = compile(lambda x, p: rt.matrix_function(x, "power", p), dynamic=True)
    torch.testing.assert_close(root(4 * torch.eye(2), -0.5), torch.eye(2) / 2)
    for transformed in [
        lambda det: lambda x: torch.func.jvp(det, (x,), (x,)),
        lambda det: torch.func.grad(lambda x: det(x).sum()),
    ]:
        torch.testing.assert_close(compile(transformed(rt.det))(a.detach()), transformed(torch.linalg.det)(a))


@pytest.mark.parametrize("name", ["eigh", "svd", "qr", "inv", "solve"])
def test_forward_and_backward_in_a_cuda_graph(gpu, name, rng):
    call, graph = BASIC[name], torch.cuda.CUDAGraph()
    fixed, fresh = (inputs_of(call, rng, "float32", gpu, (50,)) for _ in range(2))
    step = functools.partial(with_gradients, lambda *xs: call(rt, *xs, return_info=True)[0])
    expected = step(fresh)
    with capturing(graph):
        results = step(fixed)
    for x, values in zip(fixed, fresh, strict=True):
        x.detach().copy_(values)
    graph.replay()
    torch.testing.assert_close(results, expected, atol=0, rtol=0)


def test_map_keeps_gradients(rng):
    matrices = [torch.tensor(random(rng, (n, n), "float64"), requires_grad=True) for n in [2, 3, 2]]
    sum(result.logabsdet for result in reams.map(rt.slogdet, matrices)).backward()
    for a in matrices:
        assert_within((a.grad.mT @ a - torch.eye(len(a))).abs().detach().numpy(), 1e-12)


def test_shampoo_beats_gradient_descent(device, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["shampoo.py", "--device", device.device, "--blocks", "3"])
    runpy.run_path(str(ROOT / "examples/shampoo.py"), run_name="__main__")
    plain, preconditioned, _, difference = (line.split()[-1] for line in capsys.readouterr().out.splitlines())
    assert float(preconditioned) < float(plain) / 3 and float(difference) < 1e-4


@both_types
def test_det_has_exact_gradients_at_singular_matrices(dtype):
    z = 1j if dtype == "complex128" else 1
    cases = [np.diag([1e6, 0, 0]), np.diag([1e4, z, 0]), np.diag([2, 3 * z], 1), np.zeros((3, 3))]
    cases += [[[1, 2 * z, 3], [2, 4 * z, 5], [4, 8 * z, 1]], [[0, 1, z], [0, 0, 2], [0, 0, 4]]]
    a = torch.tensor(np.array(cases, dtype), requires_grad=True)
    rt.det(a).real.sum().backward()
    cofactors = torch.linalg.cross(a.roll(-1, -2), a.roll(-2, -2)).conj()
    torch.testing.assert_close(a.grad, cofactors, atol=0, rtol=1e-15)


def test_results_that_the_gradient_does_not_read_can_be_overwritten():
    a = torch.eye(2, requires_grad=True)
    for result in [rt.slogdet(a).logabsdet, rt.det(a), rt.eigvalsh(a), rt.svdvals(a)]:
        result *= 0.5
        torch.testing.assert_close(torch.autograd.grad(result.sum(), a)[0], torch.eye(2) / 2)


def test_a_parameter_that_requires_a_gradient_is_refused():
    a, p = torch.eye(2), torch.tensor(0.5, requires_grad=True)
    with pytest.raises(ValueError, match="p requires a gradient"):
        rt.matrix_function(a, "power", p)
    with pytest.raises(ValueError, match="alpha requires a gradient"):
        reams.addmm(a, a, a, alpha=p)


def test_autocast_keywords_and_types_are_pytorchs():
    a = torch.eye(2)
    with torch.autocast("cpu", torch.bfloat16):
        assert rt.inv(a @ a).dtype == torch.linalg.inv(a @ a).dtype == torch.float32
    for name in ["eigh", "eigvalsh", "cholesky"]:
        torch.testing.assert_close(getattr(rt, name)(input=a)[0], getattr(torch.linalg, name)(input=a)[0])
    torch.testing.assert_close(reams.linalg.trace(a.double(), dtype=torch.float32), torch.tensor(2.0))
