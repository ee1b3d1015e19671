"""The installed C library, as its users meet it."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from onnx import helper, numpy_helper
from program import declare, save_model

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build" / "release"  # Shared with the C tests, so that the library is built once.
EXAMPLE = ROOT / "examples" / "c"


def output_of(*command, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has since been moved."""
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "-S", ROOT, "-B", BUILD, CMAKE_GENERATOR="Ninja")
    output_of("cmake", "--build", BUILD, "--target", "tenonrt_cli")
    output_of("cmake", "--install", BUILD, "--prefix", folder / "installed")
    return (folder / "installed").rename(folder / "moved")


@pytest.fixture
def library(prefix):
    return next(prefix.rglob("libtenonrt.so"))


@pytest.fixture
def model(tmp_path):
    """Takes [1, 2] to [7, 10]."""
    weight = numpy_helper.from_array(np.float32([[1, 2], [3, 4]]), "w")
    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    return save_model(tmp_path / "model.onnx", [node], [declare("x", dims=["batch", 2])], [declare("y")], [weight])


def test_the_example_builds_through_pkg_config(library, model, tmp_path):
    flags = output_of("pkg-config", "--cflags", "--libs", "tenonrt", PKG_CONFIG_PATH=library.parent / "pkgconfig")
    strict = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    output_of("cc", *strict, EXAMPLE / "predict.c", "-o", tmp_path / "predict", *shlex.split(flags))
    assert output_of(tmp_path / "predict", model, "1", "2", LD_LIBRARY_PATH=library.parent).split() == ["7", "10"]


def test_the_example_builds_through_the_cmake_package(prefix, model, tmp_path):
    output_of("cmake", "-S", EXAMPLE, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path)
    assert output_of(tmp_path / "predict", model, "1", "2").split() == ["7", "10"]


def test_the_program_finds_the_library_installed_with_it(prefix, model):
    assert str(prefix) in output_of("ldd", prefix / "bin" / "tenonrt")
    assert "Runnable: yes" in output_of(prefix / "bin" / "tenonrt", "info", model)


def test_the_library_exports_what_the_headers_declare_and_no_more(prefix, library):
    exported = set(output_of("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split())
    headers = "".join(path.read_text() for path in (prefix / "include" / "tenonrt").glob("*.h"))
    assert exported == set(re.findall(r"^TN_API [^(]*\b(tn_\w+)\(", headers, re.MULTILINE))


def test_the_library_is_versioned_and_needs_only_the_c_library(library):
    section = output_of("readelf", "--dynamic", library)
    assert re.search(r"\(SONAME\).*\[libtenonrt\.so\.\d+\]", section)
    needed = {name for name in re.findall(r"\(NEEDED\).*\[(.*)\.so", section) if not name.startswith("ld-")}
    assert {"libc"} <= needed <= {"libc", "libm", "libpthread"}
