"""A GPU's memory from a lender, as PyTorch and CuPy are. Their own tests need a real GPU."""

import ctypes
import weakref

import numpy as np
import pytest

import reams
from reams._contexts import new_context
from reams._frameworks import Caching
from support import random


def address_of(tensor):
    """The first field of a DLManagedTensor."""
    capsule, prototype = (
        tensor.__dlpack__(),
        ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p),
    )
    managed = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    return ctypes.c_void_p.from_address(managed).value


class Block:
    def __init__(self, device, size):
        self.tensor = reams.Tensor(np.zeros(size // 4 + 1, "i4"), device)


class Lender(Caching):
    """Of Tensors. It raises `refusal` for every request from number `limit` on, until it makes room."""

    module_name = "reams"

    def __init__(self, limit=None, refusal=MemoryError):
        self.limit, self.refusal, self.requests, self.blocks = limit, refusal, 0, weakref.WeakSet()

    def allocate(self, device, size):
        if self.requests == self.limit:
            raise self.refusal
        self.requests += 1
        self.blocks.add(block := Block(device, size))
        return address_of(block.tensor), block

    def context(self, device):
        return new_context(device, 0, self.allocate)

    def make_room(self, device):
        self.limit = None
        return self.context(device)


@pytest.fixture
def a(gpu, rng):
    return gpu.put(random(rng, (2, 3, 3), "float32"))


def test_results_and_scratch_are_borrowed_and_given_back(a):
    lender = Lender()
    (x,) = lender.run("inv", [a], None, [None])
    assert np.array_equal(x, reams.inv(a))
    assert (lender.requests, len(lender.blocks)) == (2, 1)  # the statuses were scratch
    del x
    assert not lender.blocks


@pytest.mark.parametrize("limit", [0, 1])
def test_a_call_is_tried_again_once_there_is_room(a, limit):
    lender = Lender(limit, RuntimeError)
    assert np.array_equal(lender.run("inv", [a], None, [None])[0], reams.inv(a))
    assert not lender.blocks


def test_a_call_that_may_have_changed_its_input_is_not(a):
    with pytest.raises(MemoryError, match="inv: out of memory on cuda:0: the allocator refused 72 bytes"):
        Lender(0).run("inv", [a], None, [a])


def test_ctrl_c_is_no_lack_of_memory(a):
    lender = Lender(1, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        lender.run("inv", [a], None, [None])
    assert not lender.blocks
