"""Time TenonRT, ONNX Runtime and OpenVINO in turns, and print Markdown tables."""

import argparse
import json
import platform
import random
import re
import statistics
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from runtimes import Run, load_onnxruntime, load_openvino, load_tenonrt, openvino_has_bfloat16, relative_error
from timing import TURN_SECONDS, median_times, print_header, print_row
from workloads import DECODERS, Feeds, Workload, argument_parser, model_path

import tenonrt as crt

PRECISIONS = ["highest", "high", "bf16"]
PEERS = ["ONNX Runtime", "OpenVINO"]
NARROW_PEER = "OpenVINO bf16"
DEFAULTS = ["high", *PEERS]
LOADERS: dict[str, Callable[[Path, int], Run]] = {
    **{precision: partial(load_tenonrt, precision=precision) for precision in PRECISIONS},
    "ONNX Runtime": load_onnxruntime,
    "OpenVINO": load_openvino,
    NARROW_PEER: partial(load_openvino, precision="bf16"),
}
STREAM_LENGTHS = range(8, 129, 3)


@dataclass
class Row:
    """One workload's figures by runtime, where TenonRT goes by its precisions."""

    workload: str
    milliseconds: dict[str, float]
    errors: dict[str, float]

    def speedups(self) -> dict[str, float]:
        """Of each precision, over the fastest peer that is at least as precise."""
        times = self.milliseconds
        rivals = {"highest": PEERS, "high": PEERS, "bf16": [*PEERS, NARROW_PEER]}
        return {
            ours: min(times[peer] for peer in rivals[ours] if peer in times) / times[ours]
            for ours in PRECISIONS
            if ours in times
        }

    def show(self) -> "Row":
        cells = [f"{ms:.2f} ({self.errors[name]:.0e})" for name, ms in self.milliseconds.items()]
        print_row(self.workload, *cells, *(f"{ratio:.2f}x" for ratio in self.speedups().values()))
        return self


class Contest:
    """One model, loaded into several runtimes."""

    def __init__(self, model: str, names: list[str], options: argparse.Namespace) -> None:
        self.path = model_path(options.folder, model)
        self.options = options
        self.reference = load_onnxruntime(self.path, options.threads, optimize=False)
        self.runs = {name: LOADERS[name](self.path, options.threads) for name in names}

    def _times(self, runs: list[Run], feeds: Feeds) -> list[float]:
        return median_times(runs, feeds, self.options.rounds, self.options.seconds)

    def _row(self, label: str, times: list[float], feeds: Feeds) -> Row:
        expected = self.reference(feeds)
        errors = {name: relative_error(run(feeds), expected) for name, run in self.runs.items()}
        return Row(label, dict(zip(self.runs, times, strict=True)), errors).show()

    def at(self, workload: Workload) -> Row:
        feeds = workload.feeds(self.path)
        return self._row(str(workload), self._times(list(self.runs.values()), feeds), feeds)

    def on_stream(self, label: str, workloads: list[Workload]) -> Row:
        """The mean time of a call, when each has another shape than the last."""
        stream = [workload.feeds(self.path) for workload in workloads]

        def through(run: Run) -> Run:
            return lambda _: [run(feeds)[0] for feeds in stream]

        times = self._times([through(run) for run in self.runs.values()], {})
        return self._row(label, [ms / len(stream) for ms in times], stream[0])

    def alone_and_together(self, workload: Workload) -> tuple[Row, Row]:
        """On one thread, and on all."""
        feeds = workload.feeds(self.path)
        singles = [LOADERS[name](self.path, 1) for name in self.runs]
        times = self._times([*singles, *self.runs.values()], feeds)
        alone = self._row(f"{workload}, one thread", times[: len(singles)], feeds)
        return alone, self._row(str(workload), times[len(singles) :], feeds)


def start_table(title: str, names: list[str]) -> None:
    ours = [name for name in names if name in PRECISIONS]
    columns = [f'"{name}"' if name in ours else name for name in names]
    print_header(title, "model", *columns, *(f'speed-up of "{name}"' for name in ours))


def models_table(options: argparse.Namespace) -> list[Row]:
    names = [name for name in LOADERS if name != NARROW_PEER or openvino_has_bfloat16()]
    start_table("Models:", names)
    rows = [Contest(model, names, options).at(Workload(model)) for model in options.models if model not in DECODERS]
    if rows:
        means = [statistics.geometric_mean(row.speedups()[ours] for row in rows) for ours in PRECISIONS]
        print_row(f"**geometric mean of these {len(rows)}**", *[""] * len(names), *(f"**{x:.2f}x**" for x in means))
    return rows


def shapes_table(options: argparse.Namespace) -> list[Row]:
    if "minilm" not in options.models:
        return []
    start_table("Other shapes:", DEFAULTS)
    contest = Contest("minilm", DEFAULTS, options)
    shapes = [Workload("minilm", tokens=16), Workload("minilm", tokens=512), Workload("minilm", batch=8)]
    stream = [Workload("minilm", tokens=length) for length in STREAM_LENGTHS]
    random.Random(0).shuffle(stream)
    return [*map(contest.at, shapes), contest.on_stream("minilm (a new length at every call)", stream)]


def threads_table(options: argparse.Namespace) -> list[Row]:
    rows: list[Row] = []
    start_table("Threads:", DEFAULTS)
    for model in [name for name in ("minilm", "resnet50", "mobilenetv3") if name in options.models]:
        alone, together = Contest(model, DEFAULTS, options).alone_and_together(Workload(model))
        gains = [alone.milliseconds[name] / together.milliseconds[name] for name in DEFAULTS]
        print_row(f"**gain from {options.threads} threads**", *(f"**{gain:.2f}x**" for gain in gains), "")
        rows += [alone, together]
    return rows


def decoders_table(options: argparse.Namespace) -> list[Row]:
    rows: list[Row] = []
    start_table("Decoders:", DEFAULTS)
    for model in [name for name in DECODERS if name in options.models]:
        rows += map(Contest(model, DEFAULTS, options).at, [Workload(model), Workload(model, tokens=1, past=128)])
    return rows


TABLES = {"models": models_table, "shapes": shapes_table, "threads": threads_table, "decoders": decoders_table}


def conditions(threads: int) -> dict[str, str]:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "machine": f"{named[1] if named else platform.machine()}, {threads} threads",
        "versions": f"TenonRT {crt.version()} ({crt.cpu_isa()}), ONNX Runtime {version('onnxruntime')}, "
        f"OpenVINO {version('openvino')}",
    }


def parse_options() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, help="by default, 6")
    parser.add_argument("--tables", nargs="+", choices=TABLES, help="by default, all")
    parser.add_argument("--quick", action="store_true", help="three rounds of shorter turns, and no decoders")
    parser.add_argument("--json", type=Path, help="where to write the figures too")
    options = parser.parse_args()
    options.rounds = options.rounds or (3 if options.quick else 6)
    options.seconds = TURN_SECONDS / 2 if options.quick else TURN_SECONDS
    options.tables = options.tables or [name for name in TABLES if name != "decoders" or not options.quick]
    return options


def main() -> None:
    options = parse_options()
    about = conditions(options.threads)
    print(
        f"{about['machine']}.\n{about['versions']}.\n"
        f"Each cell has the median time in ms over {options.rounds} interleaved rounds and, in brackets, the relative "
        "L2 error\nagainst ONNX Runtime with its graph optimizations off, which itself rounds to float32.\n"
        'A speed-up is over the faster peer; OpenVINO\'s bfloat16 counts only against "bf16".'
    )
    tables = {}
    for name in options.tables:
        tables[name] = [asdict(row) | {"speedups": row.speedups()} for row in TABLES[name](options)]
        if options.json:
            options.json.parent.mkdir(parents=True, exist_ok=True)
            options.json.write_text(json.dumps(about | tables, indent=2) + "\n")


if __name__ == "__main__":
    main()
