"""structure.py [SRC]: checks that the source keeps its layers, and that its mathematics is pure."""

import graphlib
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# A folder includes only itself and the lines after its own.
LAYERS = [
    ["device"],
    ["optimize"],
    ["net", "io"],
    ["sparse"],
    ["fusion"],
    ["ops"],
    ["graph"],
    ["runtime"],
    ["cuda"],  # which gives the CPU what the vendor's eig gets wrong
    ["cpu"],
    ["routine"],
    ["kernels"],
    ["core"],
    ["math", "third_party"],
]
DEPTH = {folder: depth for depth, line in enumerate(LAYERS) for folder in line}
MOST_FILES = 30
# What a record or a single kernel defines.
IMPURE = r"\b(record|stack|ROWS|COLS|ORDER|SIDES|WANTED|VARIANT|CREW|BLOCK|SHARED_LIMIT)\b"


def code_of(file: Path) -> str:
    return re.sub(r"/\*.*?\*/", "", file.read_text(), flags=re.S)


def includes(src: Path) -> dict[Path, list[Path]]:
    """For each file of the project, those that it includes."""
    found = {}
    for folder in src, src.parent / "cli", src.parent / "python":
        for file in sorted(folder.rglob("*.[ch]")):
            names = re.findall(r'^#\s*include\s*["<](.*)[">]', code_of(file), re.M)
            paths = [(place / name).resolve() for name in names for place in (file.parent, src)]
            found[file] = [path for path in paths if path.is_file()]
    return found


def crowded_folders(src: Path) -> Iterator[str]:
    for folder, count in Counter(file.parent for file in src.rglob("*") if file.is_file()).items():
        if count > MOST_FILES:
            yield f"{folder} has {count} files, and may have {MOST_FILES}"


def upward_includes(src: Path) -> Iterator[str]:
    def depth(file: Path) -> int:
        return DEPTH[layer(file)]

    def layer(file: Path) -> str:
        return file.relative_to(src).parts[0]

    if unknown := [folder for folder in src.iterdir() if folder.name not in DEPTH]:
        yield from (f"{folder} is in no layer of {Path(__file__).name}" for folder in unknown)
        return
    for file, headers in includes(src).items():
        for header in (header for header in headers if src in header.parents):
            if src not in file.parents:
                yield f"{file} includes {header}, and may use only include/"
            elif layer(header) != layer(file) and depth(header) <= depth(file):
                yield f"{file} includes {header}, which is not in a lower layer"


def cycles(src: Path) -> Iterator[str]:
    """A .c and its .h are one module."""
    uses: dict[Path, set[Path]] = {}
    for file, headers in includes(src).items():
        module = file.with_suffix("")
        uses.setdefault(module, set()).update({header.with_suffix("") for header in headers} - {module})
    while True:
        try:
            return graphlib.TopologicalSorter(uses).prepare()
        except graphlib.CycleError as error:
            ring = error.args[1][::-1]
            yield "a cycle of includes: " + " -> ".join(map(str, ring))
            uses[ring[0]].remove(ring[1])


def impurities(src: Path) -> Iterator[str]:
    """With the type alone defined, all of math/ must compile as one kernel's text."""
    files = sorted(src.glob("math/**/*.h"))
    for file in files:
        for word in sorted(set(re.findall(IMPURE, code_of(file)))):
            yield f"{file} names {word}: sizes and data must come as arguments"
    text = "".join(f'#include "{f.relative_to(src)}"\n' for f in files if not f.name.startswith("real_"))
    flags = ["-fsyntax-only", "-Wundef", "-Werror", f"-I{ROOT}/tests/emulator", f"-I{src}"]
    for dtype in range(4):
        words = ["cc", *flags, f"-DDTYPE={dtype}", "-xc", "-"]
        done = subprocess.run(words, input=text, capture_output=True, text=True)
        if done.returncode:
            yield f"the headers of math/ do not compile together:\n{done.stderr}"
            return


if __name__ == "__main__":
    source = Path(sys.argv[1] if sys.argv[1:] else ROOT / "src").resolve()
    faults = [
        fault for check in (crowded_folders, upward_includes, cycles, impurities) for fault in check(source)
    ]
    print(*(fault.replace(f"{source.parent}/", "") + "\n" for fault in faults), sep="", end="")
    sys.exit(bool(faults))
