"""The arrays of PyTorch, CuPy and JAX, in and out of every function."""

import functools
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from capture import capturing

import reams
from every_operation import EVERY_OPERATION, as_list, results_of
from support import assert_same_bits, hermitian, random

torch = pytest.importorskip("torch")
each_operation = pytest.mark.parametrize("operation", EVERY_OPERATION.values(), ids=EVERY_OPERATION)


@pytest.fixture(params=["torch", "cupy", "jax"])
def put(request, device, monkeypatch):
    """Makes a framework's array on the device."""
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    module = pytest.importorskip(request.param)
    if request.param == "torch":
        return functools.partial(module.tensor, device=device.device)
    if request.param == "jax":
        module.config.update("jax_enable_x64", True)
        return functools.partial(module.device_put, device=module.devices(device.device)[0])
    if device.device == "cpu":
        pytest.skip("CuPy has no CPU arrays")
    return module.asarray


def get(array):
    return reams.Tensor(array, "cpu").numpy()


def on_gpu(arrays):
    return [torch.tensor(a, device="cuda") for a in arrays]


def expected_of(device, operation, inputs):
    return [np.asarray(x) for x in results_of(operation, map(device.put, inputs))]


def assert_all_same(results, expected):
    for got, wanted in zip(results, expected, strict=True):
        assert_same_bits(get(got), wanted)


def test_results_are_of_the_inputs_kind(put, device, rng):
    for operation in EVERY_OPERATION.values():
        for batch in [(5,), (), (0,)]:
            inputs = operation.inputs(rng, batch, 3, "float32")
            theirs = [put(a) for a in inputs]
            results = results_of(operation, theirs)
            assert {(type(x), str(x.device)) for x in results} == {(type(theirs[0]), str(theirs[0].device))}
            assert_all_same(results, expected_of(device, operation, inputs))


def test_other_types_and_lists_are_converted(put):
    x = reams.solve(put(np.array([[2, 0], [0, 4]])), [1, 1])
    assert_same_bits(get(x), np.array([0.5, 0.25]))
    for dtype in ["bool", "uint8"]:
        assert_same_bits(get(put(np.eye(2, dtype=dtype))), np.eye(2, dtype="i4"))
    with pytest.raises(TypeError, match="inv: Reams has no type float16"):
        reams.inv(put(np.eye(2, dtype="f2")))
    with pytest.raises(
        (TypeError, ValueError), match=r"solve: (mixed devices|the arrays must be of one kind)"
    ):
        reams.solve(x, np.ones(2))


@pytest.mark.parametrize("put", ["torch", "cupy"], indirect=True)
def test_memory_is_shared_both_ways(put, device):
    theirs = put(np.zeros(16, "i8"))
    ours = reams.Tensor.from_dlpack(theirs)
    reams.add(ours, 777, out=ours)
    reams.synchronize(device.device)
    assert theirs.tolist() == [777] * 16


def test_map_stacks_in_the_framework(put, device, rng):
    matrices = [hermitian(rng, (n, n), "float32") for n in [3, 4, 3]]
    for got, a in zip(reams.map(reams.eigvalsh, map(put, matrices)), matrices, strict=True):
        assert type(got) is type(put(a)) and np.allclose(get(got), np.linalg.eigvalsh(a), atol=1e-5)


def test_jax_has_no_out():
    jax = pytest.importorskip("jax")
    a = jax.numpy.eye(2)
    with pytest.raises(TypeError, match="can be written"):
        reams.inv(a, out=a)


def test_jaxs_arrays_are_never_written(device):
    jax = pytest.importorskip("jax")
    x = jax.device_put(np.float32([1, 2]), jax.devices(device.device)[0])
    shared, workspace = reams.Tensor.from_dlpack(x), reams.Workspace(x=x)
    for view in [shared, shared.as_strided([2], [1]), reams.Tensor.from_dlpack(shared), workspace["x"]]:
        with pytest.raises(ValueError, match="read-only"):
            reams.add(view, view, out=view)
        assert device.device == "cuda" or not view.numpy().flags.writeable
    net = reams.Net(workspace, [("add", ["x", "x"], "x")])
    for use in [net.run, net.prepare]:
        with pytest.raises(ValueError, match="read-only"):
            use()
    assert x.tolist() == jax.numpy.from_dlpack(shared).tolist() == [1, 2]


def test_numbers_and_booleans_follow_numpy(put):
    one, narrow = put(np.float64([1])), put(np.float32([[1]]))
    assert_same_bits(get(reams.einsum("i,ii,->i", one, narrow, 0.1)), np.float64([0.1]))
    assert_same_bits(get(reams.addmm(one, narrow, 0.1, alpha=0)), np.float64([0.1]))
    full = put(np.ones((2, 2), bool))
    for product in [reams.linalg.matrix_power(full, 33), reams.linalg.multi_dot([full] * 34)]:
        assert (type(product), product.dtype) == (type(full), full.dtype) and product.all()


def test_a_long_product_of_booleans_in_jaxs_narrow_types():
    jax = pytest.importorskip("jax")
    blocks = np.kron(np.eye(2), np.ones((32, 32))) > 0
    with jax.enable_x64(False):
        assert np.array_equal(reams.linalg.multi_dot([jax.numpy.asarray(blocks)] * 32), blocks)


@pytest.mark.filterwarnings("ignore:.*MaskedTensors is in prototype")
def test_pytorchs_masks_are_refused():
    masked = torch.masked.masked_tensor(torch.eye(2), torch.eye(2) > 0)
    for use in [reams.sum, reams.Tensor, lambda a: reams.sum([a])]:
        with pytest.raises(TypeError, match="lose its mask"):
            use(masked)


def test_conjugated_and_negated_views(device, rng):
    a = random(rng, (5, 3, 3), "complex64")
    lazy = torch.tensor(a, device=device.device).conj()
    assert lazy.is_conj() and lazy.imag.is_neg()
    assert_same_bits(get(reams.inv(lazy)), device.run(reams.inv, a.conj()))
    assert_same_bits(get(reams.inv(lazy.imag)), device.run(reams.inv, -a.imag))
    assert_all_same([lazy, lazy.imag], [a.conj(), -a.imag])
    with pytest.raises(ValueError, match="conjugated or negated"):
        reams.inv(lazy, out=lazy)
    with pytest.raises(BufferError, match="negated view"):
        reams.Tensor.from_dlpack(lazy.imag)


def test_tensors_without_memory_are_refused():
    for call in [lambda a: reams.inv(a.to_sparse()), torch.vmap(reams.inv)]:
        with pytest.raises(TypeError, match="must be dense"):
            call(torch.ones(2, 2, 2))


@each_operation
def test_a_gradient_is_never_dropped(operation, rng):
    inputs = [torch.tensor(a) for a in operation.inputs(rng, (2,), 3, "float32")]
    expected = results_of(operation, inputs)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ValueError, match="requires a gradient"):
        operation.function(*inputs[:-1], torch.autograd.forward_ad.make_dual(inputs[-1], inputs[-1]))
    inputs[-1] = torch.nn.Parameter(inputs[-1])
    with pytest.raises(ValueError, match="requires a gradient"):
        operation.function(*inputs)
    with torch.no_grad():
        assert_all_same(results_of(operation, inputs), map(get, expected))


def test_autograd_notices_that_out_was_overwritten():
    weight, saved = torch.ones(2, 2, requires_grad=True), torch.eye(2)
    loss = (weight * saved).sum()
    assert reams.inv(2 * saved, out=saved) is saved and saved[0, 0] == 0.5
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_call_keeps_nothing(device):
    a = torch.eye(3, device=device.device)
    alive = [weakref.ref(x.untyped_storage()) for x in [a, *reams.eigh(a), reams.inv(a, out=a.clone())]]
    del a
    gc.collect()
    assert not any(storage() for storage in alive)


def test_results_come_from_torchs_allocator(gpu):
    a = torch.eye(4, device="cuda").expand(2**10, 4, 4)
    gc.collect()
    before = torch.cuda.memory_allocated()
    x = reams.inv(a)
    assert torch.cuda.memory_allocated() - before == x.nbytes
    assert x.resize_(2 * x.numel()).is_cuda  # memory that it merely views cannot grow


@each_operation
@pytest.mark.parametrize("given_outputs", [False, True])
def test_inputs_are_read_in_stream_order_and_outlive_the_kernel(gpu, operation, given_outputs, rng):
    inputs = operation.inputs(rng, (300,), 3, "float32")
    expected, sources = expected_of(gpu, operation, inputs), on_gpu(inputs)
    late, side = [torch.zeros_like(x) for x in sources], torch.cuda.Stream()
    out = as_list(operation.function(*sources))
    out = {"out": tuple(x.zero_() for x in out) if len(out) > 1 else out[0].zero_()} if given_outputs else {}
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(50_000_000)
        late = [x.copy_(source) for x, source in zip(late, sources, strict=True)]
        results = results_of(operation, late, **out)
    addresses = {x.data_ptr() for x in late}
    del late
    others = [torch.empty_like(x) for x in sources for _ in range(4)]
    assert side.query() or not addresses & {x.data_ptr() for x in others}
    side.synchronize()
    assert_all_same(results, expected)


def test_cupys_current_stream(gpu, rng):
    cupy = pytest.importorskip("cupy")
    a = hermitian(rng, (300, 3, 3), "float32")
    expected, source, late = gpu.run(reams.eigvalsh, a), cupy.asarray(a), cupy.zeros(a.shape, a.dtype)
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as side:
        with torch.cuda.stream(torch.cuda.ExternalStream(side.ptr)):
            torch.cuda._sleep(200_000_000)
        late[...] = source
        w, _ = reams.eigvalsh(late, return_info=True)
        address = late.data.ptr
    del late
    assert cupy.empty_like(source).data.ptr != address and not side.done
    side.synchronize()
    assert_same_bits(w.get(), expected)


@each_operation
@pytest.mark.parametrize(("n", "dtype"), [(3, "float32"), (16, "float32"), (100, "complex128")])
def test_capture_and_replay(gpu, operation, n, dtype, rng):
    if operation.function in (reams.eig, reams.eigvals, reams.expm):  # as docs/operations.md says
        n = min(n, 32)
    fixed, graph = on_gpu(operation.inputs(rng, (50,), n, dtype)), torch.cuda.CUDAGraph()
    with capturing(graph):
        results = results_of(operation, fixed)
    for _ in range(2):
        inputs = operation.inputs(rng, (50,), n, dtype)
        for x, fresh in zip(fixed, on_gpu(inputs), strict=True):
            x.copy_(fresh)
        graph.replay()
        assert_all_same(results, expected_of(gpu, operation, inputs))


@pytest.mark.parametrize("shape", [(1, 900, 140, 1), (2, 260, 300, 2), (3, 40, 6, 50)], ids=str)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_a_captured_fit_follows_the_rank_of_each_replay(gpu, shape, dtype):
    count, m, n, sides = shape
    a, b = (torch.randn(count, m, columns, dtype=dtype, device="cuda") for columns in (n, sides))
    graph = torch.cuda.CUDAGraph()
    with capturing(graph):
        fit, info = reams.solve_lstsq(a, b, return_info=True)
    for rank in min(m, n), min(m, n) - 1:
        graph.replay()
        right = torch.linalg.pinv(a.double(), rtol=1e-6) @ b.double()
        assert not info.any() and (fit.rank == rank).all()
        assert (fit.x - right).norm() <= 1000 * torch.finfo(dtype).eps * right.norm()
        a[:, 0], a[:, :, 0] = 0, 0


def test_a_call_that_cannot_be_captured_leaves_the_graph_whole(gpu):
    graph, small, large = torch.cuda.CUDAGraph(), *on_gpu([np.eye(3), np.eye(600)])
    with capturing(graph):
        with pytest.raises(ValueError, match="cannot be captured"):
            reams.eigvalsh(small)
        with pytest.raises(ValueError, match="cannot be captured"):
            reams.eigvals(large, return_info=True)
        w, _ = reams.eigvalsh(small, return_info=True)
    small *= 2
    graph.replay()
    assert w.tolist() == [2, 2, 2]


def test_reductions_by_many_blocks_on_streams_threads_and_graphs(gpu):
    """Their blocks meet at counters, which no two kernels may use at once."""

    def reductions(a):
        norm, flat = reams.linalg.matrix_norm, a.flatten()
        return torch.stack([norm(a), norm(a, ord=1), reams.linalg.vecdot(flat, flat), reams.sum(a, 0)[-1]])

    arrays = [torch.randn(3000, 700, device="cuda") for _ in range(4)]
    expected = [reductions(a) for a in arrays]
    graph, streams = torch.cuda.CUDAGraph(), [torch.cuda.Stream() for _ in range(2)]
    with capturing(graph):
        replayed = reductions(arrays[0])
    torch.cuda.synchronize()

    def repeat(k):
        results = []
        with torch.cuda.stream(streams[k // 2]):
            torch.cuda._sleep(50_000_000)  # so that the queues fill, and then run side by side
            for _ in range(40):
                if k == 0:
                    graph.replay()
                results.append(replayed.clone() if k == 0 else reductions(arrays[k]))
            return bool((torch.stack(results) == expected[k]).all())

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(repeat, range(4)))
