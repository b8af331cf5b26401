import importlib.util
import os
from pathlib import Path

# Tests run side by side, where threads that spin while they wait take most of the time. Reams sets the count
# of its own BLAS for each call. These are read when the libraries load.
os.environ.update(OPENBLAS_NUM_THREADS="1", OPENBLAS_THREAD_TIMEOUT="4", OMP_WAIT_POLICY="passive")

import numpy as np
import pytest

from support import DEVICES, PRODUCT_PROVIDERS, PROVIDERS, Target

# PyTorch carries as much of MAGMA as Reams uses.
if (torch := importlib.util.find_spec("torch")) and "emulator" not in os.environ.get("LD_LIBRARY_PATH", ""):
    for library in Path(torch.origin).parent.glob("lib/libtorch_cuda_linalg.so"):
        os.environ.setdefault("REAMS_MAGMA", str(library))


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
