"""An array that Reams owns."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from ._contexts import context
from ._core import Handle
from ._types import DTYPES, DType, arithmetic_type, plain_array, read_dtype, supported

_DLPACK_CPU, _DLPACK_CUDA, _DLPACK_PINNED, _DLPACK_MANAGED = 1, 2, 3, 13


def gpu_index(device: str) -> int:
    return int(device.removeprefix("cuda:"))


def dlpack_device_name(array: Any) -> str:
    kind, ordinal = array.__dlpack_device__()
    if kind in (_DLPACK_CPU, _DLPACK_PINNED):
        return "cpu"
    if kind in (_DLPACK_CUDA, _DLPACK_MANAGED):
        return f"cuda:{ordinal}"
    raise BufferError(f"Reams has CPUs and CUDA GPUs, but not DLPack's device ({int(kind)}, {ordinal})")


def _device_for_export(kind: int, ordinal: int) -> str:
    try:
        if kind == _DLPACK_CUDA:
            return context(f"cuda:{ordinal}").device
    except (RuntimeError, ValueError) as error:
        raise BufferError(str(error)) from None
    if (kind, ordinal) != (_DLPACK_CPU, 0):
        raise BufferError(f"a tensor cannot be put on DLPack's device ({int(kind)}, {ordinal})")
    return "cpu"


def import_dlpack(array: Any, device: str, stream: int, writable: bool | None) -> Handle:
    """Views an array, whose producer orders its work before the stream. See Framework.writable."""
    consumer = None if device == "cpu" else stream or 1  # DLPack calls the legacy stream 1
    try:
        capsule = array.__dlpack__(stream=consumer, max_version=(1, 0))
    except TypeError:
        capsule = array.__dlpack__(stream=consumer)
    return context(device, stream).from_dlpack(capsule, writable)


def _framework_of(array: Any) -> Any:
    from ._frameworks import framework_of  # which imports this module

    framework = framework_of(array)
    if framework is None:
        raise TypeError(f"from_dlpack: it takes an array that speaks DLPack, got {type(array).__name__}")
    return framework


def _shareable(array: Any) -> Any:
    """Another library's array in a type that Reams has, and without PyTorch's lazy conjugate or sign."""
    framework = _framework_of(array)
    array = framework.adopt(array)
    array = framework.convert(array, arithmetic_type([framework.dtype(array)]))
    return array.resolve_conj().resolve_neg() if hasattr(array, "resolve_conj") else array


def _on_the_host(function: Callable[..., Any]) -> Callable[..., Any]:
    """A method that gives what NumPy gives for the tensor's values."""
    return lambda tensor, *others: function(tensor.numpy(), *others)


class Tensor:
    """A strided array on the CPU or a GPU, for those who have no GPU framework.

    `Tensor(array, "cuda")` copies any array to a device, and `.numpy()` brings it back.
    """

    __slots__ = ("_handle",)
    _handle: Handle

    def __init__(self, array: npt.ArrayLike, device: str = "auto") -> None:
        if hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray | Tensor):
            array = Tensor.from_dlpack(_shareable(array))
        source = array._handle if isinstance(array, Tensor) else plain_array(array)
        if isinstance(source, np.ndarray):
            source = np.require(source, arithmetic_type([source.dtype]), ["C", "A"])
        (self._handle,) = context(device).call("copy", (source,), None, (None,))

    @classmethod
    def _of(cls, handle: Handle) -> Tensor:
        tensor = cls.__new__(cls)
        tensor._handle = handle
        return tensor

    @classmethod
    def from_dlpack(cls, array: Any) -> Tensor:
        """Shares the memory of any array that speaks DLPack: read-only, unless it is known to be mutable."""
        return cls._of(_framework_of(array).view(array))

    @property
    def shape(self) -> tuple[int, ...]:
        return self._handle.shape

    @property
    def ndim(self) -> int:
        return len(self._handle.shape)

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        return self._handle.strides

    @property
    def dtype(self) -> DType:
        return DTYPES[self._handle.dtype]

    @property
    def device(self) -> str:
        return self._handle.device

    def to(self, device: str) -> Tensor:
        """The tensor itself if it is on that device, and otherwise a copy."""
        return self if context(device).device == self.device else Tensor(self, device)

    def as_strided(self, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> Tensor:
        """A view of any layout inside the same storage. Strides and offset count elements."""
        return self._of(self._handle.as_strided(shape, strides, offset))

    def resize(self, shape: Sequence[int]) -> None:
        """Gives a row-major tensor another shape, in place. It keeps its elements, and new ones are unset.

        It cannot grow while another library shares its memory.
        """
        context(self.device).resize(self._handle, shape)

    def copy(self) -> Tensor:
        """A row-major copy on the same device."""
        return Tensor(self, self.device)

    def astype(self, dtype: npt.DTypeLike) -> Tensor:
        """A copy of another type. Complex to real keeps the real part, and real to integer saturates."""
        arguments = {"dtype": supported(read_dtype(dtype)).name}
        return self._of(*context(self.device).call("cast", (self._handle,), arguments, (None,)))

    def numpy(self) -> npt.NDArray[Any]:
        """A view of a tensor on the CPU, and a copy of one on a GPU."""
        cpu = context("cpu")
        exported = cpu.to_dlpack(self.to("cpu")._handle, True)  # which keeps `resize` from moving the memory
        return np.asarray(cpu.from_dlpack(exported, None))

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False and self.device != "cpu":
            raise ValueError(f"a tensor on {self.device} cannot become a NumPy array without a copy")
        wanted = self.dtype if dtype is None else np.dtype(dtype)
        if copy is False and wanted != self.dtype:
            raise ValueError(f"a tensor of {self.dtype} cannot become {wanted} without a copy")
        return self.numpy().astype(wanted, copy=bool(copy))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor with no axes has no length")
        return self.shape[0]

    __bool__, __int__, __index__ = _on_the_host(bool), _on_the_host(int), _on_the_host(operator.index)
    __float__, __complex__ = _on_the_host(float), _on_the_host(complex)
    __eq__, __ne__ = _on_the_host(operator.eq), _on_the_host(operator.ne)
    __lt__, __le__ = _on_the_host(operator.lt), _on_the_host(operator.le)
    __gt__, __ge__ = _on_the_host(operator.gt), _on_the_host(operator.ge)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_DLPACK_CPU, 0) if self.device == "cpu" else (_DLPACK_CUDA, gpu_index(self.device))

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        device = self.device if dl_device is None else _device_for_export(*dl_device)
        versioned = max_version is not None and max_version[0] >= 1
        if copy is False and device != self.device:
            raise BufferError(f"a tensor on {self.device} cannot be shared with {device} without a copy")
        if copy is None:  # the legacy capsule would let its consumer write
            copy = device != self.device or (self._handle.read_only and not versioned)
        shared = Tensor(self, device) if copy else self
        consumer = context(device, stream if stream is not None and stream > 1 else 0)
        return consumer.to_dlpack(shared._handle, versioned, copy)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tensor, (self.numpy(), self.device)

    def __repr__(self) -> str:
        values = context(self.device).format(self._handle).replace("\n", "\n" + " " * len("Tensor("))
        return f"Tensor({values}, dtype={self.dtype}, device={self.device!r})"
