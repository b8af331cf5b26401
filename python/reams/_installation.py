"""Where the package's C side lies, and where it looks for NVIDIA's libraries."""

import os
import sys

from . import _core


def _folder_with(folder: str, file: str) -> str:
    path = os.path.join(os.path.dirname(os.path.abspath(_core.__file__)), folder)
    if not os.path.exists(os.path.join(path, file)):
        raise FileNotFoundError(f"{path} has no {file}: only a Reams that pip has installed carries it")
    return path


def get_include() -> str:
    """The folder of reams.h, for a C compiler's -I."""
    return _folder_with("include", "reams.h")


def get_library_dir() -> str:
    """The folder of libreams.so, for a linker's -L and -rpath. The module runs on that same library."""
    return _folder_with("lib", "libreams.so")


def announce_nvidia_packages() -> None:
    """The library finds those in its own site-packages by itself, but knows nothing of sys.path."""
    folders = [os.path.join(path, "nvidia") for path in sys.path if os.path.isabs(path)]
    if found := list(filter(os.path.isdir, folders)):
        os.environ.setdefault("REAMS_NVIDIA_PACKAGES", os.pathsep.join(found))
