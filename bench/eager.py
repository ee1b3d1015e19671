"""Time small eager operators against NumPy's, and print a Markdown table. What it measures is the cost of a call."""

import timeit

import numpy as np

import tenonrt as crt

CALLS = 2000
ROUNDS = 50

# Ours and NumPy's, on float32[4, 8].
CASES = [
    ("ops.add(a, b)", "np.add(a, b)"),
    ("a + b", "a + b"),
    ("a * 2.0", "a * 2.0"),
    ("a.add_(b)", "np.add(a, b, out=a)"),
    ("ops.relu(a)", "np.maximum(a, 0)"),
    ("ops.exp(b)", "np.exp(b)"),
    ("a @ w", "a @ w"),
    ("ops.reduce_sum(a, [1])", "a.sum(1, keepdims=True)"),
    ("ops.concat(a, b, axis=1)", "np.concatenate((a, b), axis=1)"),
    ("ops.transpose(a, perm=[1, 0])", "a.transpose(1, 0).copy()"),
    ("ops.reshape(a, [8, 4])", "a.reshape(8, 4).copy()"),
    ("a[1:3]", "a[1:3].copy()"),
]


def main() -> None:
    random = np.random.default_rng(0)
    arrays = {name: random.random(shape, np.float32) for name, shape in [("a", (4, 8)), ("b", (4, 8)), ("w", (8, 4))]}
    tensors = {name: crt.tensor(array) for name, array in arrays.items()}
    names: list[dict[str, object]] = [{"ops": crt.ops, **tensors}, {"np": np, **arrays}]
    print("| call | TenonRT, µs | NumPy, µs | ratio |\n| --- | ---: | ---: | ---: |")
    for case in CASES:
        timers = [timeit.Timer(statement, globals=known) for statement, known in zip(case, names, strict=True)]
        rounds = [[timer.timeit(CALLS) / CALLS * 1e6 for timer in timers] for _ in range(ROUNDS)]
        ours, theirs = np.min(rounds, axis=0)
        print(f"| `{case[0]}` | {ours:.2f} | {theirs:.2f} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main()
