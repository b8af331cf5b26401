"""conda_packages.py FOLDER PLATFORM SPEC...: installs packages of conda-forge, with no need of conda."""

import asyncio
import sys

import rattler


async def install(folder: str, platform: str, *specs: str) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        platforms=[platform, "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
