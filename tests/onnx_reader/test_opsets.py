"""Operators keep the meaning of the opset that their model imports."""

import numpy as np
import onnx.defs
import pytest
from models import build, compiled, computes, ints, model, rand, refused, softmax
from ops.oracle import check_operator, operator_model, run_operator

import tenonrt as crt

CUBE = rand(2, 3, 4)
IMAGE = rand(1, 4, 5, 7)
STATISTICS = [np.abs(rand(3, seed=seed)) + 0.5 for seed in range(4)]
REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"


def floats(*values):
    return np.array(values, np.float32)


def versions(op_type, first=7, before=23):
    """The first opset, and each later one in which the operator changed."""
    changes = {s.since_version for s in onnx.defs.get_all_schemas_with_history() if (s.domain, s.name) == ("", op_type)}
    return sorted({first} | {version for version in changes if first < version < before})


def cases(op_type, first, before, inputs, **options):
    return [pytest.param(op_type, v, inputs, options, id=f"{op_type}-{v}") for v in versions(op_type, first, before)]


CHANGED = [
    *cases("Squeeze", 7, 13, [rand(1, 3, 1)], axes=[2]),
    *cases("Squeeze", 7, 23, [rand(1, 3, 1)]),
    *cases("Unsqueeze", 7, 13, [CUBE], axes=[0, 4]),
    *cases("Split", 7, 13, [CUBE], axis=2, split=[1, 3], outputs=2),
    *cases("Split", 7, 18, [CUBE], axis=1, outputs=3),
    *cases("Split", 13, 18, [CUBE, ints(3, 1)], axis=2, outputs=2),
    *cases("Slice", 7, 10, [CUBE], starts=[1, -3], ends=[2**63 - 1, -1], axes=[0, 2]),
    *cases("Slice", 7, 10, [CUBE], starts=[1], ends=[2]),
    *cases("Pad", 7, 11, [CUBE], pads=[0, 1, 0, 0, 2, 1], value=1.5),
    *cases("Pad", 7, 11, [CUBE.astype(np.float64)], pads=[0, 1, 0, 0, 2, 1], value=1.5),
    *cases("Pad", 7, 11, [CUBE], pads=[0, 1, 2, 0, 2, 1], mode="reflect"),
    *cases("Clip", 7, 11, [CUBE], min=-0.5, max=0.25),
    *cases("Clip", 7, 11, [CUBE], max=0.25),
    *cases("Clip", 7, 11, [CUBE.astype(np.float16)], min=0.0),
    *cases("TopK", 7, 10, [CUBE], k=2, axis=1, outputs=2),
    *cases("Dropout", 7, 12, [CUBE], ratio=0.3),
    *cases("Scatter", 9, 11, [CUBE[0], np.array([[1], [3], [0]]), rand(3, 1)], axis=1),
    *cases("BatchNormalization", 7, 23, [CUBE, *STATISTICS], epsilon=0.01),
    *cases("BatchNormalization", 7, 9, [CUBE, *(np.abs(rand(3, 4, seed=s)) for s in range(4))], spatial=0),
    *cases("GroupNormalization", 18, 21, [IMAGE, rand(2), rand(2, seed=1)], num_groups=2),
    *cases("GroupNormalization", 21, 23, [IMAGE, rand(4), rand(4, seed=1)], num_groups=2),
    *cases("MaxPool", 10, 23, [rand(1, 1, 5)], kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1),
    *cases("AveragePool", 10, 23, [IMAGE], kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
    *cases("Upsample", 7, 9, [IMAGE], scales=[1.0, 1.0, 2.0, 1.7]),
    *cases("Upsample", 7, 9, [IMAGE], scales=[1.0, 1.0, 2.0, 3.0], mode="linear"),
    *cases("Upsample", 9, 10, [IMAGE, floats(1, 1, 3, 1.7)]),
    *cases("Resize", 11, 13, [IMAGE, floats(), floats(), ints(1, 4, 3, 9)], mode="linear"),
    *cases("Resize", 11, 13, [IMAGE, floats(), floats(1, 1, 2, 2)]),
]
for name in REDUCTIONS.split():
    CHANGED += cases(f"Reduce{name}", 7, 13 if name == "Sum" else 18, [np.abs(CUBE)], axes=[0, 2], keepdims=0)
    CHANGED += cases(f"Reduce{name}", 7, 8, [np.abs(CUBE)])
for name in ("Softmax", "LogSoftmax"):
    CHANGED += cases(name, 7, 23, [CUBE])
    CHANGED += cases(name, 11, 13, [rand(2, 5, 1, 1)])
    for axis in (0, -2, 2):
        CHANGED += cases(name, 11, 13, [CUBE], axis=axis)


@pytest.mark.parametrize("op_type, opset, inputs, options", CHANGED)
def test_an_operator_agrees_with_onnx_runtime_in_each_of_its_forms(op_type, opset, inputs, options):
    check_operator(op_type, inputs, opset=opset, **options)


@pytest.mark.parametrize("constants", [(), (1,)], ids=["fed", "constant"])
@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("scales", [(2, 1.7), (0.6, 0.8), (0.6, 1.7), (1, 1)])
def test_resize_10_rounds_up_where_it_shrinks_and_down_where_it_grows(scales, mode, constants):
    check_operator("Resize", [IMAGE, floats(1, 1, *scales)], opset=10, mode=mode, constants=constants)


@pytest.mark.parametrize("rounding", ["floor", "round_prefer_floor"])
@pytest.mark.parametrize("sizes", [(3, 4), (10, 14), (5, 9)])
def test_tensorflows_half_pixel_becomes_another_rounding(rounding, sizes):
    options = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": rounding}
    check_operator("Resize", [IMAGE, floats(), floats(), ints(1, 4, *sizes)], opset=11, constants=(1, 2), **options)


@pytest.mark.parametrize("shape", [(0, 3, 4), (2, 3, 0)])
def test_the_old_softmax_keeps_the_shape_of_an_empty_tensor(shape):
    check_operator("Softmax", [rand(*shape)], opset=11, expected=[rand(*shape)])


def test_a_bound_takes_a_dtype_that_is_not_declared():
    proto, feeds = operator_model("Clip", [CUBE.astype(np.float64)], opset=9, min=0.0)
    proto.graph.input[0].type.tensor_type.elem_type = 0
    computes(compiled(proto), feeds, np.maximum(CUBE, 0))


@pytest.mark.parametrize(
    "op_type, opset, inputs, options, expected",
    [
        ("Add", 6, [CUBE, rand(3)], {"broadcast": 1, "axis": 1}, CUBE + rand(3)[:, None]),
        ("Mul", 6, [CUBE, rand(4)], {"broadcast": 1}, CUBE * rand(4)),
        ("Sub", 1, [CUBE, rand(2)], {"broadcast": 1, "axis": 0, "consumed_inputs": [0]}, (CUBE.T - rand(2)).T),
        ("PRelu", 6, [-np.abs(CUBE), rand(3)], {}, -np.abs(CUBE) * rand(3)[:, None]),
        ("Gemm", 6, [rand(2, 3), rand(3, 4), rand(4)], {"broadcast": 1}, rand(2, 3) @ rand(3, 4) + rand(4)),
        ("Reshape", 4, [CUBE], {"shape": [0, -1]}, CUBE.reshape(2, 12)),
        ("Concat", 3, [CUBE, CUBE], {}, np.hstack([CUBE, CUBE])),
        ("Cast", 5, [CUBE], {"to": "DOUBLE"}, CUBE.astype(np.float64)),
        ("Pad", 1, [rand(2)], {"paddings": [1, 0]}, np.pad(rand(2), (1, 0))),
        ("Dropout", 6, [CUBE], {"is_test": 1}, CUBE),
        ("Upsample", 1, [IMAGE], {"height_scale": 2.0, "width_scale": 1.0}, IMAGE.repeat(2, 2)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_forms_before_opset_7_are_adapted(op_type, opset, inputs, options, expected):
    (result,) = run_operator(op_type, inputs, opset=opset, **options)
    np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-6, strict=True)


def test_old_batch_normalization_trains_if_it_lists_statistics():
    constants = dict(zip("sbmv", STATISTICS))
    call = "norm: y, mean, var, saved_mean, saved_var = BatchNormalization(x, s, b, m, v{})"
    scale, bias, mean, variance = (array[:, None] for array in STATISTICS)
    testing = build(call.format(", is_test=1"), {"x": [2, 3, 4]}, {"y": None}, constants, opset=6)
    computes(testing, [CUBE], (CUBE - mean) / np.sqrt(variance + 1e-5) * scale + bias)
    training = build(call.format(""), {"x": [2, 3, 4]}, {"y": None}, constants, opset=9)
    centred = CUBE - CUBE.mean((0, 2), keepdims=True)
    computes(training, [CUBE], centred / np.sqrt(CUBE.var((0, 2), keepdims=True) + 1e-5) * scale + bias)


@pytest.mark.parametrize(
    "op_type, opset, inputs, options",
    [
        ("Tile", 5, [CUBE, floats(2), floats(0)], {}),
        ("Dropout", 9, [CUBE], {"outputs": 2, "ratio": 0.5}),
        ("BatchNormalization", 9, [CUBE, *STATISTICS], {"outputs": 5}),
        ("Add", 6, [CUBE, rand(3)], {"broadcast": 1, "axis": 1, "dims": "unknown"}),
        ("Resize", 11, [IMAGE] * 3, {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "mode": "linear"}),
        ("Relu", 29, [CUBE], {"novelty": 1}),
        ("Relu", 29, [CUBE, CUBE], {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_form_without_an_equivalent_loads_but_does_not_run(op_type, opset, inputs, options):
    proto, feeds = operator_model(op_type, inputs, opset=opset, **options)
    graph = compiled(proto)
    with refused(error=crt.UnsupportedError, code="UNIMPLEMENTED", naming=op_type):
        graph.run(feeds)


def test_a_newer_opset_runs_where_the_operator_is_as_we_know_it():
    check_operator("Softmax", [CUBE], opset=29, axis=1, expected=[softmax(CUBE, 1)])


def test_an_old_attribute_of_the_wrong_type_is_named():
    with refused(naming="axes lift"):
        compiled(model("lift: y = Unsqueeze(x, axes=1.5)", outputs={"y": None}, opset=11))


def test_onnxs_domain_has_two_spellings():
    proto = model("act: y = Relu(x)")
    proto.opset_import[0].domain = proto.graph.node[0].domain = "ai.onnx"
    computes(compiled(proto), [CUBE[:, 0]], np.maximum(CUBE[:, 0], 0))
