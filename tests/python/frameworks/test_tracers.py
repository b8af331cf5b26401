"""A tracer of PyTorch's sees none of the work in `reams` itself, and so must be refused."""

import functools

import numpy as np
import pytest

import reams

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore")  # the tracers have much to say


def make_fx(**options):
    from torch.fx.experimental.proxy_tensor import make_fx

    return lambda f, a: make_fx(lambda x: f(x), **options)(a)


def export(strict):
    def trace(f, a):
        if torch.__version__ < "2.5":
            pytest.skip("needs a newer torch.export")
        module = type("Module", (torch.nn.Module,), {"forward": lambda self, x: f(x)})()
        return torch.export.export(module, (a,), strict=strict).module()

    return trace


def jit_trace(f, a):
    if not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no torch.jit.trace")
    return torch.jit.trace(f, a, check_trace=False)


TRACERS = {
    "make_fx": make_fx(),
    "make_fx before dispatch": make_fx(pre_dispatch=True),
    "make_fx, fake": make_fx(tracing_mode="fake", _allow_non_fake_inputs=True),
    "make_fx, symbolic": make_fx(tracing_mode="symbolic", _allow_non_fake_inputs=True),
    "export": export(False),
    "jit.trace": jit_trace,
}
each_tracer = pytest.mark.parametrize("trace", TRACERS.values(), ids=TRACERS)


def uses(a):
    """Each way for a tensor to get in, as a function of a traced one. `a` is a constant of the trace."""
    net = reams.Net(reams.Workspace(a=a, x=a.clone()), [("inv", "a", "x")])
    return [
        reams.inv,
        lambda x: reams.inv(a) + x,
        lambda x: reams.inv(x, out=torch.empty_like(x)),
        lambda x: reams.inv(x.int()),
        lambda x: reams.add(x, 1),
        lambda x: reams.linalg.matrix_power(x > 0, 2),
        lambda x: torch.from_dlpack(reams.Tensor(x, "cpu")),
        lambda x: torch.from_dlpack(reams.Tensor.from_dlpack(x)),
        lambda x: torch.from_dlpack(reams.Workspace(x=x)["x"]),
        lambda x: net.run() or x,
    ]


@each_tracer
def test_tracing_is_refused(device, trace):
    a = torch.eye(2, device=device.device)
    for use in uses(a):
        with pytest.raises(TypeError, match=r"cannot trace .* use reams\.torch"):
            trace(use, a.clone())
    assert reams.det(a) == 1


def test_a_traced_backward_pass_is_refused():
    class Inverting(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, g: reams.inv(g))

    with pytest.raises(TypeError, match="cannot trace"):
        make_fx()(lambda x: torch.autograd.grad(Inverting.apply(x), x, 2 * x), torch.eye(2).requires_grad_())


def test_symbolic_tracing_is_refused():
    with pytest.raises(TypeError, match=r"got Proxy; to trace a call, use reams\.torch"):
        torch.fx.symbolic_trace(lambda x: reams.inv(x))


@pytest.mark.skipif(torch.__version__ < "2.5", reason="too old for reams.torch")
@pytest.mark.parametrize("trace", [*TRACERS.values(), export(True)], ids=[*TRACERS, "strict export"])
def test_reams_torch_is_traced(device, trace):
    inv, a = reams.torch.inv, torch.eye(2, device=device.device)
    assert trace(lambda x: inv(x) + 0, a)(4 * a).tolist() == [[0.25, 0], [0, 0.25]]


@pytest.mark.skipif(torch.__version__ < "2.11", reason="older compilers fail on the module's Python")
def test_compile_runs_the_call_between_its_graphs(device):
    a = torch.eye(2, device=device.device)
    for f in [
        reams.inv,
        lambda x: reams.inv(x.int()),
        lambda x: reams.inv(x, out=torch.empty_like(x)),
        lambda x: reams.add(x.double(), 0.1),
        lambda x: reams.matmul(x > 3, x > 3),
    ]:
        torch.compiler.reset()
        compiled = torch.compile(lambda x, f=f: f(2 * x).clone(), backend="aot_eager")
        for x in [a, 2 * a]:
            torch.testing.assert_close(compiled(x), f(2 * x), atol=0, rtol=0)


def test_tensors_without_values_are_refused():
    from torch._subclasses import FakeTensorMode

    a, mode = torch.eye(2), FakeTensorMode(allow_non_fake_inputs=True)
    fake = mode.from_tensor(a)
    for x in [a, fake]:
        with mode, pytest.raises(TypeError, match="cannot trace"):
            reams.inv(x)
    into = functools.partial(reams.inv, out=torch.ones(1, 1))
    for use in [into, reams.Tensor, reams.Tensor.from_dlpack, lambda x: reams.Workspace(x=x)]:
        for call in [
            lambda use=use: use(fake),
            lambda use=use: use(fake[1:, 1:]),
            lambda use=use: torch.func.functionalize(lambda x: use(x[1:, 1:]))(a),
            lambda use=use: use(a.to("meta")),
            lambda use=use: torch.func.functionalize(use)(a),
            lambda use=use: torch.vmap(use)(a[None]),
            lambda use=use: torch.func.grad(lambda x: use(x.detach()))(a),
        ]:
            with pytest.raises(TypeError, match="memory of its own"):
                call()


def test_modes_that_record_no_graph_are_no_obstacle():
    from torch.utils.flop_counter import FlopCounterMode

    for mode in [torch.device("cpu"), FlopCounterMode(display=False), torch.inference_mode()]:
        with mode:
            a = 2 * torch.eye(2)
            assert np.array_equal(reams.inv(a), np.eye(2) / 2) and reams.inv(a, out=a)[0, 0] == 0.5
