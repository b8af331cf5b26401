"""Sparse matrices from PyTorch and CuPy."""

import numpy as np
import pytest
import scipy.sparse

import reams
from sparse_support import assert_near, dense_solution, on, rows_of_every_kind, scattered


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", ["to_sparse_csr", "to_sparse_csc", "to_sparse_coo"])
def test_pytorch(device, rng, layout):
    torch = pytest.importorskip("torch")
    if device.device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs PyTorch on a real GPU")
    a, b, damp = scattered(rng, 30, 9), rng.standard_normal(30), rng.random(9)
    tensors = [torch.tensor(array, device=device.device) for array in (a, b, damp)]
    x = reams.sparse.cgnr(getattr(tensors[0], layout)(), *tensors[1:]).x
    assert x.device == tensors[0].device
    assert_near(x.cpu().numpy(), dense_solution(a, b, damp), 1e-10)


@pytest.mark.parametrize("kind", ["csr", "csc", "coo"])
def test_cupy_on_its_own_stream(gpu, rng, kind):
    cupy, sparse = pytest.importorskip("cupy"), pytest.importorskip("cupyx.scipy.sparse")
    a, b = scattered(rng, 30, 9), rng.standard_normal(30)
    with cupy.cuda.Stream(non_blocking=True):
        given = sparse.csr_matrix(cupy.asarray(a)).asformat(kind)
        x = reams.sparse.lsmr(given, cupy.asarray(b), damp=0.5).x
        assert_near(x.get(), dense_solution(a, b, 0.5), 1e-10)


@pytest.mark.parametrize("provider", [None, "cusparse"])
def test_products_in_cupys_graph(gpu, rng, provider):
    cupy = pytest.importorskip("cupy")
    given = rows_of_every_kind(rng, "float64", "int32")
    a, x = on(gpu, given), cupy.zeros(given.shape[1])
    reams.set_provider(provider, "cuda")
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        y = a @ x
        graph = stream.end_capture()
        x += 1
        graph.launch()
        assert_near(y.get(), given.sum(axis=1), 1e-13)


@pytest.mark.filterwarnings("ignore:Sparse")
def test_new_values_come_in_pytorchs_order():
    torch = pytest.importorskip("torch")
    dense = torch.arange(1.0, 17).reshape(4, 4)
    for given in [dense.to_sparse_csc(), dense.to_sparse_bsr((2, 2)), dense.to_sparse_bsc((2, 2))]:
        a = reams.sparse.Matrix(given, dtype=torch.float64)
        a.set_values(2 * given.values().ravel())
        assert a.csr_arrays()[2].tolist() == (2 * dense).ravel().tolist()


def test_jax_without_doubles_is_told_why():
    jax = pytest.importorskip("jax")
    matrix = reams.sparse.Matrix(scipy.sparse.eye_array(3, format="csr"), "cpu")
    with jax.enable_x64(False), pytest.raises(ValueError, match="jax_enable_x64"):
        matrix @ jax.device_put(np.ones(3), jax.devices("cpu")[0])
