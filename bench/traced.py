"""Time the MiniLM of examples/minilm.py, compiled, and the published ONNX file in turns, and print a Markdown table."""

import argparse
import sys
from pathlib import Path

import numpy as np
from runtimes import Outputs, load_tenonrt, relative_error
from timing import median_times, print_row
from workloads import Feeds

import tenonrt as crt

SHAPES = [(1, 16), (1, 128), (8, 128)]


def main() -> None:
    sys.path.append(str(Path(__file__).parent.parent / "examples"))
    import demo
    import minilm

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=crt.get_num_threads())
    parser.add_argument("--precision", default="high")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    published = Path(demo.download("onnx/model.onnx"))
    imported = load_tenonrt(published, options.threads, options.precision)
    encode = crt.compile(minilm.pretrained(), minilm.SIGNATURE, crt.graph.CaptureOptions(precision=options.precision))

    def compiled(feeds: Feeds) -> Outputs:
        return [encode(**feeds).numpy()]

    print_row("batch x tokens", "compiled, ms", "imported, ms", "ratio", "relative difference")
    print_row("---", *["---:"] * 4)
    for batch, tokens in SHAPES:
        ids = np.random.default_rng(0).integers(minilm.VOCABULARY, size=(batch, tokens))
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        ours, theirs = median_times([compiled, imported], feeds, options.rounds)
        error = relative_error(compiled(feeds), imported(feeds))
        print_row(f"{batch} x {tokens}", f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}", f"{error:.1e}")
    if encode.state is not crt.graph.CaptureState.Compiled:
        sys.exit("the model was not captured, so these are the times of eager operators")


if __name__ == "__main__":
    main()
