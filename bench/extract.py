"""Extract the first half of BERT-base, file to file, beside onnx.utils.extract_model, each in a fresh process."""

import argparse
import multiprocessing
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import onnx.utils

import tenonrt as crt

Extractor = Callable[[Path, Path, list[str], list[str]], None]


def with_tenonrt(source: Path, target: Path, inputs: list[str], outputs: list[str]) -> None:
    graph = crt.io.OnnxModel.open(source).compile()
    crt.graph.extract(graph, map(graph.value, inputs), map(graph.value, outputs)).save(target)


def with_onnx(source: Path, target: Path, inputs: list[str], outputs: list[str]) -> None:
    onnx.utils.extract_model(source, target, inputs, outputs)


EXTRACTORS: dict[str, Extractor] = {"TenonRT": with_tenonrt, "onnx.utils.extract_model": with_onnx}


def peak_megabytes() -> float:
    """getrusage would count the peak of the process that started this one."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def measure(name: str, source: Path, inputs: list[str], outputs: list[str]) -> tuple[float, float, float]:
    """The seconds, the megabytes added to the peak resident size, and those of the result."""
    with tempfile.TemporaryDirectory(dir=source.parent) as folder:
        target = Path(folder, "half.onnx")
        before, start = peak_megabytes(), time.perf_counter()
        EXTRACTORS[name](source, target, inputs, outputs)
        result = time.perf_counter() - start, peak_megabytes() - before, target.stat().st_size / 1e6
        onnx.checker.check_model(target)
        return result


def first_half(source: Path) -> tuple[list[str], list[str]]:
    """From the inputs to the middle normalization, which in BERT-base ends the sixth layer."""
    graph = crt.io.OnnxModel.open(source).compile()
    norms = [node for node in graph.nodes() if node.op_code == crt.graph.OpCode.LayerNormalization]
    return graph.input_names, [norms[len(norms) // 2].output(0).name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="bert.onnx, as export.py writes it")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    inputs, outputs = first_half(arguments.model)
    results: dict[str, list[tuple[float, float, float]]] = {name: [] for name in EXTRACTORS}
    for _ in range(arguments.rounds):
        for name, rows in results.items():
            with multiprocessing.get_context("spawn").Pool(1) as process:
                rows.append(process.apply(measure, (name, arguments.model, inputs, outputs)))
    print("| | median, s | added to the peak resident size, MB | file, MB |\n| --- | --- | --- | --- |")
    for name, rows in results.items():
        seconds, added, size = zip(*rows, strict=True)
        print(f"| {name} | {statistics.median(seconds):.3f} | {max(added):.0f} | {size[0]:.0f} |")


if __name__ == "__main__":
    main()
