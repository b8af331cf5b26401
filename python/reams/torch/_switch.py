"""Putting Reams under PyTorch's own operators, and taking it away."""

import functools
import threading
import warnings
from collections.abc import Callable
from typing import Any

import torch

from .._torch_arrays import require_torch
from ._kernels import KERNELS, is_vouched_for

_lock = threading.RLock()
_requests: set[object] = set()  # one for each `enable` that is still in force
_registered: list[torch.library.Library] = []


def _standing_in(ours: Callable[..., Any], theirs: Callable[..., Any]) -> Callable[..., Any]:
    def kernel(keys: Any, *arguments: Any, **keywords: Any) -> Any:
        results = ours(*arguments, **keywords) if _requests else None
        return theirs(keys, *arguments, **keywords) if results is None else results

    return kernel


def _sparing(their_check: Callable[..., None]) -> Callable[..., None]:
    def check(keys: Any, status: torch.Tensor, *arguments: Any, **keywords: Any) -> None:
        if not is_vouched_for(status):
            their_check(keys, status, *arguments, **keywords)

    return check


def _register() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    wrappers: dict[str, Callable[..., Any]] = {"_linalg_check_errors": _sparing}
    wrappers |= {name: functools.partial(_standing_in, ours) for name, ours in KERNELS.items()}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for key in ["CPU", "CUDA"] if torch.version.cuda else ["CPU"]:
            for name, wrapped in wrappers.items():
                theirs = torch.library.get_kernel(f"aten::{name}", key).call_boxed
                library.impl(name, wrapped(theirs), key, with_keyset=True, allow_override=True)
    return library


def _change(added: set[object], removed: set[object]) -> None:
    """PyTorch would free a kernel under a thread that is in it. So beside others, ours stay registered."""
    with _lock:
        if added and not _registered:
            _registered.append(_register())
        _requests.difference_update(removed)
        _requests.update(added)
        if _registered and not _requests and threading.active_count() == 1:
            _registered.pop()._destroy()


class Switch:
    """A change that has been made. The end of a `with` block undoes it."""

    def __init__(self, added: set[object], removed: set[object]) -> None:
        self._added, self._removed = added, removed
        _change(added, removed)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        _change(self._removed, self._added)


def enable() -> Switch:
    """Runs PyTorch's own factorisations, solves and small products on Reams, wherever that is faster.

    It holds in all threads, until `disable()` or the end of a `with` block. Results keep PyTorch's strides,
    pivots, `info` and errors, and differ only in rounding and in the signs of vectors.
    """
    require_torch("2.11", "reams.torch.enable")
    return Switch({object()}, set())


def disable() -> Switch:
    """Ends every `enable`, for good or for a `with` block."""
    with _lock:
        return Switch(set(), set(_requests))


def is_enabled() -> bool:
    return bool(_requests)
