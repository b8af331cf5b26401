"""The Python surface: arguments, errors and arrays of other libraries."""

import gc
import weakref

import numpy as np
import pytest

import reams
from support import assert_same_bits, hermitian, is_emulated, run_python


def test_types_follow_numpy():
    for a in [
        [[2, 1], [1, 2]],
        np.eye(2, dtype="i1"),
        np.eye(2, dtype=bool),
        np.eye(2, dtype=">f4"),
        np.eye(2, dtype="c8"),
    ]:
        ours, theirs = reams.eigh(a), np.linalg.eigh(a)
        assert ours._fields == theirs._fields
        assert [(type(x), x.dtype) for x in ours] == [(type(x), x.dtype) for x in theirs]
        assert np.allclose(ours.eigenvalues, theirs.eigenvalues)
    with pytest.raises(TypeError, match="no type float16"):
        reams.eigh(np.eye(2, dtype="f2"))


def test_unaligned_and_oddly_strided_arrays():
    records = np.zeros((2, 2), [("tag", "u1"), ("value", "f8"), ("pair", "c16")])
    records["value"] = records["pair"] = [[2, 1], [1, 2]]
    assert np.allclose(reams.eigvalsh(records["value"]), [1, 3]) and np.allclose(
        reams.eigvalsh(records["pair"]), [1, 3]
    )


def test_errors():
    with pytest.raises(np.linalg.LinAlgError, match=r"eigh: a must be square .* \(2, 3\)") as caught:
        reams.eigh(np.ones((2, 3)))
    assert isinstance(caught.value, reams.LinAlgError)
    with pytest.raises(ValueError, match="UPLO"):
        reams.eigh(np.eye(2), "X")
    with pytest.raises(ValueError, match="at least 1"):
        reams.set_num_threads(0)
    with pytest.raises(RuntimeError, match='no provider "abacus"'):
        reams.set_provider("abacus")


def test_out_is_returned_or_refused_unchanged():
    w, v = np.zeros(2), np.zeros((2, 2))
    for out, cause in [
        ((w, np.zeros((3, 3))), r"shape \(2, 2\), got \(3, 3\)"),
        ((w, v.astype("f4")), "must be float64, got float32"),
        ((w, np.broadcast_to(v, (2, 2))), "read-only"),
        ((w, np.lib.stride_tricks.as_strided(v, (2, 2), (8, 8))), "overlaps itself"),
        ((v[0], v), "overlap"),
        ((w,), "must hold 2 arrays"),
    ]:
        with pytest.raises(ValueError, match=cause):
            reams.eigh(np.eye(2), out=out)
        assert not w.any() and not v.any()
    result = reams.eigh(np.eye(2), out=(w, v))
    assert result.eigenvalues is w and result.eigenvectors is v and w.tolist() == [1, 1]


def test_outputs_may_interleave():
    both = np.zeros((5, 3, 2))
    reams.eigh(np.tile(np.diag([4.0, 7]), (5, 1, 1)), out=(both[:, 0], both[:, 1:]))
    assert np.all(both == [[4, 7], [1, 0], [0, 1]])


def test_mixed_devices_are_an_error(gpu):
    with pytest.raises(ValueError, match=r"mixed devices: .*cuda:0 .*cpu"):
        reams.eigvalsh(gpu.put(np.eye(2)), out=np.zeros(2))


def test_tensors_go_there_and_back(device):
    a = np.arange(6, dtype="f4").reshape(2, 3).T
    t = reams.Tensor(a, device.device)
    assert (t.shape, t.strides, t.dtype) == ((3, 2), (2, 1), a.dtype) and t.device.startswith(device.device)
    assert_same_bits(t.numpy(), a.copy())
    assert repr(t).startswith("Tensor([[0, 3],\n        [1, 4],")
    assert np.array_equal(np.from_dlpack(t, device="cpu"), a)
    assert reams.Tensor.from_dlpack(t).as_strided([2], [3]).numpy().tolist() == [0, 4]


def test_dlpack_shares_memory_and_frees_it_once():
    a = np.eye(3)
    alive = weakref.ref(a)
    back = np.from_dlpack(reams.Tensor.from_dlpack(a))
    reams.Tensor.from_dlpack(a).__dlpack__()  # a capsule that nobody consumes
    assert np.shares_memory(back, a)
    del a
    assert alive() is not None
    del back
    gc.collect()
    assert alive() is None


def test_read_only_dlpack_is_an_input_but_no_output():
    t = reams.Tensor.from_dlpack(np.broadcast_to(np.eye(3), (5, 3, 3)))
    assert np.all(reams.eigvalsh(t).numpy() == 1)
    with pytest.raises(ValueError, match="read-only"):
        reams.eigh(t, out=(reams.Tensor(np.zeros((5, 3)), "cpu"), t))


def test_events_and_libraries(device):
    device.run(reams.eigh, np.eye(3))
    events = reams.events(device.device)
    assert events[-1].name.endswith("eigh") or events[-1].name.endswith("copy")
    assert all(0 <= event.delta <= event.cumulative for event in events)
    assert [event.cumulative for event in events] == sorted(event.cumulative for event in events)
    assert all(library.detail for library in reams.libraries(device.device))


def test_importing_starts_nothing():
    code = """
import sys, reams
print({"torch", "cupy", "jax"} & set(sys.modules), "libcuda" in open("/proc/self/maps").read())
"""
    assert run_python(code) == "set() False\n"


def test_fork(device):
    code = f"""
import os, numpy as np, reams
a = np.tile(np.eye(150), (4, 1, 1))
reams.eigh(a), reams.eigh(a[:1]), reams.eigh(reams.Tensor(a[:, :3, :3], "{device.device}"))
if os.fork() == 0:
    print(reams.eigvalsh(a).sum(), reams.eigvalsh(a[:1]).sum(), flush=True)
    try:
        reams.Tensor(a, "{device.device}")
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
print(reams.eigvalsh(a).sum())
"""
    lines = run_python(code).splitlines()
    assert lines[0] == "600.0 150.0" and lines[-1] == "600.0"
    assert ("forked" in lines[1]) == (device.device == "cuda")


@pytest.mark.parametrize("name", ["torch", "cupy", "jax"])
def test_framework_arrays_come_back_as_they_came(name, device, rng):
    module = pytest.importorskip(name)
    if is_emulated() if device.device == "cuda" else name == "cupy":
        pytest.skip(f"{name} cannot run there")
    a = hermitian(rng, (50, 4, 4), "complex64")
    if name == "jax":
        theirs = module.device_put(a, module.devices(device.device)[0])
    else:
        theirs = (
            module.asarray(a) if name == "cupy" else module.asarray(a.conj(), device=device.device).conj()
        )
    (w, v), info = reams.eigh(theirs, return_info=True)
    assert type(w) is type(theirs) and w.device == v.device == info.device == theirs.device
    assert_same_bits(reams.Tensor.from_dlpack(v).numpy(), device.run(reams.eigh, a).eigenvectors)


def test_a_side_stream_and_a_graph_in_torch(gpu, rng):
    torch = pytest.importorskip("torch")
    if is_emulated():
        pytest.skip("torch cannot run on the emulator")
    a = hermitian(rng, (300, 20, 20), "float32")
    expected, source = gpu.run(reams.eigvalsh, a), torch.asarray(a, device="cuda")
    late = torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        w, _ = reams.eigvalsh(late.copy_(source), return_info=True)
    del late
    torch.full_like(source, torch.nan)
    torch.cuda.synchronize()
    assert_same_bits(w.cpu().numpy(), expected)

    graph, fixed, large = torch.cuda.CUDAGraph(), torch.zeros_like(source), torch.eye(200, device="cuda")
    with torch.cuda.graph(graph):
        with pytest.raises(ValueError, match="cannot be captured"):
            reams.eigvalsh(fixed)
        with pytest.raises(ValueError, match="cannot be captured"):
            reams.eigvalsh(large, return_info=True)
        w, _ = reams.eigvalsh(fixed, return_info=True)
    fixed.copy_(source)
    graph.replay()
    assert_same_bits(w.cpu().numpy(), expected)
    with pytest.raises(ValueError, match="requires a gradient"):
        reams.eigh(source.requires_grad_())
