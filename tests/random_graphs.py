"""Seeded random graphs with dynamic dims, rich in what optimizers and memory planners get wrong."""

import random

import numpy as np
from models import compiled, ints, model, rand
from onnx import helper

import tenonrt as crt
from tenonrt.graph import OpCode

SIZES = [(1, 1), (2, 3), (3, 5), (40, 9)]


def feeds(batch, length):
    return [rand(batch, length, 4), rand(batch, length, 4, seed=1)]


class RandomGraph:
    """Grows through the public edits. A step that inference or a run refuses is undone."""

    def __init__(self, seed, steps=25):
        self.rng = random.Random(seed)
        dims = ["batch", "length", 4]
        self.graph = compiled(model([helper.make_node("Add", ["x", "u"], ["y"])], {"x": dims, "u": dims}))
        self.values = [*self.graph.inputs(), *self.graph.outputs()]
        makers = [getattr(self, name) for name in dir(self) if name.startswith("make_")]
        for _ in range(steps):
            try:
                with self.graph.transaction():
                    value = self.rng.choice(makers)(self.rng.choice(self.values[-4:] * 2 + self.values))
                    for sizes in SIZES[:3]:
                        self.graph.evaluate([value], feeds(*sizes))
                self.values += [value] if 0 < len(value.dims or []) < 6 else []
            except crt.InvalidArgumentError:
                pass
        for index, value in enumerate([self.values[-1], *self.rng.choices(self.values, k=2)]):
            self.graph.add_output(value, f"out{index}")

    def add(self, op_type, *inputs, **attributes):
        values = [x if x is None or isinstance(x, crt.graph.Value) else self.graph.add_constant(x) for x in inputs]
        return self.rng.choice(self.graph.add_node(OpCode[op_type], values, attributes).outputs)

    def axis(self, x):
        return self.rng.randrange(-len(x.dims), len(x.dims))

    def peer(self, x):
        return self.rng.choice(
            [value for value in self.values if value.dim_names == x.dim_names and value.dims == x.dims]
        )

    def make_unary(self, x):
        return self.add(self.rng.choice(["Neg", "Neg", "Relu", "Tanh", "Sigmoid", "Abs", "Identity", "Dropout"]), x)

    def make_binary(self, x):
        return self.add(self.rng.choice(["Add", "Sub", "Max", "Mul"]), x, self.add("Tanh", self.peer(x)))

    def make_twins(self, x):
        op_type, axes = self.rng.choice(["Softmax", "LpNormalization"]), [self.axis(x), self.axis(x)]
        first, second = (self.add(op_type, self.add("Sigmoid", x), axis=axis) for axis in axes)
        return self.add("Add", first, second)

    def make_scalar_arithmetic(self, x):
        number = np.full([1] * self.rng.randrange(5), self.rng.choice([1, 1, -0.0, 0, 0.5, 2]), np.float32)
        return self.add(self.rng.choice(["Add", "Sub", "Mul"]), *self.rng.sample([x, number], 2))

    def make_product(self, x):
        depth, columns = max(x.dims[-1], 1), self.rng.choice([1, 4, 6])
        product = self.add("MatMul", x, self.add("Transpose", rand(columns, depth) / depth))
        return self.add("Add", product, rand(columns)) if self.rng.random() < 0.7 else product

    def make_swish(self, x):
        return self.add("Mul", self.add("Sigmoid", x), self.rng.choice([x, x, self.peer(x)]))

    def make_normalization(self, x):
        axes = ints(self.rng.choice([-1, self.axis(x)]))
        centred = self.rng.choice([x, self.add("Sub", x, self.add("ReduceMean", x, axes))])
        variance = self.add("ReduceMean", self.add("Pow", centred, np.float32(2)), axes)
        return self.add("Div", centred, self.add("Sqrt", self.add("Add", variance, np.float32(0.1))))

    def make_casts(self, x):
        return self.add("Cast", self.add("Cast", x, to=self.rng.choice([crt.float64, crt.float32])), to=crt.float32)

    def make_transpose(self, x):
        return self.add("Transpose", x, perm=self.rng.sample(range(len(x.dims)), len(x.dims)))

    def make_view(self, x):
        op_type = self.rng.choice(["Unsqueeze", "Squeeze", "Flatten"])
        return (
            self.add(op_type, x, axis=self.axis(x))
            if op_type == "Flatten"
            else self.add(op_type, x, ints(self.axis(x)))
        )

    def make_computed_reshape(self, x):
        shape = self.add("Shape", self.peer(x))
        parts = [self.add("Gather", shape, ints(axis)) for axis in range(len(x.dims))]
        if self.rng.random() < 0.5:
            self.rng.shuffle(parts)
        if len(parts) > 1 and self.rng.random() < 0.5:
            parts[:2] = [self.add("Mul", *parts[:2])]
        if self.rng.random() < 0.5:
            parts[self.rng.randrange(len(parts))] = ints(-1)
        return self.add("Reshape", x, self.add("Concat", *parts, axis=0))

    def make_expand(self, x):
        return self.add("Expand", x, self.add("Shape", self.rng.choice(self.values)))

    def make_slices(self, x):
        for _ in range(self.rng.choice([1, 2])):
            start, end = self.rng.choice([0, 0, 1, -2]), self.rng.choice([2**63 - 1, 2**63 - 1, 3, -1])
            x = self.add("Slice", x, ints(start), ints(end), ints(self.axis(x)), ints(self.rng.choice([1, 1, 2])))
        return x

    def make_concat(self, x):
        return self.add("Concat", *[x, self.peer(x)][: self.rng.choice([1, 2, 2])], axis=self.axis(x))

    def make_split(self, x):
        return self.add("Split", x, axis=self.axis(x), num_outputs=2)
