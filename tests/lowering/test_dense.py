"""Products with constant weights: their epilogues, joining them, and the faster precisions."""

import numpy as np
import pytest
from networks import Network

import tenonrt as crt

TOLERANCES = {"highest": 2e-6, "high": 2e-5, "bf16": 2e-2}
PRECISIONS = pytest.mark.parametrize("precision", TOLERANCES)


def linear(net, x, depth, columns):
    return net.Add(net.MatMul(x, net.normal(depth, columns) / np.float32(depth**0.5)), net.normal(columns))


def product(x, weights, precision):
    net = Network(*x.shape)
    net.x = np.float32(x)
    graph = net.compile([net.MatMul("x", np.float32(weights))])
    graph.finalize(precision)
    return net.run(graph)[0]


@PRECISIONS
@pytest.mark.parametrize(
    ("shape", "columns"),
    [((1, 5), 4), ((1, 700), 333), ((13, 1100), 200), ((300, 385), 257), ((2, 400, 256), 256), ((197, 1600), 160)],
    ids=str,
)
def test_any_size_takes_its_bias_in_one_step(shape, columns, precision):
    net = Network(*shape)
    y = linear(net, "x", shape[-1], columns)
    assert net.check(y, precision=precision, tolerance=TOLERANCES[precision]) == {"Dense": 1}


@PRECISIONS
def test_a_vector_and_an_empty_batch_multiply(precision):
    for shape in [(256,), (0, 256)]:
        net = Network(*shape)
        net.check(linear(net, "x", 256, 256), precision=precision, tolerance=TOLERANCES[precision])


def number(value):
    return np.float32(value)


EPILOGUES = {
    "relu": lambda net, y: net.Relu(y),
    "clip": lambda net, y: net.Clip(y, number(-1), number(0.5)),
    "clip_above": lambda net, y: net.Clip(y, "", number(0.5)),
    "leaky": lambda net, y: net.LeakyRelu(y, alpha=0.3),
    "sigmoid": lambda net, y: net.Sigmoid(y),
    "hard_sigmoid": lambda net, y: net.HardSigmoid(y, alpha=0.3, beta=0.4),
    "hard_swish": lambda net, y: net.HardSwish(y),
    "silu": lambda net, y: net.Mul(y, net.Sigmoid(y)),
    "hard_silu": lambda net, y: net.Mul(net.HardSigmoid(y, alpha=1 / 6), y),
    "gelu": lambda net, y: net.Gelu(y),
    "gelu_tanh": lambda net, y: net.Gelu(y, approximate="tanh"),
    "tanh": lambda net, y: net.Tanh(y),
    "scale": lambda net, y: net.Mul(number(3), y),
    "divide": lambda net, y: net.Div(y, number(7)),
    "residual": lambda net, y: net.Add("x", y),
    "residual_first": lambda net, y: net.Relu(net.Add(y, "x")),
    "residual_last": lambda net, y: net.Add(net.Tanh(y), "x"),
    "gate": lambda net, y: net.Mul(net.Sigmoid(y), "x"),
}


@pytest.mark.parametrize("precision", ["highest", "high"])
@pytest.mark.parametrize("epilogue", EPILOGUES)
def test_what_follows_is_done_in_the_epilogue(epilogue, precision):
    net = Network(2, 270, 270)
    y = EPILOGUES[epilogue](net, linear(net, "x", 270, 270))
    assert net.check(y, precision=precision, tolerance=5e-5) == {"Dense": 1}


@pytest.mark.parametrize("epilogue", ["residual_first", "residual_last"])
def test_rows_that_are_computed_again_get_their_epilogue_once(epilogue):
    net = Network(40, 300)
    net.x[::3] *= np.float32(1e-20)
    net.check(EPILOGUES[epilogue](net, linear(net, "x", 300, 300)), precision="high")


LOOK_ALIKES = {
    "bias_of_rows": lambda net, y: net.Add(y, net.normal(8, 1)),
    "bias_of_higher_rank": lambda net, y: net.Add(y, net.normal(1, 1, 8)),
    "number_of_higher_rank": lambda net, y: net.Mul(y, net.normal(1, 1, 1)),
    "reciprocal": lambda net, y: net.Div(number(2), y),
    "square": lambda net, y: net.Mul(y, y),
    "double": lambda net, y: net.Add(y, y),
    "other_gate": lambda net, y: net.Mul(y, net.HardSigmoid(y)),
    "broadcast_residual": lambda net, y: net.Add(y, net.ReduceMax("x", [0])),
    "computed_bound": lambda net, y: net.Clip(y, net.ReduceMin("x", keepdims=0)),
    "own_result": lambda net, y: net.Add(y, net.Relu(y)),
}


@pytest.mark.parametrize("reader", LOOK_ALIKES)
def test_look_alikes_stay_outside(reader):
    net = Network(8, 8)
    steps = net.check(LOOK_ALIKES[reader](net, net.MatMul("x", net.normal(8, 8))))
    assert steps["Dense"] == 1
    assert steps.total() > 1


def test_a_result_that_is_also_an_output_is_kept():
    net = Network(3, 8)
    y = linear(net, "x", 8, 8)
    assert net.check(y, net.Relu(y)).total() == 2


@pytest.mark.parametrize(
    ("addend", "attributes", "op_type"),
    [
        ((9,), {}, "Dense"),
        ((1, 9), {"transB": 1}, "Dense"),
        ((9,), {"alpha": 2.0, "beta": 2.0}, "Dense"),
        ((9,), {"alpha": 2.0}, "Gemm"),
        ((9,), {"beta": 0.0}, "Gemm"),
        ((9, 1), {}, "Gemm"),
        ((9,), {"transA": 1}, "Gemm"),
        ((9, 9), {"alpha": 0.5, "beta": 0.5}, "Dense"),
    ],
    ids=str,
)
def test_gemm_is_lowered_where_its_factors_allow(addend, attributes, op_type):
    net = Network(9, 9)
    assert net.check(net.Relu(net.Gemm("x", net.normal(9, 9), net.normal(*addend), **attributes)))[op_type] == 1


@PRECISIONS
@pytest.mark.parametrize("attributes", [{}, {"perm": [1, 0]}, {"perm": [0, 1]}], ids=str)
def test_transposed_weights_are_read_where_they_lie(attributes, precision):
    net = Network(5, 300)
    y = net.MatMul("x", net.Transpose(net.normal(300, 300), **attributes))
    assert net.check(y, precision=precision, tolerance=TOLERANCES[precision]) == {"Dense": 1}


@PRECISIONS
def test_products_of_one_input_are_joined(precision):
    net = Network(290, 300)
    results = [linear(net, "x", 300, columns) for columns in (300, 8, 256, 100, 320)]
    results[2] = net.Relu(results[2])
    assert net.check(*results, precision=precision, tolerance=TOLERANCES[precision]) == {"Dense": 2}


def test_a_gate_multiplies_in_its_epilogue():
    net = Network(7, 32)
    gate, up = linear(net, "x", 32, 48), linear(net, "x", 32, 48)
    assert net.check(net.Mul(net.Mul(gate, net.Sigmoid(gate)), up)) == {"Dense": 2}


def test_a_product_of_a_shape_can_size_a_result():
    net = Network(2, 3, 5)
    sizes = net.MatMul(net.Cast(net.Shape("x"), to=1), np.float32([[1, 0, 2, 0], [0, 1, 0, 0], [0, 0, 0, 1]]))
    net.check(net.ConstantOfShape(net.Cast(sizes, to=7)), sizes)


def test_half_precision_is_lowered_too():
    net = Network(7, 300)
    x = net.Cast("x", to=10)
    y = net.Add(net.Relu(net.Add(net.MatMul(x, np.float16(net.normal(300, 300))), np.float16(net.normal(300)))), x)
    assert net.check(y, precision="high", tolerance=2e-3)["Dense"] == 1


def test_an_input_of_the_wrong_depth_is_blamed_on_a_node_of_the_graph():
    net = Network(2, 3, 8)
    graph = net.compile([net.Relu(net.MatMul("x", net.normal(8, 8)))], dynamic=True)
    graph.finalize()
    with pytest.raises(crt.InvalidArgumentError, match=r"'matmul0'.* 5 columns"):
        graph.run([net.normal(2, 3, 5)])


def outlier_with_small_weights(x, w):
    x[:, 7] *= 1e6
    w[7] *= 1e-6


def outlier_without_weights(x, w):
    x[::2, 7] = 1e12
    w[7] = 0


def large_weights_on_a_dead_channel(x, w):
    x[:, 9] = 0
    w[9, ::5] = 1e9


def rows_of_every_size(x, w):
    x *= np.logspace(-36, 36, len(x))[:, None]


def columns_of_every_size(x, w):
    w *= np.logspace(-36, 36, w.shape[1])


def opposite_extremes(x, w):
    x *= 1e37
    w *= 1e-40


def large_means(x, w):
    x += 30
    w += 30


def zeros(x, w):
    x[3] = w[:, 40:80] = 0


def not_finite(x, w):
    x[1, 2], x[4, 500], x[5], w[2, 3], w[70, 100], w[599, 200] = np.inf, np.nan, 0, 0, -np.inf, np.nan


@pytest.mark.parametrize(
    "spoil",
    [
        outlier_with_small_weights,
        outlier_without_weights,
        large_weights_on_a_dead_channel,
        rows_of_every_size,
        columns_of_every_size,
        opposite_extremes,
        large_means,
        zeros,
        not_finite,
    ],
)
def test_high_is_close_to_highest_on_hostile_numbers(spoil, monkeypatch):
    monkeypatch.setenv("TENONRT_FLUSH_SUBNORMALS", "0")  # Some of these numbers are subnormal.
    random = np.random.default_rng(1)
    x, w = random.standard_normal((45, 600)), random.standard_normal((600, 256))
    spoil(x, w)
    actual, expected = (np.float64(product(x, w, precision)) for precision in ("high", "highest"))
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    actual[~finite] = expected[~finite] = 0
    for axis in [0, 1] * 4:  # Rows and columns are brought to one size, so that none hides another.
        sizes = np.linalg.norm(expected, axis=axis, keepdims=True) + 1e-100
        actual, expected = actual / sizes, expected / sizes
    for axis in (0, 1):
        assert (np.linalg.norm(actual - expected, axis=axis) <= 1e-5 * np.linalg.norm(expected, axis=axis)).all()


def test_bf16_keeps_infinities_and_nans_in_their_places():
    random = np.random.default_rng(1)
    x, w = random.standard_normal((45, 600)), random.standard_normal((600, 256))
    not_finite(x, w)
    actual, expected = product(x, w, "bf16"), product(x, w, "highest")
    np.testing.assert_allclose(actual, expected, atol=0.5)


@PRECISIONS
def test_a_row_does_not_depend_on_the_rest_of_its_batch(precision):
    random = np.random.default_rng(2)
    x, w = random.standard_normal((23, 500)), random.standard_normal((500, 256))
    x[11, 3] = np.inf
    whole = product(x, w, precision)
    for rows in (slice(0, 1), slice(3, 10), slice(5, 23)):
        np.testing.assert_array_equal(product(x[rows], w, precision), whole[rows])


@PRECISIONS
@pytest.mark.parametrize("window", [{"kernel": (1, 1)}, {"kernel": (3, 3), "strides": [2, 2]}, {"kernel": (2, 5)}])
def test_convolutions_take_the_faster_precisions(window, precision):
    net = Network(2, 200, 13, 11)
    net.check(net.Relu(net.conv("x", 200, 250, **window)), precision=precision, tolerance=TOLERANCES[precision])
