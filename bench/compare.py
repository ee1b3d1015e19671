"""Time TenonRT, ONNX Runtime and OpenVINO in turns, and print a Markdown table."""

import argparse
import platform
import re
import statistics
import time
from importlib.metadata import version
from pathlib import Path

from runtimes import Run, load_onnxruntime, load_openvino, load_tenonrt, relative_error
from workloads import DECODERS, Feeds, Workload, argument_parser, model_path

import tenonrt as crt

NAMES = ["TenonRT", "ONNX Runtime", "OpenVINO"]
PEERS = NAMES[1:]

WARM_UP_SECONDS = 0.1
TURN_SECONDS = 0.4
LEAST_RUNS = 2
NAP_SECONDS = 0.02
MOST_NAPS = 100


def wait_until_idle() -> None:
    """A runtime's workers spin on after a run, and would take the cores from the next one."""
    for _ in range(MOST_NAPS):
        before = time.process_time()
        time.sleep(NAP_SECONDS)
        if time.process_time() - before < NAP_SECONDS / 20:
            return
    raise RuntimeError("some runtime's threads never rest, so no timing would be fair")


def repeat(run: Run, feeds: Feeds, seconds: float) -> list[float]:
    """The milliseconds of each run, for about so long."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < LEAST_RUNS:
        run(feeds)
        times.append((time.perf_counter() - start) * 1000)
    return times


def median_times(runs: list[Run], feeds: Feeds, rounds: int) -> list[float]:
    """Each round gives every runtime a turn, and starts with another one."""
    times: list[list[float]] = [[] for _ in runs]
    for first in range(rounds):
        for turn in range(len(runs)):
            index = (first + turn) % len(runs)
            wait_until_idle()
            repeat(runs[index], feeds, WARM_UP_SECONDS)
            times[index] += repeat(runs[index], feeds, TURN_SECONDS)
    return [statistics.median(samples) for samples in times]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare(workload: Workload, options: argparse.Namespace) -> list[float]:
    """Print the workload's row, and return our speed over each peer's."""
    path = model_path(options.folder, workload.model)
    feeds = workload.feeds(path)
    expected = load_onnxruntime(path, options.threads, optimize=False)(feeds)
    runs = [
        load_tenonrt(path, options.threads, options.precision),
        load_onnxruntime(path, options.threads),
        load_openvino(path, options.threads),
    ]
    errors = [relative_error(run(feeds), expected) for run in runs]
    times = median_times(runs, feeds, options.rounds)
    ratios = [theirs / times[0] for theirs in times[1:]]
    cells = [f"{ms:.2f} ({error:.0e})" for ms, error in zip(times, errors, strict=True)]
    print_row(workload, *cells, *(f"{ratio:.2f}x" for ratio in ratios))
    return ratios


def print_conditions(options: argparse.Namespace) -> None:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"{named[1] if named else platform.machine()}, {options.threads} threads.\n"
        f'TenonRT {crt.version()} ({crt.cpu_isa()}, precision "{options.precision}"), '
        f"ONNX Runtime {version('onnxruntime')}, OpenVINO {version('openvino')} (float32).\n"
        f"Each cell has the median time in ms over {options.rounds} interleaved rounds and, in "
        "brackets, the relative L2 error\nagainst ONNX Runtime with its graph optimizations off, "
        "which itself rounds to float32.\nA ratio above 1 means that TenonRT is faster.\n"
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--precision", default="high", choices=["highest", "high", "bf16"])
    options = parser.parse_args()

    print_conditions(options)
    print_row("model", *NAMES, *(f"against {peer}" for peer in PEERS))
    print_row("---", *["--:"] * (len(NAMES) + len(PEERS)))
    ratios = [compare(Workload(name), options) for name in options.models if name not in DECODERS]
    if ratios:
        means = map(statistics.geometric_mean, zip(*ratios, strict=True))
        label = f"**geometric mean of these {len(ratios)}**"
        print_row(label, *[""] * len(NAMES), *(f"**{mean:.2f}x**" for mean in means))
    for name in options.models:
        if name in DECODERS:
            compare(Workload(name), options)
            compare(Workload(name, tokens=1, past=128), options)


if __name__ == "__main__":
    main()
