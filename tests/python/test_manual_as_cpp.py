"""The first program of the C manual is C++ too."""

import shutil

import pytest

from support import BUILD, ROOT
from test_c_programs import output_of
from test_manual import snippets


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_the_first_example_compiles_as_cpp(tmp_path):
    code, printed = next(case.values for case in snippets("c") if case.id == "c.md")
    (tmp_path / "program.cpp").write_text(code)
    flags = ["-std=c++11", "-pedantic", "-Wall", "-Werror", f"-I{ROOT}/include", f"-Wl,-rpath,{BUILD}"]
    output_of("c++", *flags, "program.cpp", BUILD / "libreams.so.0", "-o", "program", cwd=tmp_path)
    assert output_of(tmp_path / "program", cwd=tmp_path) == printed
