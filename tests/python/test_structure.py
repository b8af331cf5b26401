"""The lint of src/'s structure finds each kind of fault."""

import subprocess
import sys

import pytest

from support import ROOT

SOUND = {
    "src/math/lane/one.h": "/* of no record */\nstatic int one(int rows) { return rows; }\n",
    "src/core/low.h": "",
    "src/core/low.c": '#include "core/low.h"\n#include "math/lane/one.h"\n',
    "src/core/high.h": '#include "core/low.h"\n',
    "src/io/file.h": '#include "core/high.h"\n',
    "src/net/net.h": "",
}


def faults_with(files, folder):
    for name, text in (SOUND | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    words = [sys.executable, ROOT / "scripts/structure.py", folder / "src"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (bool(done.stdout), "")
    return done.stdout


def test_a_sound_tree_passes(tmp_path):
    assert faults_with({}, tmp_path) == ""


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({"src/math/two.h": '#include "core/low.h"'}, "two.h includes src/core/low.h"),
        ({"src/math/two.h": "#define SIZE ROWS"}, "names ROWS"),
        ({"src/math/two.h": "struct record;"}, "names record"),
        ({"src/math/two.h": "int two[PITCH];"}, "do not compile together"),
        ({"src/math/two.h": "static int one(void) { return 1; }"}, "do not compile together"),
        ({"src/net/net.h": '#include "../io/file.h"'}, "not in a lower layer"),
        ({"src/core/low.c": '#include "core/high.h"'}, "a cycle of includes"),
        ({"cli/main.c": '#include "core/low.h"'}, "only include/"),
        ({"src/new/a.h": ""}, "src/new is in no layer"),
        ({f"src/io/{k}.c": "" for k in range(30)}, "src/io has 31 files"),
    ],
)
def test_a_fault_is_named(files, fault, tmp_path):
    assert fault in faults_with(files, tmp_path)
