"""XLA's handler for GPUs, called as XLA would call it, since JAX cannot share a process with the emulator."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_int64, c_void_p

import numpy as np
import pytest

import reams
from reams import _core
from reams._graph import UNCHECKED, Graph, Program
from support import positive_definite
from test_loans import Block, address_of

FLOAT32, STRING, EXECUTE, REFUSAL = 11, 4, 3, 1
Function = CFUNCTYPE(c_void_p, POINTER(c_int64))


class Xla:
    """Each field of its structs takes a word, and the first two are a size and an extension."""

    def __init__(self, has_memory=True):
        self.has_memory, self.blocks, self.requests, self.messages, self.kept = has_memory, {}, 0, [], []
        table = {
            0: self.create_error,
            2: self.ignore,
            4: self.zero,
            9: self.allocate,
            10: self.free,
            17: self.zero,
        }
        self.functions = [Function(table[k]) if k in table else None for k in range(18)]
        self.api = self.words(*[0] * 6, *(ctypes.cast(f, c_void_p).value or 0 for f in self.functions))

    def words(self, *values):
        self.kept.append((c_int64 * len(values))(*values))
        return ctypes.addressof(self.kept[-1])

    def create_error(self, args):
        self.messages.append(ctypes.string_at(args[2]).decode())
        return REFUSAL

    def ignore(self, args):
        pass

    def zero(self, args):
        args[3] = 0

    def allocate(self, args):
        if not self.has_memory or args[4] > 16:  # the greatest alignment that XLA allows
            return REFUSAL
        block = Block("cuda", args[3])
        args[5] = address_of(block.tensor)
        self.blocks[args[5]], self.requests = block, self.requests + 1

    def free(self, args):
        reams.synchronize("cuda")
        del self.blocks[args[4]]

    def buffers(self, tensors):
        each = [self.words(0, 0, FLOAT32, address_of(x), x.ndim, self.words(*x.shape)) for x in tensors]
        return 0, 0, len(each), 0, self.words(*each)

    def call(self, saved, inputs, outputs):
        span = self.words(ctypes.cast(saved, c_void_p).value, len(saved))
        attributes = 0, 0, 1, self.words(STRING), 0, self.words(span)
        frame = self.words(
            0, 0, self.api, 0, EXECUTE, *self.buffers(inputs), *self.buffers(outputs), *attributes
        )
        address = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_void_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        return CFUNCTYPE(c_void_p, c_void_p)(address(_core.xla_handlers()["CUDA"], None))(frame)


@pytest.fixture
def call(gpu, rng):
    """Unfused, so that the inverse lies in scratch memory."""
    a, graph = positive_definite(rng, (2, 3, 3), "float32"), Graph()
    x = graph.input(a.dtype, a.shape)
    program = Program(graph, [x], graph.apply("det", graph.apply("inv", [x])), UNCHECKED)
    return _core.program_save(program.handle), [gpu.put(a)], [gpu.put(np.zeros(2, "f4"))]


def test_scratch_is_xlas_and_comes_back_before_the_call_returns(call):
    xla, (_, (a,), (result,)) = Xla(), call
    assert xla.call(*call) is None and xla.requests and not xla.blocks
    assert np.allclose(np.asarray(result) * np.linalg.det(np.asarray(a)), 1)


def test_errors(call):
    xla, (saved, inputs, _) = Xla(has_memory=False), call
    assert xla.call(*call) == xla.call(saved, inputs, inputs) == REFUSAL
    assert xla.messages == ["Reams: out of memory", "Reams: the buffers do not suit the program"]
