"""A PyTorch that is too old is named as the cause."""

import importlib
import sys

import pytest

import reams

torch = pytest.importorskip("torch")


def test_reams_torch_works_or_says_what_it_needs():
    if torch.__version__ >= "2.5":
        assert reams.torch.det(torch.eye(2)) == 1
    else:
        with pytest.raises(ImportError, match=r"reams\.torch needs PyTorch 2\.5 or later, but found 2\."):
            importlib.import_module("reams.torch")


@pytest.mark.parametrize(
    ("module", "version", "words"),
    [
        ("_torch_arrays", "2.0.1+cu117", r"Reams needs PyTorch 2\.1 or later, but found 2\.0\.1"),
        ("_torch_arrays", "1.13.1", r"Reams needs PyTorch 2\.1 or later, but found 1\.13\.1"),
        ("torch", "2.4.0a0+git1234", r"reams\.torch needs PyTorch 2\.5 or later, but found 2\.4"),
    ],
)
def test_older_releases_are_refused(monkeypatch, module, version, words):
    monkeypatch.setattr(torch, "__version__", version)
    for name in [name for name in sys.modules if name.startswith(f"reams.{module}")]:
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(ImportError, match=words):
        importlib.import_module(f"reams.{module}")
