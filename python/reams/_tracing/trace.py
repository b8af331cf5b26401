"""One run of a user's function: the graph that it builds, and the arrays that it reads."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import graph_inputs_for
from .._dispatch import check_company
from .._frameworks import FRAMEWORKS, NUMPY, Framework
from .._graph import FUSED, WITH_INFO, Graph, Program, Value
from .._types import PLACES, Array, DType, arithmetic_type, plain_array
from .constants import SMALL, on_device

_NOTHING = np.empty(0)


def _snapshot(framework: Framework, array: Array) -> Array:
    if framework is not NUMPY:
        is_immutable = framework.writable is False
        return array if is_immutable else framework.run("copy", [array], None, [None])[0]
    distinct = array[(*(slice(None if stride else 1) for stride in array.strides), ...)]
    return np.broadcast_to(distinct.copy(), array.shape) if 0 in array.strides else array.copy()


def adopted(name: str, x: Any) -> tuple[Framework, Array, DType]:
    """Any array in a type that Reams has, with its kind and its own type, which may be narrower."""
    if type(x) is np.ndarray and x.dtype in PLACES and x.flags.carray:
        return NUMPY, x, x.dtype
    if isinstance(x, np.matrix):
        raise TypeError(f"{name}: numpy.matrix has its own * and **; pass np.asarray(x)")
    framework = FRAMEWORKS[type(x)] or NUMPY
    array = plain_array(x) if framework is NUMPY else framework.adopt(x)
    dtype = framework.dtype(array)
    if dtype in PLACES and framework is not NUMPY:
        return framework, array, dtype
    dtype = dtype.newbyteorder("=")
    return framework, framework.convert(array, arithmetic_type([dtype])), dtype


class Trace:
    """The graph runs once the function has returned, so an array that may have changed by then is copied."""

    is_open, is_fused, depth = True, False, 0
    step_began = 0  # the birth of the first value in the step of a scan that is being traced

    def __init__(self, name: str, outlives_call: bool = False) -> None:
        self.name, self.graph, self._outlives_call = name, Graph(), outlives_call
        self.handle = self.graph.handle
        self.inputs: list[Value] = []
        self.arrays: list[tuple[Framework, Array]] = []

        # NumPy's arrays go with any other kind, which then says where the graph runs.
        self.framework: Framework = NUMPY
        self.like: Array = _NOTHING

        self._small_arrays: dict[tuple[Any, ...], Value] = {}  # a loop reads the same ones again and again
        self._watched: dict[int, tuple[Value, Array, int]] = {}  # by identity, with their versions

    def read(self, x: Any, may_change: bool = True) -> tuple[Value, DType]:
        """A value that holds an array, and the array's own type, which may be narrower than the value's."""
        framework, array, dtype = adopted(self.name, x)
        if framework is NUMPY and not array.ndim and (dtype.kind in "fc" or abs(array.item()) < 2**53):
            return self.graph.number(array.dtype, array.item()), dtype
        if not may_change:
            return self.add_input(framework, array), dtype
        if framework is NUMPY and array.size <= SMALL:
            return self._read_small(array), dtype
        if self.is_fused and not self._outlives_call and (version := framework.version(array)) is not None:
            if id(array) not in self._watched:
                self._watched[id(array)] = self.add_input(framework, array), array, version
            return self._watched[id(array)][0], dtype
        return self.add_input(framework, _snapshot(framework, array)), dtype

    def read_plainly(self, arrays: list[Any]) -> list[Value]:
        """The same for a new trace's arguments, if they are all PyTorch's and need no conversion; or
        else none. Their devices are checked when the graph runs."""
        if not (values := graph_inputs_for(self.handle, arrays)):
            return []
        self.framework, self.like = FRAMEWORKS[type(arrays[0])] or NUMPY, arrays[0]
        self.inputs += values
        self.arrays += zip(itertools.repeat(self.framework), arrays)
        return values

    def _read_small(self, array: Array) -> Value:
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._small_arrays:
            self._small_arrays[key] = self.add_input(NUMPY, array.copy())
        return self._small_arrays[key]

    def add_input(self, framework: Framework, array: Array) -> Value:
        if framework is not NUMPY and self.framework is NUMPY:
            self.framework, self.like = framework, array
        elif framework is not NUMPY:
            check_company(self.name, self.framework, self.framework.device(self.like), framework, array)
        value = self.graph.input(framework.dtype(array), framework.shape(array))
        self.inputs.append(value)
        self.arrays.append((framework, array))
        return value

    def repeat(self, earlier: "Trace", values: list[Value]) -> list[Value]:
        """Those values of an earlier trace, worked out again in this one."""
        self.is_fused |= earlier.is_fused
        inputs = [self.add_input(*pair) for pair in earlier.arrays]
        return self.graph.call(Program(earlier.graph, earlier.inputs, values), inputs)

    def check_unchanged(self) -> None:
        """A copy would cost a fused function one more kernel, so it watches for changes where it can."""
        for _, array, version in self._watched.values():
            if self.framework.version(array) != version:
                raise ValueError(
                    f"{self.name}: a tensor of shape {tuple(array.shape)} was changed in place after the "
                    "function had read it; let the function read a clone"
                )

    def program(self, values: list[Value], with_info: bool = False) -> Program:
        if not self.arrays:
            self.add_input(NUMPY, self.like)  # a framework finds its device by the first
        return Program(self.graph, self.inputs, values, FUSED * self.is_fused | WITH_INFO * with_info)

    def evaluate(self, values: list[Value], with_info: bool = False) -> list[Array]:
        program = self.program(values, with_info)
        return self.framework.run_program(program, placed(self.framework, self.like, self.arrays))


def placed(framework: Framework, like: Array, arrays: Sequence[tuple[Framework, Array]]) -> tuple[Array, ...]:
    """The arrays, with NumPy's made of that kind and put beside `like`."""
    return tuple([x if kind is framework else on_device(framework, like, x) for kind, x in arrays])
