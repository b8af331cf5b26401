import collections
import importlib.util
import itertools
import os
from pathlib import Path

# Tests run side by side, where threads that spin while they wait take most of the time. Reams sets the count
# of its own BLAS for each call. These are read when the libraries load.
os.environ.update(OPENBLAS_NUM_THREADS="1", OPENBLAS_THREAD_TIMEOUT="4", OMP_WAIT_POLICY="passive")

import numpy as np
import pytest

from support import DEVICES, PRODUCT_PROVIDERS, PROVIDERS, Target, is_emulated

# PyTorch carries as much of MAGMA as Reams uses.
if (torch := importlib.util.find_spec("torch")) and "emulator" not in os.environ.get("LD_LIBRARY_PATH", ""):
    for library in Path(torch.origin).parent.glob("lib/libtorch_cuda_linalg.so"):
        os.environ.setdefault("REAMS_MAGMA", str(library))


def parameters_of(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


def needs_gpu(item):
    targets = [x for x in parameters_of(item).values() if isinstance(x, Target)]
    return any(x.device == "cuda" for x in targets) or "gpu" in item.fixturenames


def pytest_collection_modifyitems(items):
    """The emulator is slow. Of a test in all four types, it runs the two that differ in both ways. With
    EMULATE_EVERY=n it runs every test, but only each nth of its cases."""
    names = {item.nodeid for item in items}
    every, cases_seen = int(os.environ.get("EMULATE_EVERY", "1")), collections.defaultdict(itertools.count)

    def has_twins(item):
        dtype = parameters_of(item).get("dtype")
        if not isinstance(dtype, str) or dtype not in ("float64", "complex64"):
            return False
        return names.issuperset(item.nodeid.replace(dtype, other) for other in ("float32", "complex128"))

    def is_spare(item):
        if not needs_gpu(item) or not is_emulated():
            return False
        return has_twins(item) or next(cases_seen[item.nodeid.partition("[")[0]]) % every > 0

    items[:] = [item for item in items if not is_spare(item)]


def activate(target):
    target.activate()
    yield target
    target.deactivate()


@pytest.fixture(params=DEVICES, ids=str)
def device(request):
    """Each device, choosing its own providers."""
    yield from activate(request.param)


@pytest.fixture(params=DEVICES + PROVIDERS, ids=str)
def target(request):
    """Each device, and each provider that it would not always choose."""
    yield from activate(request.param)


@pytest.fixture(params=[Target("cpu", "avx512"), Target("cpu", "avx2")], ids=str)
def lanes(request):
    """The CPU's providers that have quick kernels."""
    yield from activate(request.param)


@pytest.fixture(params=DEVICES + PRODUCT_PROVIDERS, ids=str)
def multiplier(request):
    """The same for products."""
    yield from activate(request.param)


@pytest.fixture
def gpu():
    yield from activate(Target("cuda"))


@pytest.fixture
def rng():
    return np.random.default_rng(2718)
