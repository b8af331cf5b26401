"""torch.compile(backend="reams") against eager PyTorch, on a GPU if there is one."""

import importlib.metadata
import logging
import os
import tomllib

import pytest

from support import ROOT

torch = pytest.importorskip("torch", "2.11")
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402

import reams.torch  # noqa: E402
from reams.torch._compile import backend, fuse_graph  # noqa: E402

la, F = torch.linalg, torch.nn.functional
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SWEEP = bool(os.environ.get("REAMS_SWEEP"))
FALLBACK = os.environ.get("REAMS_FALLBACK", "eager")  # Inductor takes seconds for each kernel


class Log:
    def __init__(self, caplog):
        self.caplog = caplog

    def total(self, key):
        return sum(record.counts[key] for record in self.caplog.records if hasattr(record, "counts"))

    @property
    def reruns(self):
        return self.caplog.text.count("runs in PyTorch")


@pytest.fixture(autouse=True)
def log(caplog):
    torch.compiler.reset()
    torch.manual_seed(0)
    caplog.set_level(logging.DEBUG, "reams.compile")
    return Log(caplog)


def compiled(f, fallback=FALLBACK, **options):
    return torch.compile(lambda *xs: f(*xs), backend=backend, options={"fallback": fallback}, **options)


def normal(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, device=DEVICE)


def regular(*batch, n=3, dtype=torch.float64):
    return normal(*batch, n, n, dtype=dtype) / n + 2 * torch.eye(n, dtype=dtype, device=DEVICE)


def leaves(tree):
    return torch.utils._pytree.tree_leaves(tree)


def assert_alike(got, expected):
    """The stride of an axis of extent 1 means nothing."""
    for a, b in zip(leaves(got), leaves(expected), strict=True):
        torch.testing.assert_close(a, b)
        assert all(n == 1 or s == t for n, s, t in zip(a.shape, a.stride(), b.stride(), strict=True))


def check(f, *inputs, twin=None):
    """Results and gradients."""
    inputs = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
    got, expected = (twin or compiled(f))(*inputs), f(*inputs)
    assert_alike(got, expected)
    wanted = [x for x in inputs if x.requires_grad]
    losses = [sum(x.sin().sum() for x in leaves(results) if x.requires_grad) for results in (got, expected)]
    torch.testing.assert_close(*(torch.autograd.grad(loss, wanted, allow_unused=True) for loss in losses))


def by_eigh(a, b):
    w, v = la.eigh(a + a.mT, "U")
    return v * w.exp()[..., None, :] @ v.mT, la.eigvalsh(b + b.mT)


def by_svd(a, b):
    u, s, vh = la.svd(torch.cat([a, b], -2), full_matrices=False)
    return u * s.sqrt()[..., None, :] @ vh, la.svdvals(b)


def by_cholesky(a, b):
    factor = la.cholesky(a @ a.mT, upper=True)
    solved = la.solve_triangular(factor, b, upper=True, left=False, unitriangular=True)
    return factor, solved, torch.cholesky_solve(b, factor, upper=True), torch.cholesky_inverse(factor.mT)


def by_assignment(a, b):
    out = torch.zeros(2, *a.shape, dtype=a.dtype, device=a.device)
    out[0], out[1, ..., ::2] = a @ b, b[..., 1:]
    out[1].diagonal(1, -2, -1).add_(out[0, ..., 0, :2])
    return out, torch.stack([out[1], a @ a]), F.pad(out[0], (1, -1), value=3)


def by_vectors(a, b):
    x, y, _ = (a @ b).unbind(-1)
    return (
        la.cross(F.normalize(x, dim=-1), y),
        y[..., [2, 0]].flip(-1),
        torch.where(x > y, x.sigmoid(), y.amax()),
    )


CASES = {
    "solves": lambda a, b: (
        la.solve(a, b),
        la.solve(a.mT, b[..., 0]),
        la.solve(a, b, left=False),
        la.inv_ex(a),
    ),
    "determinants": lambda a, b: (la.det(a), la.slogdet(b), la.det(a.mT), la.slogdet(b.mT)),
    "cholesky": by_cholesky,
    "eigh": by_eigh,
    "svd": by_svd,
    "qr": lambda a, b: la.qr(a @ b),
    "assignment": by_assignment,
    "vectors": by_vectors,
    "own": lambda a, b: (reams.torch.nearest_rotation(a) @ b - a, reams.torch.solve(a, b.tanh()) + 1),
    "own values": lambda a, b: reams.torch.eigh(a + b, return_info=True)[0].eigenvalues.exp(),
}


@pytest.mark.parametrize("name", CASES if SWEEP else ["solves", "own"])
def test_results_strides_and_gradients(name, log):
    check(CASES[name], regular(5), regular(5))
    assert log.total("groups") == 2 and not log.reruns


@pytest.mark.skipif(not SWEEP, reason="symbolic shapes take long to trace")
@pytest.mark.parametrize("name", CASES)
def test_with_every_size_dynamic(name, log):
    twin = compiled(CASES[name], dynamic=True)
    for batch in 5, 7:
        check(CASES[name], regular(2, batch), regular(2, batch), twin=twin)
    assert log.total("groups") >= 2 and not log.reruns


def test_a_folded_batch_stays_one_kernel_at_any_size(log):
    def f(a, w):
        return la.inv(a @ w) @ w.mT / a.shape[0]

    twin, w = compiled(f), regular()
    for batch in 40, 70:
        torch._dynamo.mark_dynamic(a := regular(batch), 0)
        assert_alike(twin(a, w), f(a, w))
    assert [log.total(key) for key in ("groups", "kernels", "left")] == [1, 1, 0] and not log.reruns


def test_a_view_that_nothing_reads_keeps_no_work(log):
    graph = make_fx(lambda a: [(b := a @ a)[0], b + 1][1], tracing_mode="fake")(regular(4))
    fuse_graph(graph)
    assert (log.total("groups"), log.total("left")) == (1, 0)


def test_pivots_are_pytorchs():
    def f(a, b):
        lu, pivots, info = la.lu_factor_ex(a)
        return lu, pivots, info, la.lu_solve(lu, pivots, b, left=False, adjoint=True)

    a, b = normal(6, 3, 3), normal(6, 2, 3)
    assert_alike(compiled(f)(a, b), f(a, b))


def test_failures_are_pytorchs(log):
    a = regular(4)
    a[1], a[2, 1, 1] = -a[1], torch.nan
    torch.testing.assert_close(compiled(la.cholesky_ex)(a), la.cholesky_ex(a), equal_nan=True)
    assert log.reruns == 1


@pytest.mark.skipif(torch.__version__ < "2.16", reason="it drops the checks from compiled graphs")
def test_exceptions_are_pytorchs(log):
    with pytest.raises(la.LinAlgError, match=r"linalg.cholesky: \(Batch element 0\).* order 1"):
        compiled(lambda a: la.cholesky(a) + 1)(-regular(4))
    assert log.reruns == 1


def test_types_are_promoted_as_in_pytorch(log):
    def f(a, counts, mask, wide):
        d = la.det(a)
        return d * counts, d * wide, (d > 8) + counts / 2, (d > 8) & mask, (d > 8).sum(), d.long() < 7.5

    inputs = regular(9, dtype=torch.float32), torch.arange(9, device=DEVICE), normal(9) > 0, normal()
    assert_alike(compiled(f)(*inputs), f(*inputs))
    assert log.total("groups") == 1 and not log.reruns


def test_mutation_and_aliases():
    def f(a, total):
        inverse = la.inv(a)
        total += inverse
        a.mul_(2)
        return inverse, inverse.mT, inverse.clone()

    given = regular(4), normal(4, 3, 3)
    ours, theirs = [x.clone() for x in given], [x.clone() for x in given]
    got = compiled(f)(*ours)
    assert_alike((got, ours), (f(*theirs), theirs))
    assert got[0].data_ptr() == got[1].data_ptr() != got[2].data_ptr()


def test_other_work_is_left_in_its_order(log):
    def f(a, large):
        ordered = la.inv(a).sort(-1).values
        return (
            (ordered @ a + torch.rand_like(a)).cumsum(0),
            torch.rand_like(a),
            la.inv(large),
            a.half().mT @ a.half(),
        )

    inputs, results = (regular(4), regular(2, n=40)), []
    for each in compiled(f), f:
        torch.manual_seed(1)
        with torch._inductor.config.patch(fallback_random=True):
            results.append(each(*inputs))
    torch.testing.assert_close(*results)
    assert log.total("groups") == 2


@pytest.mark.skipif(not SWEEP and DEVICE == "cpu", reason="Inductor compiles C++")
def test_with_inductor(log):
    def f(a, b):
        return (la.cholesky(a @ a.mT) @ b).cumsum(0).tanh(), la.solve(a, b)

    check(f, regular(5), regular(5), twin=compiled(f, "inductor"))
    assert log.total("groups") >= 2 and log.total("left") and not log.reruns


@pytest.mark.parametrize("fallback", ["eager", "inductor"])
def test_large_matrices_run_by_themselves(fallback, log, monkeypatch):
    def f(a):
        return la.eigvalsh(a), la.svd(a.mT).S, la.solve(a, a), la.det(a.mT)

    taken, call = [], reams.torch._kernels.call_in_torch_kernel
    monkeypatch.setattr(
        reams.torch._kernels, "call_in_torch_kernel", lambda *xs: taken.append(xs[0]) or call(*xs)
    )
    a = regular(16, n=40)
    assert_alike(compiled(f, fallback)(a), f(a))
    assert taken[:2] == ["eigh", "svd"] and not log.total("groups")


def test_trifling_graphs_are_not_compiled(log):
    def f(x):
        return F.softplus(x).expand(8, 8).mT, -x.sum()

    def longer(x):
        return f(x.sin().cos())

    for function, x, graphs in (f, normal(8), 0), (f, normal(8, 8), 1), (longer, normal(8), 1):
        torch.compiler.reset()
        log.caplog.clear()
        assert_alike(compiled(function, dynamic=False)(x), function(x))
        assert sum(hasattr(record, "counts") for record in log.caplog.records) == graphs


def test_the_entry_point_and_the_options():
    points = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    assert (
        importlib.metadata.EntryPoint("reams", points["torch_dynamo_backends"]["reams"], "").load() is backend
    )
    with pytest.raises(Exception, match='the fallback must be "inductor" or "eager"'):
        compiled(la.inv, "other")(regular())


@pytest.mark.skipif(DEVICE == "cpu", reason="Inductor pads only on a GPU")
def test_small_products_are_not_padded(log):
    a = regular(1000, n=6, dtype=torch.float32)
    with torch._inductor.config.patch(force_shape_pad=True):
        got = compiled(lambda a: la.inv(a @ a) @ a, "inductor")(a)
    torch.testing.assert_close(got, la.inv(a))
    assert log.total("kernels") == 1
