"""Cut each model into three at random places, check the saved parts in other tools, and merge them back."""

import random
import resource
import sys
import tempfile
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper
from runtimes import load_onnxruntime, relative_error
from workloads import DECODERS, Feeds, Workload, argument_parser, model_path

import tenonrt as crt
from tenonrt.graph import ModelGraph, Node, NodeKind, merge, split

MEGABYTE = 10**6
GENERATED_LAYERS = 12
BOUND = 2e-5
BOOKKEEPING = 16 * MEGABYTE  # What the new graphs' nodes and names may take. Weights that were read would come on top.


@dataclass(frozen=True)
class Result:
    growth: int  # Of resident memory, over a split and a merge.
    elsewhere: float  # The error of the saved parts in ONNX Runtime.
    merged: float
    reopened: float  # The error of the saved parts, opened and merged.

    def passes(self) -> bool:
        return self.growth <= BOOKKEEPING and self.merged == 0 and max(self.elsewhere, self.reopened) <= BOUND


def generate(folder: Path, size: float) -> Path:
    """A stack of square products whose weights, in a file of their own, come to `size` bytes or a little more."""
    width = int((size / GENERATED_LAYERS / 4) ** 0.5) + 1
    matrix = np.random.default_rng(0).standard_normal((width, width), np.float32) / np.float32(width**0.5)
    nodes, weights = [], []
    with (folder / "generated.data").open("wb") as data:
        for layer in range(GENERATED_LAYERS):
            weight = TensorProto(name=f"w{layer}", data_type=TensorProto.FLOAT, dims=matrix.shape)
            weight.data_location = TensorProto.EXTERNAL
            for key, value in {"location": "generated.data", "offset": data.tell(), "length": matrix.nbytes}.items():
                weight.external_data.add(key=key, value=str(value))
            data.write(np.roll(matrix, layer, axis=0).data)
            weights.append(weight)
            nodes.append(helper.make_node("MatMul", [f"x{layer}", weight.name], [f"h{layer}"]))
            nodes.append(helper.make_node("Tanh", [f"h{layer}"], [f"x{layer + 1}"]))
    x, y = (helper.make_tensor_value_info(f"x{n}", TensorProto.FLOAT, ["batch", width]) for n in (0, GENERATED_LAYERS))
    graph = helper.make_graph(nodes, "generated", [x], [y], weights)
    path = model_path(folder, "generated")
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10), path)
    return path


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def random_thirds(graph: ModelGraph, seed: int) -> Callable[[Node], str]:
    names = [node.name for node in graph.nodes() if node.kind != NodeKind.Input]
    starts = sorted(random.Random(seed).sample(range(1, len(names)), 2))
    parts = {name: f"part{bisect(starts, position)}" for position, name in enumerate(names)}
    return lambda node: parts[node.name]


def answers(graph: ModelGraph, feeds: Feeds) -> Feeds:
    return {name: tensor.numpy() for name, tensor in zip(graph.output_names, graph.run(feeds), strict=True)}


def error_of(actual: Feeds, expected: Feeds) -> float:
    return relative_error([actual[name] for name in expected], list(expected.values()))


def run_elsewhere(paths: list[Path], feeds: Feeds) -> Feeds:
    """A value crosses under one name, so the parts can share one dictionary."""
    values = dict(feeds)
    for path in paths:
        onnx.checker.check_model(path, full_check=True)
        part = crt.io.OnnxModel.open(path)
        if part.outputs():
            run = load_onnxruntime(path, crt.get_num_threads())
            results = run({spec.name: values[spec.name] for spec in part.inputs()})
            values.update(zip((spec.name for spec in part.outputs()), results, strict=True))
    return values


def round_trip(path: Path, feeds: Feeds, seed: int, folder: Path) -> Result:
    source = crt.io.OnnxModel.open(path).compile()
    partition = random_thirds(source, seed)
    before = resident_bytes()
    parts, connections = split(source.clone(), partition, share_weights=True)
    merged, _ = merge({name: part.clone() for name, part in parts.items()}, connections)
    growth = resident_bytes() - before

    paths = {name: model_path(folder, name) for name in parts}
    for name, part in parts.items():
        part.save(paths[name], external_data=True)  # The checker is slow to parse gigabytes.
    expected = answers(source, feeds)
    is_alike = (merged.input_names, merged.output_names) == (source.input_names, source.output_names)
    merged_error = error_of(answers(merged, feeds), expected) if is_alike else np.inf
    elsewhere = error_of(run_elsewhere(list(paths.values()), feeds), expected)

    # Files do not remember their split, so an output that a later part reads is used up by its connection.
    reopened, _ = merge({name: crt.io.OnnxModel.open(paths[name]).compile() for name in parts}, connections)
    remaining = answers(reopened, feeds)
    return Result(growth, elsewhere, merged_error, error_of(remaining, {name: expected[name] for name in remaining}))


def main() -> str | None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="how many ways to cut each benchmark model")
    parser.add_argument("--generated", type=float, default=3, metavar="GB", help="a further model's size; 0 for none")
    options = parser.parse_args()

    misses = []
    print("| model | seed | memory grew, MB | error in ONNX Runtime | merged | reopened and merged | passes |")
    print("| --- | --: | --: | --: | --: | --: | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        cases = [(model_path(options.folder, name), seed) for name in options.models for seed in range(options.seeds)]
        if options.generated:
            cases.append((generate(Path(scratch), options.generated * 1e9), 0))
        for path, seed in cases:
            feeds = Workload(path.stem, batch=2, tokens=9, past=5 * (path.stem in DECODERS)).feeds(path)
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                result = round_trip(path, feeds, seed, Path(folder))
            errors = " | ".join(f"{error:.1e}" for error in (result.elsewhere, result.merged, result.reopened))
            verdict = "yes" if result.passes() else "NO"
            print(f"| {path.stem} | {seed} | {result.growth / MEGABYTE:.1f} | {errors} | {verdict} |", flush=True)
            if not result.passes():
                misses.append(f"{path.stem} with seed {seed}")
    return f"Failed: {'; '.join(misses)}" if misses else None


if __name__ == "__main__":
    sys.exit(main())
