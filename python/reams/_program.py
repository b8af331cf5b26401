"""A fused function that has been traced once and for all."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _graph
from ._dispatch import check_company
from ._frameworks import FRAMEWORKS, NUMPY, Framework
from ._tracing import trees
from ._tracing.calls import as_labelled, open_trace, record
from ._tracing.trace import Trace, adopted, placed
from ._tracing.traced import Traced, lift
from ._tracing.trees import leaves, mapped
from ._types import PLACES, Array


class _Place:
    """Stands for an array among the arguments or the results."""

    def __init__(self, index: int, x: Traced) -> None:
        self.index, self.dtype, self.shape = index, x.dtype, x.shape


def _outline(tree: Any) -> tuple[Any, list[_Place]]:
    places: list[_Place] = []

    def placeholder(x: Any) -> Any:
        if not isinstance(x, Traced):
            return x
        places.append(_Place(len(places), x))
        return places[-1]

    return mapped(placeholder, tree), places


def _is_array(x: Any) -> bool:
    return bool(FRAMEWORKS[type(x)]) or isinstance(x, np.inexact)


class Program:
    """A fused function for fixed shapes and types, which a call does not trace. `f.trace` makes one.

    What the function read besides its array arguments stays as it was then. Only PyTorch's tensors are held
    by reference, so that a call sees an optimiser's steps and gives those tensors their gradients.
    """

    def __init__(
        self, name: str, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> None:
        trace = Trace(name)
        trace.is_fused = True

        def as_input(x: Any) -> Any:
            if isinstance(x, Traced):
                raise TypeError(f"{name}: trace takes arrays, and no traced values; call the function itself")
            if not _is_array(x):
                return x
            framework, array, dtype = adopted(name, x)
            return Traced(trace, trace.add_input(framework, array), dtype)

        given, named = mapped(as_input, (arguments, keywords))
        self._name, (self._arguments, self._inputs) = name, _outline((given, named))
        result, outputs = record(trace, lambda _: function(*given, **named))
        self._result, _ = _outline(result)
        are_plain = all(isinstance(x, Traced) and x.dtype in PLACES for x in leaves(result))
        self._indices = mapped(lambda x: x.index, self._result) if are_plain else None
        self._raising = trace.program(outputs)
        self._source = trace.graph, trace.inputs, outputs

        self._framework, self._device = trace.framework, trace.framework.device(trace.like)
        self._captured = trace.arrays[len(self._inputs) :]
        self._captured_in_place = placed(trace.framework, trace.like, self._captured)
        self._needs_no_conversion = all(x.dtype in PLACES for x in self._inputs)

        # Arguments with the same nest of types need no closer look. Dicts would be equal in any order.
        is_plain = not keywords and not trees.has_dict(given) and len(leaves(given)) == len(self._inputs)
        self._types = mapped(type, arguments) if is_plain else None
        self._is_flat = is_plain and all(map(_is_array, arguments))

    def __repr__(self) -> str:
        forms = ", ".join(f"{x.dtype} {x.shape}" for x in self._inputs)
        return f"Program({self._name}: {forms})"

    @functools.cached_property
    def _with_info(self) -> _graph.Program:
        return _graph.Program(*self._source, _graph.FUSED | _graph.WITH_INFO)

    # ---- Calls ----

    def __call__(self, /, *arguments: Any, return_info: bool = False, **keywords: Any) -> Any:
        if keywords or mapped(type, arguments) != self._types:
            arrays = tuple(self._arrays_among(arguments, keywords))
        else:
            arrays = arguments if self._is_flat else tuple(leaves(arguments))
        program, results = self._with_info if return_info else self._raising, None
        try:
            if self._needs_no_conversion:
                results = self._framework.run_plainly(program, arrays + self._captured_in_place)
        except ValueError:
            self._adopt(arrays)
            raise
        if results is None:
            results = self._run(program, arrays)
        result = (
            self._rebuild(results) if self._indices is None else mapped(results.__getitem__, self._indices)
        )
        return (result, results[-1]) if return_info else result

    def _rebuild(self, results: list[Any]) -> Any:
        return mapped(
            lambda x: as_labelled(results[x.index], x.dtype) if type(x) is _Place else x, self._result
        )

    def _paths(self) -> list[str]:
        positional, named = self._arguments
        branches = [*((f"argument {k}", x) for k, x in enumerate(positional)), *named.items()]
        return [path for name, branch in branches for path in trees.paths(name, branch)]

    def _arrays_among(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
        given = trees.matching_leaves(f"{self._name}: the arguments", (arguments, keywords), self._arguments)
        arrays = []
        for k, (x, model) in enumerate(zip(given, leaves(self._arguments), strict=True)):
            if type(model) is _Place:
                arrays.append(x)
            elif not (x is model or (type(x) is type(model) and x == model)):
                raise ValueError(
                    f"{self._name}: {self._paths()[k]} was traced as {model!r}, got {x!r}; "
                    "trace the function again, or make that an array"
                )
        return arrays

    def _refuse(self, place: _Place, got: str) -> str:
        path = self._paths()[[x is place for x in leaves(self._arguments)].index(True)]
        return f"{self._name}: {path} was traced as {place.dtype} of shape {place.shape}, got {got}"

    def _adopt(self, arrays: Sequence[Any]) -> list[tuple[Framework, Array]]:
        pairs = []
        for x, place in zip(arrays, self._inputs, strict=True):
            if not _is_array(x):
                raise TypeError(self._refuse(place, type(x).__name__))
            framework, array, dtype = adopted(self._name, x)
            if (dtype, tuple(array.shape)) != (place.dtype, place.shape):
                got = f"{dtype} of shape {tuple(array.shape)}; trace the function again for that"
                raise ValueError(self._refuse(place, got)) from None
            pairs.append((framework, array))
        return pairs

    def _run(self, program: _graph.Program, arrays: Sequence[Any]) -> list[Any]:
        pairs = self._adopt(arrays) + self._captured
        if trace := open_trace():
            trace.is_fused = True
            inputs = [lift(trace, x).value_in(trace) for _, x in pairs]
            return [Traced(trace, value) for value in trace.graph.call(program, inputs)]
        framework, like = next((pair for pair in pairs if pair[0] is not NUMPY), pairs[0])
        device = framework.device(like)
        for kind, x in pairs:
            if kind is not NUMPY:
                check_company(self._name, framework, device, kind, x)
        is_as_traced = (framework, device) == (self._framework, self._device)
        captured = self._captured_in_place if is_as_traced else placed(framework, like, self._captured)
        return framework.run_program(program, placed(framework, like, pairs[: len(arrays)]) + captured)

    # ---- On the device of the arrays that it was traced with ----

    def prepare(self, return_info: bool = False) -> None:
        """Compiles the kernels, which the first call would otherwise do."""
        (self._with_info if return_info else self._raising).prepare(self._framework.context(self._device))

    @property
    def kernels(self) -> int:
        """How many launches a call takes; on the CPU, how many groups are interpreted."""
        return self._raising.explain(self._framework.context(self._device))[0]

    def explain(self) -> str:
        """What is fused, and why the rest is not."""
        return self._raising.explain(self._framework.context(self._device))[1]
