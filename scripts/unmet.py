"""Prints what the tests and lint need that this Python has in another version. Fails if it lacks any."""

import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for needed in map(Requirement, project["dependencies"] + extras["test"] + extras["lint"]):
    if not needed.specifier.contains(found := version(needed.name), prereleases=True):
        print(f"{needed.name} {found}, not {needed.specifier}")
