"""Scratch comes from the allocator of the inputs' framework, and inputs outlive their kernels."""

import gc
import os

import numpy as np
import pytest
from capture import capturing

import reams
from support import run_python

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("gpu")

MIB = 2**20
SHAPE, NBYTES = (64, 256, 256), 16 * MIB  # svdvals works on a copy
STEPS = [reams.Step("add", ["a", "a"], "_twice"), reams.Step("svdvals", "_twice", "s", info="status")]


def identities(module, **where):
    return module.tile(module.eye(SHAPE[-1], dtype=module.float32, **where), (SHAPE[0], 1, 1))


def all_near(values, expected):
    return np.allclose(reams.Tensor(values, "cpu"), expected)


def torchs_use():
    gc.collect()
    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()
    return torch.cuda.memory_allocated()


@pytest.mark.parametrize("way", ["common", "out", "reams.torch", "function"])
def test_scratch_is_pytorchs(way, monkeypatch):
    a = identities(torch, device="cuda")
    s = reams.svdvals(a)
    if way == "function":  # as before PyTorch 2.10
        monkeypatch.setattr("reams._torch_arrays._HAS_API", False)
    keywords, before = {"out": s} if way in ("out", "function") else {}, torchs_use()
    assert all_near((reams.torch if way == "reams.torch" else reams).svdvals(a, **keywords), 1)
    assert torch.cuda.max_memory_allocated() - before >= NBYTES
    assert torchs_use() == before


def test_captured_scratch_is_the_graphs():
    a, graph = identities(torch, device="cuda"), torch.cuda.CUDAGraph()
    reams.svdvals(a)
    before = torchs_use()
    with capturing(graph):
        s, _ = reams.svdvals(a, return_info=True)
    assert torch.cuda.max_memory_allocated() - before >= NBYTES
    others = [torch.full_like(a, 7) for _ in range(8)]
    a *= 3
    graph.replay()
    assert all_near(s, 3) and all((x == 7).all() for x in others)


@pytest.mark.parametrize("prepared", [False, True])
def test_a_nets_memory_is_pytorchs(prepared):
    a = identities(torch, device="cuda")
    before = torchs_use()
    net = reams.Net(reams.Workspace(a=a), STEPS)
    with torch.cuda.stream(torch.cuda.Stream()):
        if prepared:
            net.prepare()
    net.run()
    assert all_near(net.workspace["s"], 2) and torch.cuda.max_memory_allocated() - before >= 2 * NBYTES
    del net
    gc.collect()
    reams.synchronize("cuda")
    assert torchs_use() == before


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def pool(cupy):
    """One of its own, which is as large as all that was in use at once."""
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        yield pool


def test_scratch_is_cupys(cupy, pool):
    a = identities(cupy)
    assert all_near(reams.svdvals(a), 1) and pool.total_bytes() >= 2 * NBYTES
    pool.free_all_blocks()
    pool.set_limit(pool.total_bytes() + MIB)
    with pytest.raises(MemoryError, match="svdvals: out of memory on cuda:0"):
        reams.svdvals(a)
    gc.collect()
    reams.synchronize("cuda")
    assert pool.used_bytes() == NBYTES


def test_cupys_captured_scratch_lasts_as_long_as_the_results(cupy, pool):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a = identities(cupy)
        reams.svdvals(a)
        stream.begin_capture()
        results = reams.svdvals(a, return_info=True)
        graph = stream.end_capture()
        assert pool.used_bytes() >= 2 * NBYTES
        others = [cupy.full_like(a, 7) for _ in range(8)]
        a *= 3
        graph.launch()
        assert all_near(results[0], 3) and all((x == 7).all() for x in others)
        del graph, results, others
        reams.synchronize("cuda")
        assert pool.used_bytes() == NBYTES


def test_a_nets_memory_is_cupys_and_outlives_its_stream(cupy, pool):
    net = reams.Net(reams.Workspace(a=identities(cupy)), STEPS)
    with cupy.cuda.Stream():
        net.prepare()
    gc.collect()
    net.run()
    assert all_near(net.workspace["s"], 2) and pool.used_bytes() >= 3 * NBYTES
    del net
    gc.collect()
    reams.synchronize("cuda")
    assert pool.used_bytes() == 0


# Each makes `a`, and has its allocator hold all of the card but SPARE bytes.
HOARDERS = {
    "torch": """
import torch
a = torch.eye(256, device="cuda").repeat(2000, 1, 1)
torch.empty(torch.cuda.mem_get_info()[0] - SPARE, dtype=torch.uint8, device="cuda")
""",
    "cupy": """
import cupy
a = cupy.tile(cupy.eye(256, dtype="f4"), (2000, 1, 1))
cupy.empty(cupy.cuda.Device().mem_info[0] - SPARE, "u1")
""",
    "jax": """
import jax.numpy as jnp, torch
a = jnp.tile(jnp.eye(256), (2000, 1, 1)).block_until_ready()
rest = torch.empty(torch.cuda.mem_get_info()[0] - SPARE, dtype=torch.uint8, device="cuda")
""",
}


@pytest.mark.skipif("PYTEST_XDIST_WORKER" in os.environ, reason="fills the card, so it must run alone")
@pytest.mark.parametrize(("package", "spare"), [("torch", 600), ("torch", 8), ("cupy", 600), ("jax", 600)])
def test_a_full_cache_is_no_lack_of_memory(package, spare):
    pytest.importorskip(package)
    code = f"import reams\nSPARE = {spare * MIB}\n{HOARDERS[package]}print(reams.svd(a).S[-1, -1].item())"
    assert float(run_python(code, XLA_PYTHON_CLIENT_PREALLOCATE="true")) == pytest.approx(1)


FOREIGN_INPUTS = """
import warnings, torch, reams
warnings.simplefilter("error")
own = 2 * torch.eye(3, device="cuda")
assert reams.inv(own)[0, 0] == 0.5 and reams.inv(own, out=own.clone())[0, 0] == 0.5
side = torch.cuda.Stream()
for make in [torch.clone, lambda x: torch.from_dlpack(x.clone())]:
    for keywords in [{}, {"out": make(own)}]:
        a = make(own)
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(100_000_000)
            x, _ = reams.inv(a, return_info=True, **keywords)
        del a
        others = [torch.zeros_like(own) for _ in range(8)]
        side.synchronize()
        assert x[0, 0] == 0.5
print("right")
"""


@pytest.mark.parametrize("backend", ["native", "cudaMallocAsync"])
def test_foreign_memory_outlives_its_kernel_under_any_allocator(backend):
    assert run_python(FOREIGN_INPUTS, PYTORCH_CUDA_ALLOC_CONF=f"backend:{backend}") == "right\n"
