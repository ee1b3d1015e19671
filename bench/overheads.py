"""What serving a model costs besides its runs: start-up and its memory, a call, and being idle."""

import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper
from runtimes import load_onnxruntime, load_tenonrt
from timing import print_header, print_row, wait_until_idle
from workloads import Workload, argument_parser, model_path

import tenonrt as crt

CALLS = 2000
CALL_ROUNDS = 50
IDLE_SECONDS = 1.0

# A process imports only the runtime that it measures, since the peak counts everything, and keeps its model, so that
# freeing it is not timed.
START = """
import re, sys, time, numpy, {module}
path, feeds, threads = sys.argv[1], dict(numpy.load(sys.argv[2])), int(sys.argv[3])
start = time.perf_counter()
{first_run}
print(time.perf_counter() - start, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
STARTS = {
    "TenonRT": START.format(
        module="tenonrt", first_run="(model := tenonrt.onnx.load(path, threads=threads)).run(feeds)"
    ),
    "ONNX Runtime": START.format(
        module="onnxruntime",
        first_run="options = onnxruntime.SessionOptions()\noptions.intra_op_num_threads = threads\n"
        "(model := onnxruntime.InferenceSession(path, options, ['CPUExecutionProvider'])).run(None, feeds)",
    ),
}


def start_afresh(program: str, *arguments: object) -> tuple[float, float]:
    """The milliseconds to the first result, and the peak in bytes."""
    seconds, kibibytes = subprocess.check_output([sys.executable, "-c", program, *map(str, arguments)]).split()
    return float(seconds) * 1000, float(kibibytes) * 1024


def report_start(path: Path, workload: Workload, threads: int, rounds: int) -> None:
    with tempfile.NamedTemporaryFile(suffix=".npz") as feeds:
        np.savez(feeds.name, allow_pickle=False, **workload.feeds(path))
        starts = [[start_afresh(text, path, feeds.name, threads) for text in STARTS.values()] for _ in range(rounds)]
    times, peaks = np.median(starts, axis=0).T
    size = path.stat().st_size
    cells = [f"{ms:.0f} ms (at best {best:.0f})" for ms, best in zip(times, np.min(starts, axis=0)[:, 0], strict=True)]
    print_row(f"{workload.model}: from opening to the first result", *cells)
    print_row(f"{workload.model}: peak memory", *(f"{x / 1e6:.0f} MB, {x / size:.2f}x the file" for x in peaks))


def report_call() -> None:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 8]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "one", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    ours = crt.io.OnnxModel.open(model).compile()
    ours.finalize()
    theirs = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    names = {"ours": ours, "theirs": theirs, "feeds": {"x": np.ones((1, 8), np.float32)}}
    calls = ["ours.run(feeds)", "ours.run(feeds)[0].numpy()", "theirs.run(None, feeds)"]
    rounds = [[timeit.timeit(call, globals=names, number=CALLS) for call in calls] for _ in range(CALL_ROUNDS)]
    bare, to_numpy, peer = (statistics.median(times) / CALLS * 1e6 for times in zip(*rounds, strict=True))
    print_row("a call of a one-operator graph", f"{bare:.2f} µs, or {to_numpy:.2f} µs to NumPy", f"{peer:.2f} µs")


def report_idleness(path: Path, workload: Workload, threads: int) -> None:
    cells = []
    for run in load_tenonrt(path, threads, "high"), load_onnxruntime(path, threads):
        wait_until_idle()
        run(workload.feeds(path))
        before = time.process_time()
        time.sleep(IDLE_SECONDS)
        cells.append(f"{(time.process_time() - before) * 1000:.1f} ms")
    print_row(f"CPU time in the {IDLE_SECONDS:g} s after a run", *cells)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.set_defaults(models=["bert"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5, help="of fresh processes")
    options = parser.parse_args()

    print_header(f"With {options.threads} threads:", "", *STARTS)
    for model in options.models:
        report_start(model_path(options.folder, model), Workload(model), options.threads, options.rounds)
    report_call()
    report_idleness(model_path(options.folder, model), Workload(model), options.threads)


if __name__ == "__main__":
    main()
