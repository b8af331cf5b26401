"""Lists of matrices of mixed sizes."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from ._core import LinAlgError
from ._dispatch import gather
from ._frameworks import Framework
from ._types import Array
from ._views import axes_of, axis_of


def _split(framework: Framework, result: Any, count: int) -> Sequence[Any]:
    """Each member's share of a result, which may be a nest of tuples."""
    if not isinstance(result, tuple):
        shape = getattr(result, "shape", None)
        if shape is None or tuple(shape[:1]) != (count,):
            got = type(result).__name__ if shape is None else f"shape {tuple(shape)}"
            raise ValueError(
                f"map: f must take a batch, and give arrays with its {count} items on their first axis; "
                f"got {got}"
            )
        return framework.unstack(result)
    make = getattr(result, "_make", tuple)
    return [make(parts) for parts in zip(*(_split(framework, part, count) for part in result), strict=True)]


def _check_axes(position: int, item: Sequence[Array]) -> None:
    """Stacked vectors would be taken for a matrix, and stacks of unequal depth would broadcast askew."""
    if any(x.ndim != max(2, item[0].ndim) for x in item):
        shapes = " and ".join(str(tuple(x.shape)) for x in item)
        raise ValueError(
            f"map: an item's arrays must have equally many axes, and at least 2 (a vector is x[:, None]); "
            f"got {shapes} at position {position}"
        )


def _for_the_batch(keywords: dict[str, Any], ndim: int) -> dict[str, Any]:
    """An item's axes, counted from the end, are the same in the batch."""
    if (axis := keywords.get("axis")) is None:
        return keywords
    axes = tuple(axis_of(ndim, each) - ndim for each in axes_of(axis))
    return keywords | {"axis": axes if isinstance(axis, Sequence) else axes[0]}


def map(
    f: Callable[..., Any], arrays: Iterable[Array], /, *more: Iterable[Array], **keywords: Any
) -> list[Any]:
    """`[f(a, **keywords) for a in arrays]`, in one call of f for each shape, type and device.

    f is any function that takes a batch. Further lists give its further inputs: `map(solve, As, Bs)`.
    """
    if keywords.get("out") is not None:
        raise TypeError("map: it takes no `out`, which every batch would overwrite")
    lists = [list(each) for each in (arrays, *more)]
    if len({len(each) for each in lists}) > 1:
        raise ValueError(f"map: the lists must be equally long, got {[len(each) for each in lists]}")
    groups: dict[tuple[Framework, Hashable], dict[int, list[Array]]] = {}
    for position, given in enumerate(zip(*lists, strict=True)):
        framework, item = gather("map", given)
        _check_axes(position, item)
        form = (framework.device(item[0]), *((x.shape, x.dtype) for x in item))
        groups.setdefault((framework, form), {})[position] = item

    results: dict[int, Any] = {}
    for (framework, _), items in groups.items():
        stacks = [framework.stack(column) for column in zip(*items.values(), strict=True)]
        try:
            result = f(*stacks, **_for_the_batch(keywords, stacks[0].ndim - 1))
        except LinAlgError as error:
            error.add_note(f"map: that batch holds the items at positions {list(items)}")
            raise
        results.update(zip(items, _split(framework, result, len(items)), strict=True))
    return [results[position] for position in range(len(results))]
