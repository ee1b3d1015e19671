"""The check on which folder may include which."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "scripts" / "check_layers.py"


def check(root, source, line):
    files = {"include/tenonrt/run.h": "", "src/base/error.h": "", "src/graph/graph.h": "", source: f"\n{line}\n"}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("src/graph/edit.c", '#include "graph/graph.h"'),
        ("src/ops/shape/reshape.c", '#include "base/error.h"'),
        ("src/base/file.c", "#include <sys/stat.h>"),
        ("cli/main.c", '#include "tenonrt/run.h"'),
        ("python/tenonrt/api.pxd", 'cdef extern from "tenonrt/run.h" nogil:'),
    ],
)
def test_an_include_from_below_passes(tmp_path, source, line):
    result = check(tmp_path, source, line)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("src/base/file.c", '#include "graph/graph.h"'),
        ("src/kernels/vector/add.c", "#  include <graph/graph.h>"),
        ("src/base/file.c", '#include "../graph/graph.h"'),
        ("include/tenonrt/model.h", '#include "base/error.h"'),
        ("cli/main.c", '#include "../src/base/error.h"'),
        ("python/tenonrt/api.pxd", 'cdef extern from "base/error.h":'),
    ],
)
def test_an_include_from_above_or_within_fails(tmp_path, source, line):
    result = check(tmp_path, source, line)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{source}:2: ")


def test_a_folder_in_no_layer_fails(tmp_path):
    result = check(tmp_path, "src/extra/extra.c", "")
    assert result.returncode == 1
    assert "is in no layer" in result.stderr
