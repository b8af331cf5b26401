"""The Python surface: arguments, errors and arrays of other libraries."""

import ctypes
import functools
import gc
import pickle
import weakref

import numpy as np
import pytest

import reams
from support import assert_same_bits, hermitian, to_numpy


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


def test_small_results_are_aligned_as_jax_needs_to_share_them():
    kept = [reams.inv(np.eye(n)) for n in range(1, 10) for _ in range(8)]
    assert {x.ctypes.data % 64 for x in kept} == {0}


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
    with pytest.raises(TypeError, match="qr: mode cannot be None"):
        reams.qr(np.eye(2), None)
    with pytest.raises(ValueError, match="at least 1"):
        reams.set_num_threads(0)
    with pytest.raises(RuntimeError, match='no provider "abacus"'):
        reams.set_provider("abacus", "cpu")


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
    assert repr(pickle.loads(pickle.dumps(t))) == repr(t)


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


def flags_of(capsule):
    """Of a DLManagedTensorVersioned."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return ctypes.c_uint64.from_address(address + 24).value


def test_dlpack_says_when_it_copies_and_refuses_other_devices(device):
    t, is_copied = reams.Tensor([1.0], device.device), 2
    export = functools.partial(t.__dlpack__, max_version=(1, 0))
    assert [flags_of(export(copy=copy)) for copy in (None, False, True)] == [0, 0, is_copied]
    assert flags_of(export(dl_device=(1, 0))) == is_copied * (device.device != "cpu")
    for place in [(10, 0), (13, 0), (1, 1), (2, 99), (2, -1)]:
        with pytest.raises(BufferError):
            export(dl_device=place)
    with pytest.raises(BufferError, match=r"DLPack's device \(10, 0\)"):
        reams.inv(Producer(np.eye(2), (10, 0)))


class Producer:
    """An array of a library that Reams does not know, which passes only these keywords on."""

    def __init__(self, array, place=(1, 0), **keywords):
        self.array, self.place, self.keywords = array, place, keywords

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, **_):
        return self.array.__dlpack__(**self.keywords)


def test_an_unknown_array_is_written_only_if_it_says_that_it_can_be():
    a, one = np.zeros(1), reams.Tensor([1.0], "cpu")
    for doubtful in [Producer(a), Producer(a, max_version=(1, 0), copy=True)]:
        with pytest.raises(ValueError, match="read-only"):
            reams.add(one, one, out=reams.Tensor.from_dlpack(doubtful))
        assert reams.add(doubtful, 1) == 1
    sure = Producer(a, max_version=(1, 0))
    assert reams.add(sure, 1, out=sure) is sure and a == 1


def test_a_consumer_that_might_write_to_a_read_only_tensor_gets_a_copy():
    a = np.broadcast_to(np.arange(2.0), (2,))
    shared = reams.Tensor.from_dlpack(a)
    got = np.from_dlpack(Producer(shared))
    assert np.array_equal(got, a) and not np.shares_memory(got, a)
    with pytest.raises(BufferError, match="read-only"):
        shared.__dlpack__(copy=False)


def test_numpy_gets_no_copy_that_it_forbade():
    with pytest.raises(ValueError, match="without a copy"):
        reams.Tensor([1.0], "cpu").__array__("float32", copy=False)


def test_resize_keeps_elements_and_spares_shared_memory(device):
    t = reams.Tensor([[1, 2], [3, 4]], device.device)
    t.resize([3, 2])
    shared = t.numpy() if device.device == "cpu" else reams.Tensor.from_dlpack(t)
    with pytest.raises(ValueError, match="resize: "):
        t.resize([100])
    assert np.asarray(shared)[:2].tolist() == [[1, 2], [3, 4]]
    del shared
    reams.synchronize(device.device)
    t.resize([100])
    assert t.shape == (100,) and t.numpy()[:4].tolist() == [1, 2, 3, 4]


def test_map_makes_one_call_for_each_form(device, rng):
    forms = [(3, "float32"), (4, "float32"), (3, "float32"), (3, "float64"), (4, "float32")]
    matrices, batches = [hermitian(rng, (n, n), dtype).T for n, dtype in forms], []

    def eigh(a, **keywords):
        batches.append(a.shape)
        return reams.eigh(a, **keywords)

    results = reams.map(eigh, map(device.put, matrices), return_info=True)
    assert batches == [(2, 3, 3), (2, 4, 4), (1, 3, 3)]
    for (result, status), a in zip(map(to_numpy, results), matrices, strict=True):
        assert status == 0 and result.eigenvalues.dtype == a.dtype
        assert np.allclose(a @ result.eigenvectors, result.eigenvectors * result.eigenvalues, atol=1e-5)


def test_map_over_two_lists_and_its_errors():
    a, b = [[[2]], np.eye(2), np.zeros((1, 1))], [[[6]], np.ones((2, 1)), np.ones((1, 1))]
    assert [x.tolist() for x in reams.map(reams.solve, a[:2], b[:2])] == [[[3]], [[1], [1]]]
    assert reams.map(reams.inv, []) == []
    with pytest.raises(reams.LinAlgError, match=r"(?s)singular.*positions \[2\]"):
        reams.map(reams.solve, a, b)
    with pytest.raises(ValueError, match=r"equally long, got \[3, 2\]"):
        reams.map(reams.solve, a, b[:2])
    with pytest.raises(ValueError, match=r"got \(2, 2\) and \(2,\) at position 0"):
        reams.map(reams.solve, [np.eye(2)] * 2, [np.ones(2)] * 2)


def test_results_are_ordinary_arrays():
    a = np.eye(2, dtype="f4")
    assert reams.inv(a).flags.writeable and reams.inv(a).flags.c_contiguous
    for function in [reams.det, reams.matrix_rank, reams.cond]:
        for given in [a, 2j * a, a.astype("f8"), a.tolist()]:
            ours, theirs = function(given), getattr(np.linalg, function.__name__)(given)
            assert type(ours) is type(theirs) and np.isclose(ours, theirs)


def test_every_public_name_is_documented():
    assert all(getattr(reams, name).__doc__ for name in reams.__all__)
    assert {name for name in vars(reams) if name[0] != "_"} - {"torch", "net"} <= set(reams.__all__)


def test_events_and_libraries(device):
    device.run(reams.eigh, np.eye(3))
    events = reams.events(device.device)
    assert events[-1].name.endswith("eigh") or events[-1].name.endswith("copy")
    assert all(0 <= event.delta <= event.cumulative for event in events)
    assert [event.cumulative for event in events] == sorted(event.cumulative for event in events)
    assert all(library.detail for library in reams.libraries(device.device))


def test_a_tensor_has_numpys_values(device):
    status = reams.Tensor(np.int32(0), device.device)
    assert not status and status == 0 and status < 1 and not status != 0  # noqa: SIM202
    assert (int(status), float(status), complex(status), [5][status]) == (0, 0, 0, 5)
    flags = reams.Tensor([True, False], device.device)
    assert flags.dtype == "int32" and len(flags) == 2 and (flags == 1).tolist() == [True, False]
    with pytest.raises(ValueError, match="ambiguous"):
        bool(flags)
    with pytest.raises(TypeError, match="no axes"):
        len(status)


def test_the_condition_has_no_say_in_the_type():
    assert reams.where(np.uint8([1, 0]), -1, 1).tolist() == [-1, 1]
    assert reams.where(np.zeros(1, "f4"), 1, 0.1).tolist() == [0.1]
    chosen = reams.where([True, False], reams.Tensor(np.ones(2, "f4"), "cpu"), 0.0)
    assert_same_bits(chosen.numpy(), np.float32([1, 0]))
    assert reams.where(1e-60, np.ones(1, "f4"), 0).tolist() == [1]


def test_masked_arrays_are_refused():
    masked = np.ma.array(np.eye(2), mask=np.eye(2))
    for use in [reams.sum, reams.Tensor, lambda a: reams.add(1, a), lambda a: reams.Workspace(a=a)]:
        with pytest.raises(TypeError, match="lose its mask"):
            use(masked)


def test_map_needs_a_result_for_each_item():
    with pytest.raises(ValueError, match=r"its 2 items on their first axis; got shape \(\)"):
        reams.map(reams.linalg.norm, [np.eye(3), 2 * np.eye(3)])


def test_maps_keywords_mean_what_they_would_for_one_item(rng):
    items = list(rng.integers(9, size=(3, 3, 3)))
    for axis in [0, 1, -2, (0, 1)]:
        assert np.array_equal(reams.map(reams.sum, items, axis=axis), [x.sum(axis) for x in items])
    with pytest.raises(TypeError, match="no `out`"):
        reams.map(reams.conjugate, items, out=np.zeros((3, 3, 3), int))


def test_an_absurd_thread_count_changes_nothing():
    with pytest.raises(ValueError, match="at most 4096"):
        reams.set_num_threads(10**10)
    assert reams.det(np.eye(2)) == 1


def test_a_negative_cutoff_drops_no_positive_value():
    a = np.diag([1, 2.0**-70])
    assert_same_bits(reams.pinv(a, rcond=-1), np.linalg.pinv(a, rcond=-1))
    assert reams.matrix_rank(a, tol=-1) == 2


def test_wide_pivots_do_not_wrap(device):
    lu, b = device.put(np.eye(2)), device.put(np.array([3.0, 4]))
    x, status = reams.lu_solve((lu, device.put(np.int64([[1, 1], [2**32, 1]]))), b, return_info=True)
    assert to_numpy(x)[0].tolist() == [4, 3] and to_numpy(status).tolist() == [0, -1]
