"""compile_kernels.py LOG...: compiles with the real NVRTC the kernels in the emulator's sources.log files.

Each kernel is compiled for sm_80 in the least type and size that was seen, and for sm_90 in the greatest.
With --all, every type and size is compiled for both.
"""

import ctypes
import ctypes.util
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
HEADERS = [*SOURCE.glob("kernels/**/*.h"), SOURCE / "core/record.h"]


def strings(items):
    return (ctypes.c_char_p * len(items))(*(item.encode() for item in items))


def compiles(nvrtc, source, architecture):
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    texts, names = [h.read_text() for h in HEADERS], [str(h.relative_to(SOURCE)) for h in HEADERS]
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), source.encode(), None, len(names), strings(texts), strings(names)
    )
    result = nvrtc.nvrtcCompileProgram(program, 2, strings([f"-arch=sm_{architecture}", "--std=c++17"]))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    if result:
        print(f"sm_{architecture}:\n{source}{log.value.decode()}")
    return result == 0


def constant(source, name):
    return int(re.search(rf"#define {name} (\S+)", source)[1])


def main():
    logs = [Path(word).read_text() for word in sys.argv[1:] if Path(word).exists()]
    library = ctypes.util.find_library("nvrtc")
    if not logs or not library:
        print("Kernels not compiled with NVRTC: it needs the CUDA toolkit, and a run of the emulator")
        return 0
    kernels = {}
    for source in set("".join(logs).split("\f")) - {""}:
        name = re.search(r"kernels/gpu/(\w+)\.h", source)[1]
        kernels.setdefault((name, constant(source, "VARIANT")), []).append(source)
    chosen = set()
    for sources in kernels.values():
        sources.sort(key=lambda s: (constant(s, "DTYPE"), constant(s, "ROWS"), s))
        chosen |= {(source, 80) for source in (sources if "--all" in sys.argv else sources[:1])}
        chosen |= {(source, 90) for source in (sources if "--all" in sys.argv else sources[-1:])}

    nvrtc = ctypes.CDLL(library)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failed = list(pool.map(lambda job: compiles(nvrtc, *job), chosen)).count(False)
    print(f"NVRTC compiled {len(chosen) - failed} of {len(chosen)} kernels")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
