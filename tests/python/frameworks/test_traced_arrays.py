"""reams.grad and its kin on the arrays of PyTorch, CuPy, JAX and Dask."""

import numpy as np
import pytest
from capture import capturing
from test_arrays import get, put  # noqa: F401 (a fixture)

import reams
from support import assert_within, positive_definite, random

torch = pytest.importorskip("torch")


def log_density(covariance, x, mean):
    factor = np.linalg.cholesky(covariance + np.eye(3, dtype="f4"))
    z = reams.solve_triangular(factor, (mean - x)[..., None], lower=True)
    return -0.5 * (z * z).sum() - np.log(reams.linalg.diagonal(factor)).sum(), z > 0


def test_results_are_of_the_inputs_kind(put, rng):  # noqa: F811
    inputs = [positive_definite(rng, (5, 3, 3), "f4"), random(rng, (5, 3), "f4"), random(rng, 3, "f4")]
    function, theirs = reams.value_and_grad(log_density, (0, 1), has_aux=True), [put(a) for a in inputs]
    (value, signs), gradients = function(*theirs)
    (wanted_value, wanted_signs), wanted_gradients = function(*inputs)
    assert "bool" in str(signs.dtype) and np.array_equal(get(signs), wanted_signs)
    for got, wanted in zip([value, *gradients], [wanted_value, *wanted_gradients], strict=True):
        assert (type(got), str(got.device), got.dtype) == (
            type(theirs[0]),
            str(theirs[0].device),
            theirs[0].dtype,
        )
        assert_within(np.abs(get(got) - wanted), 1e-5 * np.abs(wanted).max())


def test_jax_without_wide_types_takes_numpy_doubles():
    jax = pytest.importorskip("jax")
    with jax.enable_x64(False):
        value, gradient = reams.value_and_grad(lambda x: (x * np.arange(2.0)).sum())(jax.numpy.ones(2))
        assert (value.dtype, gradient.dtype, gradient.tolist()) == ("float32", "float32", [0, 1])


def test_what_is_refused():
    dask, jax = pytest.importorskip("dask.array"), pytest.importorskip("jax")
    x = torch.ones(2)
    with pytest.raises(ValueError, match="requires a gradient"):
        reams.grad(np.sum)(x.clone().requires_grad_())
    with pytest.raises(TypeError, match="must be of one kind"):
        reams.grad(np.dot)(x, jax.device_put(np.ones(2, "f4"), jax.devices("cpu")[0]))
    with pytest.raises(ValueError, match="is in chunks, but sum sums over that axis"):
        reams.value_and_grad(np.sum)(dask.ones(4, chunks=2))


def test_a_gradient_in_a_cuda_graph(gpu, rng):
    gradient = reams.grad(lambda a: 2 * np.log(reams.eigvalsh(a, return_info=True)[0]).sum())
    fresh = torch.tensor(positive_definite(rng, (50, 3, 3), "f4"), device="cuda")
    fixed, graph = torch.zeros_like(fresh), torch.cuda.CUDAGraph()
    with capturing(graph):
        with pytest.raises(ValueError, match="without `info` waits for the GPU"):
            reams.grad(lambda a: reams.eigvalsh(a).sum())(fixed)
        result = gradient(fixed)
    fixed.copy_(fresh)
    graph.replay()
    assert torch.equal(result, gradient(fresh))
