"""Count operators after optimize() beside onnxslim's, check the saved models, and time one file to file."""

import contextlib
import importlib.metadata
import io
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

from extract import peak_megabytes
from runtimes import load_onnxruntime, relative_error
from workloads import Workload, argument_parser, model_path

import tenonrt as crt

BOUND = 2e-5


def with_tenonrt(source: Path, target: Path) -> tuple[float, float]:
    """The seconds from file to file, and the peak resident size of the process."""
    start = time.perf_counter()
    graph = crt.io.OnnxModel.open(source).compile()
    graph.optimize()
    graph.save(target)
    return time.perf_counter() - start, peak_megabytes()


def with_onnxslim(source: Path, target: Path) -> tuple[float, float]:
    import onnxslim  # Here, so that it is neither timed nor a part of the other's memory.

    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        onnxslim.slim(str(source), str(target))
    return time.perf_counter() - start, peak_megabytes()


def count(graph: crt.ModelGraph) -> int:
    return len(graph.nodes()) - len(graph.input_names)


def opened(path: Path) -> crt.ModelGraph:
    return crt.io.OnnxModel.open(path).compile()


def compare(model: str, source: Path, folder: Path) -> float:
    """Prints a row, and returns the error of the saved model in ONNX Runtime."""
    ours, theirs, newest = (folder / f"{name}.onnx" for name in ("ours", "theirs", "newest"))
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as processes:
        costs = [processes.apply(with_tenonrt, (source, ours)), processes.apply(with_onnxslim, (source, theirs))]
    graph = opened(source)
    report = graph.optimize()
    graph.save(newest, opset=24)
    feeds = Workload(model, batch=2, tokens=9, past=5 if "llama" in model else 0).feeds(source)
    error = relative_error(*(load_onnxruntime(path, 2)(feeds) for path in (ours, source)))
    saved, slim = count(opened(newest)), count(opened(theirs))
    cells = [model, report.nodes_before, report.nodes_after, saved, slim, f"{saved / slim:.0%}", f"{error:.0e}"]
    cells += [f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in costs]
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    return error


def main() -> str | None:
    options = argument_parser(__doc__).parse_args()
    print(f"TenonRT {crt.version()}, onnxslim {importlib.metadata.version('onnxslim')}.\n")
    print("| model | source | in memory | at opset 24 | onnxslim | share | error | TenonRT takes | onnxslim takes |")
    print("| --- |" + " --: |" * 8)
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        errors = {model: compare(model, model_path(options.folder, model), Path(folder)) for model in options.models}
    misses = [model for model, error in errors.items() if not error <= BOUND]
    return f"over {BOUND:g} in ONNX Runtime: {', '.join(misses)}" if misses else None


if __name__ == "__main__":
    sys.exit(main())
