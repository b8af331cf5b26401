"""Programs that use the library from outside."""

import os
import re
import subprocess

import numpy as np
import pytest

from support import BUILD, ROOT


def output_of(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_demo(device):
    printed = output_of(BUILD / "examples/normals", 96, device.device)
    assert float(re.search(r"mean error: (\S+) degrees", printed)[1]) < 1


def test_a_chain_of_calls_reports_the_first_failure(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(2))
    for source, target, cause in [
        ("none.npy", "w.npy", "load: none.npy"),
        ("a.npy", "/dev/full", "No space left"),
    ]:
        done = subprocess.run(
            [BUILD / "examples/eigenvalues", source, target], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 1 and cause in done.stderr
    assert os.listdir(tmp_path) == ["a.npy"]


def test_the_installed_library(tmp_path):
    prefix, example = tmp_path / "prefix", ROOT / "examples/eigenvalues.c"
    output_of("cmake", "--install", BUILD, "--prefix", prefix)
    assert output_of(prefix / "bin/reams", "--version").startswith("reams ")
    (folder,) = prefix.glob("**/pkgconfig")
    flags = output_of(
        "pkg-config", "--cflags", "--libs", "reams", env=os.environ | {"PKG_CONFIG_PATH": folder}
    )
    output_of(
        "cc",
        "-std=c11",
        "-pedantic",
        "-Werror",
        example,
        *flags.split(),
        f"-Wl,-rpath,{folder.parent}",
        "-o",
        tmp_path / "by_pc",
    )
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        find_package(reams 0.1 REQUIRED)
        foreach(library reams reams_static)
          add_executable(${{library}} {example})
          target_link_libraries(${{library}} reams::${{library}})
        endforeach()
    """)
    output_of("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path / "build")
    np.save(tmp_path / "a.npy", np.diag([2.0, 1]))
    for program in ["by_pc", "build/reams", "build/reams_static"]:
        output_of(tmp_path / program, tmp_path / "a.npy", tmp_path / "w.npy")
        assert np.load(tmp_path / "w.npy").tolist() == [1, 2]
        (tmp_path / "w.npy").unlink()


@pytest.mark.parametrize("library", ["libreams.so", "libreams.a"])
def test_exactly_the_header_is_exported(library):
    headers = "".join(file.read_text() for file in ROOT.glob("include/**/*.h"))
    header = re.sub(r"/\*.*?\*/", "", headers, flags=re.S)
    listed = output_of("nm", "--defined-only", "-D" if library.endswith("so") else "-g", BUILD / library)
    assert set(re.findall(r" [A-Z] (\w+)", listed)) == set(
        re.findall(r"(?<!typedef int32_t )\b(reams_\w+)\(", header)
    )
