"""The installed library, as its users in C and C++ meet it."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from onnx import helper, load, numpy_helper
from program import declare, save_model

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build" / "release"  # Shared with the C tests, so that the library is built once.
EXAMPLES = ROOT / "examples"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
SANITIZE = "-fsanitize=address,undefined -fno-sanitize-recover=all"


def output_of(*command, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_with_cmake(source, folder, prefix, *flags):
    options = " ".join([*STRICT, *flags])
    output_of("cmake", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", CFLAGS=options, CXXFLAGS=options)
    output_of("cmake", "--build", folder)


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
    output_of("cc", "-std=c11", *STRICT, EXAMPLES / "c" / "predict.c", "-o", tmp_path / "predict", *shlex.split(flags))
    assert output_of(tmp_path / "predict", model, "1", "2", LD_LIBRARY_PATH=library.parent).split() == ["7", "10"]


def test_the_c_examples_build_through_the_cmake_package(prefix, tmp_path):
    build_with_cmake(EXAMPLES / "c", tmp_path, prefix, SANITIZE)
    output_of(tmp_path / "trace", tmp_path / "traced.onnx")
    assert output_of(tmp_path / "predict", tmp_path / "traced.onnx", "1", "2").split() == ["7", "0"]


def test_the_cxx_example_gives_a_model_a_head(prefix, model, tmp_path):
    build_with_cmake(EXAMPLES / "cxx", tmp_path, prefix)
    saved = tmp_path / "classifier.onnx"
    probability = 1 / (1 + np.exp(7 - 10))
    words = output_of(tmp_path / "add_head", model, saved, "1", "2").split()
    assert words[:3] == ["class", "1,", "probability"]
    assert float(words[3]) == pytest.approx(probability, rel=1e-5)
    assert [output.name for output in load(saved).graph.output] == ["class", "probability"]


def test_the_cxx_tests_pass_under_sanitizers(prefix, tmp_path, monkeypatch):
    build_with_cmake(ROOT / "tests" / "cxx", tmp_path, prefix, SANITIZE)
    monkeypatch.chdir(tmp_path)
    assert "passed" in output_of(tmp_path / "cxx_tests")


def test_the_cxx_in_the_documentation_runs(prefix, library, tmp_path):
    blocks = re.findall(r"^```cpp\n(.*?)^```", (ROOT / "docs" / "c-and-cxx.md").read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    source = tmp_path / "page.cpp"
    source.write_text("#include <tenonrt/tenonrt.hpp>\nint main() {\n" + "".join(blocks) + "}\n")
    output_of("c++", "-std=c++17", *STRICT, "-I", prefix / "include", source, library, "-o", tmp_path / "page")
    output_of(tmp_path / "page", LD_LIBRARY_PATH=library.parent)


@pytest.mark.parametrize(("language", "standard"), [("c", "c17"), ("c++", "c++17")])
def test_each_c_header_compiles_by_itself(prefix, language, standard):
    headers = [path for path in (prefix / "include" / "tenonrt").glob("*.h") if path.name != "op_list.h"]
    output_of("cc", "-x", language, f"-std={standard}", *STRICT, "-fsyntax-only", "-I", prefix / "include", *headers)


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
