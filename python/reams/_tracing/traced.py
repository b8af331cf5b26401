"""What a traced function has in place of arrays."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from .._core import Context, Symbol
from .._frameworks import FRAMEWORKS, Framework
from .._graph import Program
from .._types import DTYPES, NAMES, Arguments, Array, read_dtype, supported
from .trace import Trace

BOOL = np.dtype(bool)

# What stands in for each of NumPy's ufuncs and functions, and for indexing.
STAND_INS: dict[Any, Callable[..., Any]] = {}


def _module_of(ufunc: np.ufunc) -> str:
    """SciPy's go by their names, so that it need not be imported."""
    is_scipys = getattr(sys.modules.get("scipy.special"), ufunc.__name__, None) is ufunc
    return "scipy.special" if is_scipys else "numpy"


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **keywords: STAND_INS[function](*arguments, **keywords)


def _refusal(what: str, way_out: str) -> Callable[..., Any]:
    def refuse(x: Traced, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"{x.owner.name}: a traced value cannot {what}; {way_out}")

    return refuse


def _in_place(ufunc: np.ufunc) -> Callable[..., Any]:
    """a += b. With no axes it is one of NumPy's scalars, which never change."""

    def in_place(a: Traced, b: Any) -> Traced:
        result: Traced = STAND_INS[ufunc](a, b)
        return a.overwrite(result) if a.shape else result

    return in_place


def _operators(ufunc: np.ufunc) -> tuple[Callable[..., Any], ...]:
    """a + b, b + a and a += b."""
    return _method(ufunc), lambda b, a: STAND_INS[ufunc](a, b), _in_place(ufunc)


class Traced(Symbol):
    """An array whose type and shape are known, but not its elements. Booleans are held as int32."""

    __slots__ = ()
    __array_priority__ = 1000  # so that CuPy leaves its operators to ours
    owner: Trace

    def _refuse_use(self, trace: Trace) -> NoReturn:
        if self.owner is not trace or not trace.is_open:
            raise TypeError(
                f"{self.owner.name}: a traced value was used outside the call that traced it; "
                "to get one out, return it (from a gradient, with has_aux=True)"
            )
        raise TypeError(
            f"{trace.name}: a traced value was changed in place through another view of it; "
            "write x = x + y for x += y"
        )

    def astype(self, dtype: Any) -> Traced:
        dtype = read_dtype(dtype)
        if dtype == self.dtype:
            return self.labelled(dtype)
        held = self.value_in(self.owner)[1]
        if dtype == BOOL:
            zero = Traced(self.owner, self.owner.graph.full(DTYPES[held], (), 0))
            return self.apply("not_equal", zero).labelled(BOOL)
        place = DTYPES.index(supported(dtype))
        return self.labelled(DTYPES[place]) if place == held else self.apply("cast", dtype=NAMES[place])

    def overwrite(self, result: Traced) -> Traced:
        if self._birth < self.owner.step_began:
            raise TypeError(
                "scan: the step changes a value from outside it in place; make that a part of the carry"
            )
        if not np.can_cast(result.dtype, self.dtype, "same_kind"):
            raise TypeError(f"an array of {self.dtype} cannot take a result of {result.dtype} in place")
        if result.shape != self.shape:
            raise ValueError(f"an array of shape {self.shape} cannot take one of {result.shape} in place")
        return self.become(result.astype(self.dtype))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a value with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Traced]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"Traced(shape={self.shape}, dtype={self.dtype})"

    def _refuse_function(self, name: str) -> NoReturn:
        raise TypeError(
            f"{self.owner.name}: {name} cannot be traced; write it with the functions that "
            "docs/derivatives.md lists"
        )

    def __array_function__(self, function: Callable[..., Any], _: Any, arguments: Any, keywords: Any) -> Any:
        if function not in STAND_INS:
            self._refuse_function(f"{function.__module__}.{function.__name__}")
        return STAND_INS[function](*arguments, **keywords)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if method == "__call__" and not keywords and ufunc in STAND_INS:
            return STAND_INS[ufunc](*inputs)
        name = f"{_module_of(ufunc)}.{ufunc.__name__}" + f".{method}" * (method != "__call__")
        if not keywords and name in STAND_INS:
            return STAND_INS[name](*inputs)
        if method != "__call__" or ufunc not in STAND_INS:
            self._refuse_function(name)
        if "out" in keywords:
            raise TypeError(
                f"{self.owner.name}: {name} cannot write to an array here; write x = x + y for x += y"
            )
        if keywords and ufunc.signature is None:
            raise TypeError(f"{self.owner.name}: {name} cannot be traced with {', '.join(keywords)}")
        return STAND_INS[ufunc](*inputs, **keywords)

    def _index(self, index: Any) -> Traced:
        """Symbol takes integers and slices, and leaves the rest to this."""
        return STAND_INS[np.ndarray.__getitem__](self, index)  # type: ignore[no-any-return]

    def reshape(self, *shape: Any) -> Traced:
        return STAND_INS[np.reshape](self, shape[0] if len(shape) == 1 else shape)  # type: ignore[no-any-return]

    def transpose(self, *axes: Any) -> Traced:
        return STAND_INS[np.transpose](self, axes[0] if len(axes) == 1 else axes or None)  # type: ignore[no-any-return]

    def flatten(self) -> Traced:
        return self.reshape(-1).labelled(self.dtype)

    mT = property(lambda x: x.view_by("transpose"))
    T = property(lambda x: x.view_by("transpose") if x.ndim == 2 else x.transpose())
    real, imag = property(_method(np.real)), property(_method(np.imag))
    conj = conjugate = _method(np.conjugate)
    swapaxes, squeeze, ravel = _method(np.swapaxes), _method(np.squeeze), _method(np.ravel)
    diagonal, copy, clip, dot = _method(np.diagonal), _method(np.copy), _method(np.clip), _method(np.dot)
    trace = _method(np.trace)
    sum, mean, var, std = _method(np.sum), _method(np.mean), _method(np.var), _method(np.std)
    max, min, any, all = _method(np.max), _method(np.min), _method(np.any), _method(np.all)

    def _operate(self, name: str, a: Any, b: Any) -> Any:
        """Symbol has + - * / and @, and leaves to this what needs NumPy's rules."""
        return STAND_INS[getattr(np, name)](a, b)

    __iadd__, __isub__, __imul__ = _in_place(np.add), _in_place(np.subtract), _in_place(np.multiply)
    __itruediv__, __imatmul__ = _in_place(np.divide), _in_place(np.matmul)
    __pow__, __rpow__, __ipow__ = _operators(np.power)
    __and__, __rand__, __iand__ = _operators(np.bitwise_and)
    __or__, __ror__, __ior__ = _operators(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators(np.bitwise_xor)
    __neg__, __pos__ = _method(np.negative), _method(np.positive)
    __abs__, __invert__ = _method(np.absolute), _method(np.invert)
    __eq__, __ne__ = _method(np.equal), _method(np.not_equal)
    __lt__, __le__ = _method(np.less), _method(np.less_equal)
    __gt__, __ge__ = _method(np.greater), _method(np.greater_equal)

    __bool__ = _refusal("decide an `if` or a `while`", "choose with np.where, np.minimum or np.maximum")
    __float__ = __int__ = __complex__ = __index__ = item = tolist = _refusal(
        "become a Python number", "use NumPy's functions and not math's, or return it with has_aux=True"
    )
    __array__ = _refusal(
        "become a NumPy array", "use the functions of NumPy or Reams, and join values with np.stack"
    )
    __setitem__ = _refusal("be assigned to", "build the result with np.where, np.stack or np.concatenate")


def lift(trace: Trace, x: Any, may_change: bool = True) -> Traced:
    """Any array as a traced value."""
    if isinstance(x, Traced) and x.owner.depth >= trace.depth:
        x.value_in(trace)
        return x
    value, dtype = trace.read(x, may_change)
    return Traced(trace, value, dtype)


def trace_of(items: Sequence[Any]) -> Trace:
    """The innermost."""
    found = None
    for x in items:
        if isinstance(x, Traced) and (found is None or x.owner.depth > found.depth):
            found = x.owner
    if found is None:
        raise TypeError("a traced value can only be an operand here, and no other argument")
    return found


class Tracing(Framework):
    """How the functions of `reams` take traced values."""

    name = "a trace"
    writable = False
    takes_any_kind = True

    def adopt(self, array: Any) -> Array:
        return array

    def device(self, array: Array) -> str:
        return "a trace"

    def from_numpy(self, array: Array, like: Array) -> Array:
        return array if isinstance(array, Traced) else lift(like.owner, array)

    def view(self, array: Any) -> NoReturn:
        raise TypeError(f"{array.owner.name}: a traced value has no memory, so only dense functions take it")

    def share(self, array: Array, device: str, stream: int, writing: bool) -> NoReturn:
        self.view(array)

    def stack(self, arrays: Sequence[Array]) -> Array:
        return np.stack(arrays)

    def unstack(self, array: Array) -> Sequence[Array]:
        return list(array)

    def run(
        self,
        name: str | Program,
        arrays: Sequence[Array],
        arguments: Arguments,
        outputs: Sequence[Any],
        ctx: Context | None = None,
    ) -> list[Any]:
        trace = trace_of(arrays)
        inputs = [lift(trace, x).value_in(trace) for x in arrays]
        if isinstance(name, Program):
            return [Traced(trace, value) for value in trace.graph.call(name, inputs)]
        return [Traced(trace, value) for value in trace.graph.apply(name, inputs, arguments, len(outputs))]


FRAMEWORKS[Traced] = Tracing()
