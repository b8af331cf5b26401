"""Problems on the arrays of PyTorch, CuPy and JAX."""

import numpy as np
import pytest

from problem_support import Problem


def converter(kind):
    """From NumPy's arrays to that kind, and back."""
    name, _, device = kind.partition(" ")
    module = pytest.importorskip(name)
    if name != "torch":
        return module.asarray, getattr(module, "asnumpy", np.asarray)
    if device == "cuda" and not module.cuda.is_available():
        pytest.skip("needs a GPU")
    return lambda x: module.as_tensor(x, device=device), lambda x: x.cpu().numpy()


@pytest.mark.parametrize("kind", ["torch cpu", "torch cuda", "cupy", "jax.numpy"])
def test_arrays_come_back_in_their_kind(kind):
    put, fetch = converter(kind)
    start, scale = put(np.ones((3, 2), np.float32)), put(np.array([1, 2], np.float32))
    problem = Problem()
    x = problem.variables(
        start, constant=put(np.array([0])), bounds=(None, put(np.array([9, 2.5], np.float32)))
    )
    problem.add(lambda x, y: scale * x - y, x[put(np.array([2, 1]))], put(np.array([[5.0, 6], [3, 4]])))
    assert problem.solve().converged and type(x.value) is type(start) and (fetch(start) == 1).all()
    assert np.allclose(fetch(x.value), [[1, 1], [3, 2], [5, 2.5]], atol=1e-3)
    assert np.allclose(fetch(problem.covariance(x[1])), np.diag([1, 0.25]))
    x.value = start
    assert (fetch(x.value) == 1).all()
