#!python
"""Starts the `reams` command, which a wheel keeps beside the libraries that it needs."""

import importlib.metadata
import os
import signal
import sys

signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
os.execv(str(importlib.metadata.distribution("reams").locate_file("reams/reams")), sys.argv)
