"""Every operator of reams.torch under PyTorch's transformations, and what sets its functions apart."""

import functools
import inspect
import io
import itertools
import os

import pytest

import reams
from every_operation import as_list

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
rt = reams.torch
SWEEP = os.environ.get("REAMS_SWEEP") == "1"


def definite(a):
    return a @ a.mH + torch.eye(a.shape[-1], device=a.device)


# Each of a square stack. Together they reach every operator.
USES = {
    "eigh": lambda a: rt.eigh(definite(a)),
    "eigvalsh": lambda a: rt.eigvalsh(definite(a)),
    "eig": lambda a: rt.eig(definite(a) + 0.1 * a),
    "eigvals": lambda a: rt.eigvals(definite(a) + 0.1 * a),
    "svd": lambda a: rt.svd(a[..., :2], False),
    "full svd": lambda a: rt.svd(a[..., :1]).U[..., :1],
    "svdvals": rt.svdvals,
    "cond": lambda a: (rt.cond(a), rt.cond(a, "fro")),
    "matrix_rank": lambda a: rt.matrix_rank(a)[..., None, None] * a**2,
    "pinv": lambda a: (rt.pinv(a[..., :2]), rt.pinv(definite(a), hermitian=True)),
    "lstsq": lambda a: rt.lstsq(a[..., :2], a[..., 2:], driver="gelsd"),
    "polar": rt.polar,
    "nearest_rotation": rt.nearest_rotation,
    "matrix_sqrth": lambda a: rt.matrix_sqrth(definite(a)),
    "qr": rt.qr,
    "cholesky_ex": lambda a: rt.cholesky_ex(definite(a), upper=True),
    "lu_solve": lambda a: rt.lu_solve(*rt.lu_factor(a), a**2, left=False),
    "solve": lambda a: rt.solve(a, a[..., :2] ** 2),
    "inv_ex": rt.inv_ex,
    "solve_triangular": lambda a: rt.solve_triangular(definite(a), a, upper=True, left=False),
    "cholesky_solve": lambda a: rt.cholesky_solve(a, definite(a)),
    "cholesky_inverse": lambda a: rt.cholesky_inverse(definite(a), True),
    "lu": lambda a: rt.lu(a[..., :2]),
    "ldl_solve": lambda a: rt.ldl_solve(*rt.ldl_factor(a + a.mT), a),
    "householder_product": lambda a: rt.householder_product(a, a[..., 0, :2]),
    "matrix_exp": rt.matrix_exp,
    "det": rt.det,
    "logdet": lambda a: rt.logdet(definite(a)),
    "norm": lambda a: rt.norm(a, "nuc", (-1, -2), keepdim=True),
}
each_use = pytest.mark.parametrize("use", USES.values(), ids=USES)
some_uses = pytest.mark.parametrize(
    "use", [pytest.param(USES[key], id=key) for key in (USES if SWEEP else ["eigh", "solve", "cholesky_ex"])]
)


def stack(device, *batch, dtype=torch.float64):
    return torch.randn(*batch, 3, 3, dtype=dtype, generator=torch.Generator().manual_seed(5)).to(
        device.device
    )


def loss_of(use):
    return lambda a: sum((x.abs() ** 2).flatten().cumsum(0).sin().sum() for x in as_list(use(a)) if x.numel())


def slope(function, a, direction):
    return (function(a + 1e-6 * direction) - function(a - 1e-6 * direction)) / 2e-6


@each_use
def test_hessians_agree_in_every_order_of_the_modes(device, use):
    a, loss, func = stack(device), loss_of(use), torch.func
    hessian = func.hessian(loss)(a)
    expected = slope(func.grad(loss), a, a.cos())
    assert (torch.tensordot(hessian, a.cos()) - expected).norm() <= 1e-5 * expected.norm()
    others = (
        itertools.product([func.jacfwd, func.jacrev], repeat=2) if SWEEP else [(func.jacfwd, func.jacfwd)]
    )
    for outer, inner in others:
        torch.testing.assert_close(outer(inner(loss))(a), hessian)


@some_uses
def test_mixed_third_derivatives(device, use):
    a, loss = stack(device, dtype=torch.complex128), loss_of(use)

    def along(function):
        return lambda x: torch.func.jvp(function, (x,), (a.cos(),))[1]

    second = torch.func.grad(along(loss))
    expected = slope(second, a, a.cos())
    assert (along(second)(a) - expected).norm() <= 1e-5 * expected.norm()


@some_uses
def test_the_vectorised_forms_of_autograd(device, use):
    a, loss, hessian = stack(device), loss_of(use), torch.autograd.functional.hessian
    expected = torch.func.hessian(loss)(a)
    for strategy in ["reverse-mode", "forward-mode"]:
        torch.testing.assert_close(
            hessian(loss, a, vectorize=True, outer_jacobian_strategy=strategy), expected
        )


@each_use
def test_vmap(device, use):
    a = stack(device, 4, 2)
    mapped, whole = torch.vmap(lambda x: as_list(use(x)), 1)(a), as_list(use(a.transpose(0, 1)))
    torch.testing.assert_close(mapped, whole)
    gradient = torch.func.grad(loss_of(use))
    torch.testing.assert_close(torch.vmap(gradient)(a)[3], gradient(a[3]))


@each_use
def test_shapes_without_values(use):
    for dtype in [torch.float32, torch.complex128]:
        a = torch.randn(2, 3, 3, dtype=dtype)
        forms = []
        for x in [a.requires_grad_(), a.detach().to("meta").requires_grad_()]:
            results = [y for y in as_list(use(x)) if y.numel()]
            moving = [y for y in results if y.requires_grad]
            results += torch.autograd.grad(moving, x, [torch.ones_like(y) for y in moving])
            forms.append([(y.dtype, y.shape, y.stride()) for y in results])
        assert forms[0] == forms[1] or use is USES["lstsq"]


def everything(a):
    return tuple(x for use in USES.values() for x in as_list(use(a)))


@pytest.mark.parametrize("backend", ["aot_eager", *["inductor"] * SWEEP])
def test_compile(device, backend):
    compiled = torch.compile(everything, fullgraph=True, backend=backend, dynamic=SWEEP)
    for batch in [2, 5][: 1 + SWEEP]:
        a = stack(device, batch).requires_grad_()
        torch.testing.assert_close(compiled(a), everything(a))
        torch.testing.assert_close(*(torch.autograd.grad(loss_of(f)(a), a) for f in (compiled, everything)))


def test_an_exported_program_is_saved_and_keeps_its_derivatives(device):
    def some(a):
        return *USES["eigh"](a), USES["lu_solve"](a), *USES["inv_ex"](a)

    function, saved = everything if SWEEP else some, io.BytesIO()
    module = type("Module", (torch.nn.Module,), {"forward": lambda self, a: function(a)})()
    batch = {0: torch.export.Dim("batch", min=4)}
    torch.export.save(torch.export.export(module, (stack(device, 4),), dynamic_shapes=[batch]), saved)
    loaded, a = torch.export.load(io.BytesIO(saved.getvalue())).module(), stack(device, 5)
    torch.testing.assert_close(loaded(a), function(a))
    torch.testing.assert_close(*(torch.func.jvp(loss_of(f), (a,), (a.cos(),)) for f in (loaded, function)))


def test_parameters_are_named_as_in_pytorch():
    for name in set(rt.__all__) & {*dir(torch.linalg), "cholesky_solve", "cholesky_inverse", "logdet"}:
        if not inspect.isfunction(getattr(rt, name)):
            continue
        packet = getattr(torch.ops.aten, f"linalg_{name}" if hasattr(torch.linalg, name) else name)
        ours = inspect.signature(getattr(rt, name)).parameters
        for schema in (getattr(packet, overload)._schema for overload in packet.overloads()):
            for k, x in enumerate(x for x in schema.arguments if not x.is_out):
                word = "input" if x.name == "self" else x.name
                assert word in ours and (x.kwarg_only or list(ours).index(word) == k), (name, word)


@pytest.mark.parametrize("name", ["eigh", "svd", "qr", "cholesky", "solve", "inv", "det"])
def test_a_backward_pass_is_one_kernel(device, name, monkeypatch):
    programs, program_of = [], rt._steps.program_of
    monkeypatch.setattr(rt._steps, "program_of", lambda *x: programs.append(program_of(*x)) or programs[-1])
    a = definite(stack(device, 100)).requires_grad_()
    results = as_list(getattr(rt, name)(*[a] * (1 + (name == "solve"))))
    torch.autograd.grad(results, a, results)
    assert [x.explain(reams._contexts.context(str(a.device)))[0] for x in programs] == [1]


def test_the_ex_forms_give_pytorchs_info(device):
    a = torch.tensor([[[2.0, 0], [0, 2]], [[1, 2], [2, 4]], [[0, 0], [0, 1]]], device=device.device)
    b = torch.ones(4, 3, 2, 1, device=device.device)
    for name, inputs in [
        ("solve_ex", [a, b]),
        *((f"{f}_ex", [a]) for f in ["cholesky", "inv", "lu_factor", "ldl_factor"]),
    ]:
        lapacks = getattr(torch.linalg, name)(*(x.cpu() for x in inputs)).info  # a GPU's misses a zero pivot
        torch.testing.assert_close(getattr(rt, name)(*inputs).info.cpu(), lapacks)
        with pytest.raises(torch.linalg.LinAlgError, match=r"batch index \((0, )?1"):
            getattr(rt, name)(*inputs, check_errors=True)
        assert (getattr(rt, name)(a * torch.nan, *inputs[1:], check_errors=True).info == -1).all()


def test_a_large_solve_keeps_its_factors(device):
    a = torch.randn(3, 40, 40, dtype=torch.complex128, device=device.device) / 20 + torch.eye(40).flip(0).to(
        device.device
    )
    b, operators = a[..., :2].cos(), []

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, op, types, arguments=(), keywords=None):
            operators.append(str(op))
            return op(*arguments, **keywords or {})

    with Watch():
        rt.solve(a.requires_grad_(), b.requires_grad_())
    assert "reams.solve_by_lu.default" in operators
    assert torch.autograd.gradcheck(
        rt.solve, (a, b), fast_mode=True, check_forward_ad=True, check_batched_grad=True
    )
    assert torch.autograd.gradgradcheck(rt.solve, (a, b), fast_mode=True, check_fwd_over_rev=True)

    a.detach()[1], b.detach()[2, 0, 1] = 0, torch.nan
    with pytest.raises(rt.LinAlgError, match=r"batch index \(1,\) is singular"):
        rt.solve(a, b)
    x, status = rt.solve(a, b, return_info=True)
    (gradient,) = torch.autograd.grad(x.abs().sum(), a)
    assert status.tolist() == [0, 1, -1] and gradient[0].isfinite().all() and not gradient[1:].any()


def test_a_float32_fit_keeps_its_intercept(device):
    years = torch.arange(2000.0, 2021, device=device.device)
    a, b = torch.stack([years**0, years], 1), 2 * years - 3997
    assert rt.matrix_rank(a) == 2
    torch.testing.assert_close(rt.lstsq(a, b).solution.cpu(), torch.tensor([-3997.0, 2]))


@pytest.mark.skipif(torch.__version__ < "2.10", reason="its products are its own")
def test_products_of_many_small_matrices(device):
    a = stack(device, 300).requires_grad_()
    for call in [lambda module: module.matmul(a, a.mT), lambda module: module.matrix_power(definite(a), -3)]:
        ours, theirs = call(rt), call(torch.linalg)
        assert "Reams" in ours.grad_fn.name()
        torch.testing.assert_close(*((x, torch.autograd.grad(x, a, a)) for x in (ours, theirs)))


@pytest.mark.parametrize("shape", [(1, 20, 20), (2, 40, 40), (20, 12, 12)], ids=str)
def test_derivatives_at_larger_orders(device, shape):
    a = torch.randn(shape, dtype=torch.complex128, generator=torch.Generator().manual_seed(1)).to(
        device.device
    )

    def results(module, x):
        return module.solve(x, x[..., :2] ** 2), module.eigh(definite(x))[1].abs(), module.svd(x).S

    for transformed in [
        torch.func.grad,
        lambda f: lambda x: torch.func.jvp(torch.func.grad(f), (x,), (x.cos(),))[1],
    ]:
        ours = transformed(loss_of(functools.partial(results, rt)))(a).cpu()
        # On a GPU, PyTorch's own complex svd fails in forward mode.
        theirs = transformed(loss_of(functools.partial(results, torch.linalg)))(a.cpu())
        assert (ours - theirs).norm() <= 1e-8 * theirs.norm()
