#!python
"""Starts the `reams` command, which a wheel keeps beside the libraries that it needs."""

import importlib.metadata
import os
import signal
import sys

# As `import reams` does, which would cost the import of NumPy.
folders = [os.path.join(path, "nvidia") for path in sys.path if os.path.isabs(path)]
os.environ.setdefault("REAMS_NVIDIA_PACKAGES", os.pathsep.join(filter(os.path.isdir, folders)))

signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
os.execv(str(importlib.metadata.distribution("reams").locate_file("reams/reams")), sys.argv)
