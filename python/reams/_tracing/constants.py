"""NumPy's arrays beside those of another kind. Small ones stay on the device from call to call."""

import collections
from typing import Any

from .._frameworks import Framework
from .._types import Array

SMALL = 1024  # elements
_MOST_KEPT = 256

_recent: collections.OrderedDict[Any, tuple[Array, int]] = collections.OrderedDict()  # each with its stream
_captured: dict[int, Array] = {}  # a CUDA graph may read these at any time


def on_device(framework: Framework, like: Array, array: Array) -> Array:
    """A copy that is never written, of the kind and on the device of `like`."""
    device = framework.device(like)
    key = (framework, device, array.dtype, array.shape, array.tobytes()) if array.size <= SMALL else None
    stream = framework.current_stream(device)
    copy, its_stream = _recent.get(key, (None, None))
    if framework.is_capturing(device):
        if copy is None:
            raise ValueError(
                f"a NumPy array of shape {array.shape} cannot be sent while a CUDA graph is captured; "
                + ("call the function once beforehand" if key else "make it an array on the GPU")
            )
        return _captured.setdefault(id(copy), copy)
    if its_stream != stream:  # an allocator may reuse its memory without regard to other streams
        copy = framework.constant(array, like)
    if key:
        _recent.pop(key, None)
        _recent[key] = copy, stream
    if len(_recent) > _MOST_KEPT:
        _recent.popitem(last=False)
    return copy
