"""Tuples, lists and dicts of arrays, nested to any depth. None holds no array."""

import functools
from collections.abc import Iterable
from typing import Any

from .._core import leaves as leaves
from .._core import mapped as mapped

_SEQUENCES = (tuple, list)
_BRANCHES = (*_SEQUENCES, dict)


def has_dict(tree: Any) -> bool:
    return any(map(has_dict, tree)) if isinstance(tree, _SEQUENCES) else isinstance(tree, dict)


def paths(name: str, tree: Any) -> list[str]:
    """How each leaf is reached from the tree of that name."""
    if not isinstance(tree, _BRANCHES):
        return [] if tree is None else [name]
    branches = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return [path for key, branch in branches for path in paths(f"{name}[{key!r}]", branch)]


def refilled(tree: Any, new_leaves: Iterable[Any]) -> Any:
    return mapped(functools.partial(next, iter(new_leaves)), tree)  # the old leaf is only next's default


def _outline(tree: Any) -> str:
    if isinstance(tree, dict):
        return f"a dict with the keys {list(tree)}"
    return (
        f"a sequence of {len(tree)}"
        if isinstance(tree, tuple | list)
        else "None"
        if tree is None
        else "an array"
    )


def matching_leaves(subject: str, tree: Any, model: Any) -> list[Any]:
    """What the tree has in the place of each leaf of the model. None in it stands for a whole branch."""
    if tree is None:
        return [None] * len(leaves(model))
    if isinstance(model, dict) and isinstance(tree, dict) and tree.keys() == model.keys():
        tree, model = [tree[key] for key in model], list(model.values())
    if isinstance(model, _SEQUENCES) and isinstance(tree, _SEQUENCES) and len(tree) == len(model):
        found = []
        for k, branch in enumerate(tree):
            found += matching_leaves(subject, branch, model[k])
        return found
    if model is None or isinstance(model, _BRANCHES) or isinstance(tree, _BRANCHES):
        raise TypeError(f"{subject}: expected {_outline(model)}, got {_outline(tree)}")
    return [tree]
