"""Install conda-forge's Ollama, which picks its code for the processor. Needs no conda client."""

import argparse
import asyncio
import os
from pathlib import Path

import rattler

# The release that the template and the loading in serve.sh are tested with.
OLLAMA = "ollama 0.24.* cpu*"


async def install(folder: Path) -> None:
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], [OLLAMA], virtual_packages=machine)
    await rattler.install(packages, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    asyncio.run(install(parser.parse_args().folder))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
