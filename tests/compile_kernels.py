"""compile_kernels.py LOG...: compiles with the real NVRTC the kernels in the emulator's sources.log files.

The H100 gets each variant of each family in the greatest type and size that was seen. Each other card gets
a variant of every family, in the least. It also sees that the team functions keep to their registers when
they share a kernel, and that the kernels of bench/fused.py and of the spots in bench/fits.py do, but for
the gradients of 16 and 32 states.

With --all, those count too, and every kernel is compiled for every card, with every optimisation.
"""

import ctypes
import itertools
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
HEADERS = [*SOURCE.glob("math/**/*.h"), *SOURCE.glob("kernels/**/*.h")]
HEADERS += [SOURCE / "core/record.h", SOURCE / "core/parameters.h"]
# For each architecture, the KiB of shared memory that a block may have. CUDA 13 has dropped the first.
CARDS = {70: 96, 75: 64, 80: 163, 86: 99, 89: 99, 90: 227, 100: 227, 120: 99}


def strings(items):
    return (ctypes.c_char_p * len(items))(*(item.encode() for item in items))


def compiler_log(nvrtc, source, architecture, *options):
    """None if it fails."""
    source = re.sub(r"(?<=SHARED_LIMIT )\d+", str(CARDS[architecture] << 10), source)
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    texts, names = [h.read_text() for h in HEADERS], [str(h.relative_to(SOURCE)) for h in HEADERS]
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), source.encode(), None, len(names), strings(texts), strings(names)
    )
    options = [f"-arch=sm_{architecture}", "--std=c++17", *options]
    result = nvrtc.nvrtcCompileProgram(program, len(options), strings(options))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    if result:
        print(f"sm_{architecture}:\n{source[:400]}\n{log.value.decode()}")
    return None if result else log.value.decode()


def compiles(nvrtc, source, architecture):
    major, minor = ctypes.c_int(), ctypes.c_int()
    nvrtc.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    may_hurry = (major.value, minor.value) >= (12, 9) and "--all" not in sys.argv
    return compiler_log(nvrtc, source, architecture, *["--Ofast-compile=mid"] * may_hurry) is not None


def keeps_to_registers(nvrtc, title, source):
    # From its cache, NVRTC would report nothing.
    log = compiler_log(nvrtc, source + f"// {time.time()}", 90, "--ptxas-options=-v") or ""
    print(f"{title}:", *re.findall(r"\d+ bytes stack.*|\d+ registers", log))
    return re.search(r"\b0 bytes stack frame, 0 bytes spill stores", log) is not None


def composed_teams():
    text = Path(__file__).with_name("composed_teams.h").read_text()
    return {f"Six teams of order {n}": f"#define DTYPE 0\n#define N {n}\n{text}" for n in (16, 32)}


PREPARE_BENCHMARK = """
import sys, reams, fits, fused_cases
programs = {case.name: (case.fused(), case.inputs(70)) for case in fused_cases.all_cases()}
programs["spots"] = reams.fuse(fits.SPOTS.fit), [fits.SPOTS.data(70)]
for name, (function, inputs) in programs.items():
    if name in ("kalman-16-gradient", "kalman-32-gradient") and "--all" not in sys.argv:
        continue
    seen = set(reams.events("cuda"))
    function.trace(*(reams.Tensor(a, "cuda") for a in inputs)).prepare(return_info=True)
    for event in set(reams.events("cuda")) - seen:
        if "reams_fused" in event.name:
            print(name, event.name.split()[-1])
"""


def benchmark_kernels():
    """The name of each, by which the emulator's log then has its text."""
    command = [SOURCE.parent / "scripts/with-gpu.sh", SOURCE.parent / "build/release", sys.executable]
    words = subprocess.check_output(
        [*command, "-c", PREPARE_BENCHMARK, *sys.argv], cwd=SOURCE.parent / "bench", text=True
    )
    return sorted(words.splitlines())


def constant(source, name):
    """A fused kernel has only a type, which then stands for the rest too."""
    return int((re.search(rf"#define {name} (\S+)", source) or re.search(r"#define DTYPE (\S+)", source))[1])


def compilers():
    """An NVRTC for each card that one knows: the system's, or else pip's."""
    files = ["libnvrtc.so.13", "libnvrtc.so.12"]
    files += [file for folder in sys.path for file in Path(folder).glob("nvidia/*/lib/libnvrtc.so.1[23]")]
    found = {}
    for file in files:
        try:
            nvrtc = ctypes.CDLL(file)
        except OSError:
            continue
        known = (ctypes.c_int * 256)()
        nvrtc.nvrtcGetSupportedArchs(known)
        found = dict.fromkeys(CARDS.keys() & set(known), nvrtc) | found
    return found


def choose(sources, cards):
    families = {}
    for source in sorted(sources, key=lambda s: (constant(s, "DTYPE"), constant(s, "ROWS"), len(s), s)):
        family = re.search(r"reams_fused_[a-z]+", source) or re.search(r"kernels/\w+/\w+\.h", source)
        variants = families.setdefault(family[0], {})
        variants.setdefault(constant(source, "VARIANT"), []).append(source)
    others = [card for card in cards if card != 90]
    for variants in families.values():
        yield from ((seen[-1], 90) for seen in variants.values())
        least = [seen[0] for seen in variants.values()]
        yield from zip(itertools.cycle(least), others)


def main():
    benchmark = benchmark_kernels()
    logs = [Path(word).read_text() for word in sys.argv[1:] if Path(word).exists()]
    nvrtc = compilers()
    if not logs or not nvrtc:
        print("Kernels not compiled with NVRTC: that needs it installed, and a run of the emulator")
        return 0
    sources, cards = {s for s in "".join(logs).split("\f") if "KERNEL_NAME" in s}, sorted(nvrtc)
    chosen = list(itertools.product(sources, cards) if "--all" in sys.argv else choose(sources, cards))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failed = list(pool.map(lambda job: compiles(nvrtc[job[1]], *job), chosen)).count(False)
        watched = composed_teams() | {line: s for line in benchmark for s in sources if line.split()[1] in s}
        is_lean = all(list(pool.map(lambda job: keeps_to_registers(nvrtc[90], *job), watched.items())))
    print(f"NVRTC compiled {len(chosen) - failed} of {len(chosen)} kernels, for", *(f"sm_{c}" for c in cards))
    for card in sorted(CARDS.keys() - nvrtc.keys()):
        print(f"Nothing was compiled for sm_{card}: no NVRTC here knows it")
    return failed > 0 or not is_lean or len(watched) < 2 + len(benchmark)


if __name__ == "__main__":
    sys.exit(main())
