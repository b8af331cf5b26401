"""Fused functions and programs on the arrays of PyTorch, CuPy, JAX and Dask."""

import numpy as np
import pytest
from capture import capturing
from test_arrays import get, put  # noqa: F401 (a fixture)

import reams
from fused_programs import assert_trees_close, kalman, kalman_inputs, log_density, loop, stress
from reams._tracing import trees
from support import positive_definite, random

torch = pytest.importorskip("torch")


@pytest.fixture(params=["function", "program"])
def fuse(request):
    """Takes a function, and arguments like those that it will get."""
    if request.param == "function":
        return lambda function, *_: reams.fuse(function)
    return lambda function, *arguments: reams.fuse(function).trace(*arguments)


def deformations(rng, dtype="f4"):
    return np.eye(3, dtype=dtype) + 0.2 * random(rng, (6, 3, 3), dtype)


def test_results_are_of_the_inputs_kind(put, fuse, rng):  # noqa: F811
    weights, shift = random(rng, 3, "f4"), put(random(rng, 3, "f4"))

    def f(x, scale, shift=shift):
        y = stress(x) * weights * scale + shift
        return y, y > 0

    x, scale = deformations(rng), random(rng, (3, 1), "f4")
    given = put(x)
    (y, signs), status = fuse(f, given, scale)(given, scale, return_info=True)
    assert {(type(each), str(each.device)) for each in (y, signs, status)} == {
        (type(given), str(given.device))
    }
    assert "bool" in str(signs.dtype) and not get(status).any()
    assert_trees_close((get(y), get(signs) != 0), f(x, scale, get(shift)), 1e-5)


def test_a_scan_alone(put, rng):  # noqa: F811
    init, xs = random(rng, 4, "f4"), random(rng, (5, 4), "f4")
    got = reams.scan(lambda c, x: (c * x, c), put(init), put(xs))
    assert type(got[0]) is type(put(init))
    assert_trees_close(trees.mapped(get, got), loop(lambda c, x: (c * x, c), init, xs), 1e-6)


def test_lazy_views_and_mixed_kinds(fuse):
    jax = pytest.importorskip("jax")
    x = torch.tensor([1 + 2j, 3j])
    add = fuse(np.add, x, x)
    assert add(x.conj(), x).tolist() == [2, 0]
    with pytest.raises(TypeError, match="must be of one kind"):
        add(x, jax.device_put(x.numpy(), jax.devices("cpu")[0]))


def test_mixed_devices_are_refused(gpu, fuse):
    x = torch.ones(2)
    for pair in (x, x.cuda()), (x.cuda(), x):
        with pytest.raises(ValueError, match="mixed devices"):
            fuse(np.add, x, x)(*pair)


def test_a_tensor_that_changes_after_it_was_read_is_refused():
    shift = torch.ones(2)

    def f(x):
        y = x + shift
        shift.add_(1)
        return y

    with pytest.raises(ValueError, match="changed in place after"):
        reams.fuse(f)(torch.ones(2))


# ---- Autograd ----


def leaf(array, device):
    return torch.tensor(array, device=device.device, requires_grad=True)


def test_a_filter_is_one_operator(device, fuse, rng):
    inputs = kalman_inputs(rng, "float64")
    tensors = trees.mapped(lambda x: leaf(x, device), inputs)
    _, means, total = fuse(kalman, *tensors)(*tensors)
    assert means.grad_fn is total.grad_fn
    assert [type(node).__name__ for node, _ in total.grad_fn.next_functions if node] == ["AccumulateGrad"] * 7
    total.sum().backward()
    wanted = reams.grad(lambda *inputs: kalman(*inputs, scan=loop)[2].sum(), (0, 1, 2, 3))(*inputs)
    assert_trees_close(trees.mapped(lambda x: get(x.grad), tensors), wanted, 1e-11)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_both_modes_to_the_second_order(fuse, rng, dtype):
    def f(a, count, xs):
        last, ys = reams.scan(lambda c, x: (np.sin(np.linalg.solve(a, c)) + count * x, c), xs[0], xs)
        return last, count + 1, ys

    a = torch.tensor(positive_definite(rng, (2, 2, 2), dtype), requires_grad=True)
    inputs = a, torch.tensor([2]), torch.tensor(random(rng, (2, 2, 2, 1), dtype) / 4, requires_grad=True)
    fused = fuse(f, *inputs)
    assert torch.autograd.gradcheck(fused, inputs, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(fused, inputs, fast_mode=True)


def test_captured_parameters_are_trained(fuse):
    weight, x = torch.nn.Parameter(torch.zeros(2)), torch.ones(5, 2)
    target = np.float32([1, -2])
    with torch.inference_mode():
        reams.fuse(np.add)(x, target)  # which must leave nothing behind that autograd cannot save
    loss, optimiser = fuse(lambda x: ((weight * x - target) ** 2).mean(), x), torch.optim.SGD([weight], 0.5)
    for _ in range(30):
        optimiser.zero_grad()
        loss(x).backward()
        optimiser.step()
    assert_trees_close(weight.detach().numpy(), target, 1e-6)
    with torch.no_grad():
        assert not loss(x).requires_grad


def test_a_failed_member_that_is_masked_has_no_gradient(fuse):
    a, shared = (
        torch.stack([torch.eye(2), torch.zeros(2, 2)]).requires_grad_(),
        torch.ones(2, 1).requires_grad_(),
    )
    x, status = fuse(np.linalg.solve, a, shared)(a, shared, return_info=True)
    x[status == 0].sum().backward()
    assert shared.grad.tolist() == [[1], [1]] and a.grad.tolist() == [[[-1, -1]] * 2, [[0, 0]] * 2]


@pytest.mark.parametrize("transform", [torch.func.grad, torch.vmap])
def test_torch_func_is_refused(transform):
    with pytest.raises(TypeError, match=r"use reams\.torch"):
        transform(reams.fuse(np.sum))(torch.ones(2, 2))


def test_autograd_notices_an_input_that_was_overwritten(fuse):
    x = torch.ones(2, requires_grad=True) * 2
    y = fuse(np.square, x)(x)
    x += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


# ---- CUDA graphs ----


def test_forward_and_backward_in_a_cuda_graph(gpu, fuse, rng):
    weights = random(rng, 3, "f4")
    fresh, fixed = leaf(deformations(rng), gpu), leaf(np.zeros((6, 3, 3), "f4"), gpu)
    fused, graph = fuse(lambda f: stress(f) * weights, fresh), torch.cuda.CUDAGraph()

    def both(f):
        y, _ = fused(f, return_info=True)
        return y.detach(), *torch.autograd.grad(y.sum(), f)

    wanted = both(fresh)
    with capturing(graph):
        with pytest.raises(ValueError, match="cannot be captured"):
            fused(fixed)
        with pytest.raises(ValueError, match="call the function once beforehand"):
            reams.fuse(np.add)(fixed, weights + 1)
        got = both(fixed)
    for k in range(300):  # more than are kept
        reams.fuse(np.add)(fresh.detach(), weights + k)
    fixed.detach().copy_(fresh.detach())
    graph.replay()
    assert all(map(torch.equal, got, wanted))


def test_a_scan_in_a_graph_of_cupy(gpu, fuse, rng):
    cupy = pytest.importorskip("cupy")
    inputs = kalman_inputs(rng, "float32")
    given, stream = trees.mapped(cupy.asarray, inputs), cupy.cuda.Stream()
    fused = fuse(kalman, *given)
    fused(*given, return_info=True)  # which sends its NumPy arrays
    cupy.cuda.Device().synchronize()
    with stream:
        stream.begin_capture()
        got, _ = fused(*given, return_info=True)
        stream.end_capture().launch(stream)
    stream.synchronize()
    assert_trees_close(trees.mapped(get, got), kalman(*inputs, scan=loop), 1e-4)


# ---- Dask ----


@pytest.fixture
def da():
    return pytest.importorskip("dask.array")


def computed(tree, scheduler="synchronous"):
    return pytest.importorskip("dask").compute(tree, scheduler=scheduler)[0]


def test_dask_goes_block_by_block(da, fuse, rng):
    covariances, x = positive_definite(rng, (7, 3, 3), "f8"), random(rng, (7, 3), "f8")
    weights = random(rng, 7, "f8")

    def f(covariances, x, shared):
        return weights * log_density(covariances + shared, x) / len(x), shared * 2, np.zeros_like(x) + x > 0

    lazy = da.from_array(covariances, ((3, 0, 1, 3), 3, 3)), da.from_array(x, ((3, 0, 1, 3), 3)), np.eye(3)
    results, status = fuse(f, *lazy)(*lazy, return_info=True)
    assert results[0].chunks == status.chunks == lazy[1].chunks[:1]
    assert_trees_close(computed((results, status)), (f(covariances, x, np.eye(3)), np.zeros(7, "i4")))


def test_dask_in_chunks_along_two_axes(da, rng):
    a, b = random(rng, (6, 1, 3), "f8"), random(rng, (4, 3), "f8")

    def f(a, b):
        return np.linalg.norm(a - b, axis=-1).T, b.mean(-1)

    assert_trees_close(
        computed(reams.fuse(f)(da.from_array(a, (2, 1, 3)), da.from_array(b, (3, 3)))), f(a, b)
    )


def test_a_scan_and_its_gradient_go_to_other_processes(da, rng):
    model, x, p, measurements = kalman_inputs(rng, "float64")

    @reams.fuse
    def f(x, measurements):
        by_x = reams.grad(lambda x: kalman(model, x, p, measurements)[2].sum())(x)
        return kalman(model, x, p, measurements)[1], by_x

    lazy = f(da.from_array(x, (2, -1, -1)), da.from_array(measurements, (-1, 3, -1, -1)))
    assert lazy[0].numblocks[1] > 1
    assert_trees_close(computed(lazy, "processes"), f(x, measurements))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x.sum(), "sums over"),
        (lambda x: x - x.mean(0), "(sums over|mixes)"),
        (lambda x: x.T @ x, "(sums over|mixes)"),
        (lambda x: x @ x.T, "pairs"),
        (lambda x: x / x.max(), "mixes"),
        (lambda x: x[::-1], "mixes"),
        (lambda x: x[1:], "mixes"),
        (lambda x: x.reshape(3, 6), "mixes"),
        (np.tril, "mixes"),
        (np.linalg.pinv, "mixes"),
        (lambda x: np.concatenate([x, x]), "mixes"),
        (lambda x: reams.scan(lambda c, row: (c + row, c), np.zeros(3), x), "steps along"),
    ],
)
def test_dask_refuses_what_needs_a_chunked_axis_whole(da, rng, function, words):
    x = random(rng, (6, 3), "f8")
    with pytest.raises(ValueError, match=rf"axis 0 of shape \(6, 3\) is in chunks, but \w+ {words}.*rechunk"):
        reams.fuse(function)(da.from_array(x, (2, 3)))
    assert_trees_close(computed(reams.fuse(function)(da.from_array(x, -1))), function(x))
