"""Under reams.torch.enable, PyTorch's own functions run on Reams and keep their contract."""

import concurrent.futures
import os
import threading
import warnings

import pytest
from capture import capturing

import reams
from every_operation import as_list

torch = pytest.importorskip("torch", "2.11")
rt, linalg = reams.torch, torch.linalg
SWEEP = os.environ.get("REAMS_SWEEP") == "1"


def lu_solve(a, b, **keywords):
    with rt.disable():
        factors = linalg.lu_factor_ex(a)[:2]
    return linalg.lu_solve(*factors, b, **keywords)


# Each of a square stack, and one with two columns. Their vectors' signs are free.
CALLS = {
    "eigh": lambda a, _: linalg.eigh(a, "U"),
    "eigvalsh": lambda a, _: linalg.eigvalsh(a.detach()),
    "svd": lambda a, _: linalg.svd(a[..., :2, :], False),
    "svdvals": lambda a, _: linalg.svdvals(a.detach()),
    "qr": lambda a, _: linalg.qr(a[..., :3]),
    "r alone": lambda a, _: linalg.qr(a.detach(), "r"),
    "cholesky": lambda a, _: linalg.cholesky(a),
    "cholesky_ex": lambda a, _: linalg.cholesky_ex(a, upper=True),
    "lu_factor_ex": lambda a, _: linalg.lu_factor_ex(a.flip(-2)),
    "det": lambda a, _: linalg.det(a.flip(-2)),
    "slogdet": lambda a, _: linalg.slogdet(a.flip(-2).mT),
    "inv": lambda a, _: linalg.inv(a),
    "inv_ex": lambda a, _: linalg.inv_ex(a.flip(-2)),
    "solve": lambda a, b: linalg.solve(a.flip(-2), b),
    "solve for vectors": lambda a, b: linalg.solve_ex(a, b[..., 0]),
    "solve on the right": lambda a, b: linalg.solve_ex(a.flip(-2), b.mT, left=False, check_errors=True),
    "solve_triangular": lambda a, b: linalg.solve_triangular(a, b, upper=False),
    "cholesky_solve": lambda a, b: torch.cholesky_solve(b, a.tril()),
    "lu_solve": lambda a, b: lu_solve(a.flip(-2), b, adjoint=True),
    "lstsq": lambda a, b: linalg.lstsq(a[..., :3], b, driver="gels")[:2],
    "bmm": lambda a, b: a @ b,
}
each_call = pytest.mark.parametrize("name", CALLS)


@pytest.fixture
def taken(monkeypatch):
    """The operations that Reams has run."""
    names, call = [], rt._kernels.call_in_torch_kernel

    def noting(name, *arguments):
        results = call(name, *arguments)
        names.extend([name] * (results is not None))
        return results

    monkeypatch.setattr(rt._kernels, "call_in_torch_kernel", noting)
    yield names
    assert not rt.is_enabled()


@pytest.fixture
def everywhere(monkeypatch):
    monkeypatch.setattr(rt._kernels, "gains", lambda *_: True)


def system(device, dtype=torch.float64, batch=5, n=4):
    x = torch.randn(batch, n, n, dtype=dtype, generator=torch.Generator().manual_seed(7))
    a = x @ x.mH / n + torch.arange(1.0, n + 1).diag()
    return a.to(device.device), x[..., :2].to(device.device).clone()


def outcome(call, *inputs):
    """The layouts and results, or else the error."""
    try:
        results = as_list(call(*inputs))
    except RuntimeError as error:
        return (type(error), str(error)), []
    return [(x.dtype, x.shape, x.stride()) for x in results], results


def assert_alike(name, inputs, is_differentiated=False):
    def observed():
        layouts, results = outcome(CALLS[name], *inputs)
        results = [x.abs() for x in results] if name in ("eigh", "svd") else results
        moving = [x for x in results if x.requires_grad]
        if is_differentiated and moving:
            results += torch.autograd.grad(moving, inputs, moving, materialize_grads=True)
        return layouts, results

    expected = observed()
    with rt.enable():
        got = observed()
    assert got[0] == expected[0]
    for x, y in zip(got[1], expected[1], strict=True):
        is_floating = y.numel() and (y.is_floating_point() or y.is_complex())
        size = (
            y.abs().nan_to_num(posinf=0).max().item() * 1e3 * torch.finfo(y.dtype).eps if is_floating else 0
        )
        torch.testing.assert_close(x, y, atol=size, rtol=0, equal_nan=True)


@each_call
@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128], ids=str)
def test_results_layouts_and_gradients(device, name, dtype, taken, everywhere):
    for batch, n in [(5, 4), *[(1, 3), (40, 12), (2, 40)] * (SWEEP and dtype.is_complex)]:
        assert_alike(name, [x.requires_grad_() for x in system(device, dtype, batch, n)], True)
        assert taken
        taken.clear()


@each_call
@pytest.mark.filterwarnings("ignore")
def test_failures_are_pytorchs(device, name, everywhere):
    def spoil(which, index, value):
        inputs = system(device, torch.float32)
        inputs[which][index] = value
        return inputs

    for inputs in [
        spoil(0, 2, 0),
        spoil(0, (2, slice(None), 1), 0),
        spoil(0, (3, 2, 2), -50),
        spoil(0, (3, 2, 1), torch.nan),
        spoil(0, (3, 1, 2), torch.nan),
        spoil(0, (0, 3, 3), torch.inf),
        spoil(1, (1, 3, 0), torch.nan),
        spoil(1, (1, 3, 0), torch.inf),
    ]:
        is_free = name in ("eigh", "svd", "qr", "r alone") and not inputs[0][2, :, 1].any()  # short of rank
        if not is_free:
            assert_alike(name, inputs)


@each_call
def test_odd_inputs_are_pytorchs(device, name, everywhere):
    a, b = system(device)
    c, d = system(device, torch.complex128)
    for inputs in [
        (a[:0], b[:0]),
        (a[..., :0, :0], b[..., :0, :]),
        (a.long(), b.long()),
        (a.half(), b.half()),
        (a, b.float()),
        (a, b[:2]),
        (a, b[:1]),
        (a[:1], b),
        (a[0], b[0]),
        (a[:1].expand(5, 4, 4), b),
        (a[..., :3, :], b),
        (a, b[:, :3]),
        (c.conj(), d.conj()),
        (c.mH, d),
        (a, d.conj().imag),
    ]:
        assert_alike(name, inputs)


@pytest.mark.parametrize("name", ["eigh", "svdvals"])
@pytest.mark.filterwarnings("ignore")
def test_large_spectra_are_screened_beforehand(gpu, name, taken):
    a, b = system(gpu, torch.float32, 2, 40)
    assert_alike(name, (a, b))
    assert taken == [name]
    a[1, 3, 3] = torch.nan
    assert_alike(name, (a, b))
    assert taken == [name]


def test_only_calls_that_gain_are_taken(device, taken):
    few, many = (system(device, torch.float32, batch, 3)[0] for batch in (2, 20_000))
    tall = torch.ones(10_000, 3, device=device.device)
    with rt.enable():
        few @ few, linalg.cholesky(few), linalg.qr(tall), linalg.svd(tall, False)
        assert not taken
        many @ many, linalg.eigh(many), linalg.pinv(many), many.inverse()
    assert taken[:3] == ["matmul", "eigh", "svd"] and taken[-1] == "inv"


def test_a_status_is_checked_once(device, everywhere):
    a, _ = system(device)
    with rt.enable(), torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        linalg.inv(a), linalg.cholesky(a), linalg.solve(a, a)
    names = [event.name for event in profile.events()]
    assert names.count("aten::_linalg_check_errors") == 3 and "aten::any" not in names
    with rt.enable(), pytest.raises(linalg.LinAlgError):
        _fine = linalg.inv_ex(a)
        linalg.inv(0 * a)


def test_blocks_nest_and_end(device, taken):
    a, _ = system(device, batch=64)

    def is_on():
        taken.clear()
        linalg.eigh(a)
        assert bool(taken) == rt.is_enabled()
        return bool(taken)

    with warnings.catch_warnings(action="error"), rt.enable():
        with rt.enable():
            assert is_on()
        assert is_on()
        with rt.disable():
            assert not is_on()
        assert is_on()
    assert not is_on()
    rt.enable(), rt.enable()
    assert is_on()
    rt.disable()
    assert not is_on()
    with pytest.raises(KeyError), rt.enable():
        raise KeyError
    assert not is_on()


def test_many_threads_call_and_switch(device, taken):
    a, b = system(device, batch=300, n=3)
    expected, barrier = (linalg.eigvalsh(a), linalg.inv(a) @ b), threading.Barrier(6)

    def work(k):
        barrier.wait()
        for _ in range(40):
            with rt.enable() if k % 2 else torch.no_grad():
                assert rt.is_enabled() or k % 2 == 0
                torch.testing.assert_close((linalg.eigvalsh(a), linalg.inv(a) @ b), expected)

    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert taken.count("eigh") >= 3 * 40


@pytest.mark.filterwarnings("ignore")
def test_under_transformations_and_modes(device, taken, everywhere):
    from torch.utils.flop_counter import FlopCounterMode

    a, b = system(device)

    def loss(x):
        return linalg.solve(x, b[0]).sum() + linalg.slogdet(x)[1].sum() + linalg.eigh(x)[0].sin().sum()

    def inside(mode):
        with mode:
            return loss(a)

    for run in [
        lambda: torch.func.hessian(loss)(a[0]),
        lambda: torch.vmap(torch.func.grad(loss))(a),
        lambda: torch.func.functionalize(loss)(a),
        lambda: torch.compile(loss, backend="inductor" if SWEEP else "aot_eager")(a),
        lambda: inside(torch.inference_mode()),
        lambda: inside(FlopCounterMode(display=False)),
        lambda: inside(torch.device(device.device)),
        lambda: inside(torch.autocast(device.device)),
    ]:
        with rt.enable():
            got = run()
        assert {"lu_solve", "slogdet", "eigh"} <= set(taken)
        torch.testing.assert_close(got, run())
        taken.clear()


def test_a_capture_after_a_warm_up(gpu, taken, everywhere):
    a, b = system(gpu)
    graph = torch.cuda.CUDAGraph()

    def step():
        return linalg.solve_triangular(linalg.cholesky_ex(a).L, a @ b, upper=False)

    with rt.enable():
        step()
        taken.clear()
        with capturing(graph):
            x = step()
    assert taken == ["matmul"]
    a *= 4
    graph.replay()
    torch.testing.assert_close(x, step())


def test_on_another_stream(gpu, taken):
    a, _ = system(gpu, batch=300)
    torch.cuda.synchronize()
    with rt.enable(), torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**7)
        product = (linalg.inv(2 * a) @ (2 * a)).cpu()
    assert taken == ["inv", "matmul"]
    torch.testing.assert_close(product, torch.eye(4).double().expand(300, 4, 4))
