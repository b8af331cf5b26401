"""reams.linalg on the frameworks' arrays, which come back as they went in."""

import numpy as np
import pytest

from test_linalg import CALLS, check_against_numpy

pytest.importorskip("numpy", "2.0", "numpy.linalg is the reference, with the functions that it has from 2.0")

# JAX and Dask take long over each call, and these use every kind of view.
FEW = [
    next(call for call in CALLS if call[0] == name)
    for name in ["matrix_transpose", "trace", "cross", "matrix_power", "tensorinv"]
]


@pytest.mark.parametrize("place", ["cpu", "cuda"])
def test_pytorch(rng, place):
    torch = pytest.importorskip("torch")
    if place == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    check_against_numpy(rng, "complex128", lambda x: torch.from_numpy(x).to(place), lambda x: x.cpu().numpy())


def test_cupy(rng):
    cupy = pytest.importorskip("cupy")
    check_against_numpy(rng, "float32", cupy.asarray, lambda x: x.get())


def test_jax(rng):
    jax = pytest.importorskip("jax")
    with jax.enable_x64():
        check_against_numpy(
            rng, "float64", jax.numpy.asarray, lambda x: np.asarray(x.block_until_ready()), FEW
        )


def test_dask(rng):
    da = pytest.importorskip("dask.array")
    check_against_numpy(
        rng,
        "float64",
        lambda x: da.from_array(x, -1),
        lambda x: np.asarray(x.compute(scheduler="synchronous")),
        FEW,
    )
