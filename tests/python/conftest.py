import numpy as np
import pytest

from support import DEVICES, PRODUCT_PROVIDERS, PROVIDERS, Target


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
