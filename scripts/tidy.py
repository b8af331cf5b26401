"""tidy.py BUILD: runs clang-tidy on each C file once, and on each GPU kernel as the emulator compiles it."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KERNEL_CONSTANTS = {"DTYPE": 2, "ROWS": 8, "COLS": 8, "SIDES": 8, "WANTED": 255, "VARIANT": 0}
KERNEL_CONSTANTS |= {"SHARED_LIMIT": 227 << 10}
# For a folder or a kernel that those do not suit. Split products are for float32 alone.
OWN_CONSTANTS = {
    "split": {"DTYPE": 0, "ROWS": 64, "COLS": 64},
    "lu_tall": {"ROWS": 64},
    "substitute_columns": {"ROWS": 64, "WANTED": 32},
    "triangle_columns": {"ROWS": 64, "WANTED": 32},
    "matmul_slices": {"ROWS": 32, "SIDES": 2, "WANTED": 16, "VARIANT": 64},
}
# A third of the default, which a function with nested loops spends on ever more turns of them.
ANALYSER_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=75000"]


def sources(build: Path) -> dict[str, list[str]]:
    """Of a file that is compiled for several types, the first: float32."""
    found: dict[str, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags = [
            word for word in words if word.startswith(("-D", "-I", "-std", "-fopenmp", "-mavx", "-mfma"))
        ]
        flags += [f"-isystem{words[i + 1]}" for i, word in enumerate(words) if word == "-isystem"]
        if build not in Path(entry["file"]).parents:
            found.setdefault(entry["file"], flags)
    for fuzzer in ROOT.glob("tests/fuzz/*.c"):
        found[str(fuzzer)] = [f"-I{ROOT}/include", "-D_GNU_SOURCE"]
    return found


def kernels() -> dict[str, list[str]]:
    flags = ["-xc", f"-I{ROOT}/tests/emulator", f"-I{ROOT}/src", "-Wno-pragma-once-outside-header"]
    found = {}
    for file in ROOT.glob("src/kernels/*/*.h"):
        if "void run_block" in file.read_text():
            constants = KERNEL_CONSTANTS | OWN_CONSTANTS.get(
                file.stem, OWN_CONSTANTS.get(file.parent.name, {})
            )
            found[str(file)] = flags + [f"-D{name}={value}" for name, value in constants.items()]
    return found


def is_clean(file: str, flags: list[str]) -> bool:
    words = ["clang-tidy", "--quiet", file, "--", *flags, *ANALYSER_BUDGET]
    run = subprocess.run(words, capture_output=True, text=True)
    print(run.stdout, end="")
    return run.returncode == 0


if __name__ == "__main__":
    files = sources(Path(sys.argv[1]).resolve()) | kernels()
    files = {
        file: flags for file, flags in files.items() if any(part in file for part in sys.argv[2:] or [""])
    }
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(not all(list(pool.map(is_clean, files, files.values()))))
