"""Python values as attributes, seen in the model that the builder saves."""

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, helper, numpy_helper

import tenonrt as crt


@pytest.fixture
def saved(tmp_path):
    """The attribute of a model of one operator, as ONNX reads it."""

    def save(op_type, inputs, name, value):
        builder = crt.io.OnnxModel.create("one")
        builder.add_output(builder.add_input("x", "float32", [2, 2]), "float32", [2, 2])
        builder.add_node(op_type, inputs, {name: value})
        builder.save(tmp_path / "one.onnx")
        model = onnx.load(tmp_path / "one.onnx")
        onnx.checker.check_model(model, full_check=True)
        return model.graph.node[0].attribute[0]

    return save


@pytest.mark.parametrize(
    "op_type, inputs, name, value, expected",
    [
        ("Cast", ["x"], "to", crt.int8, 3),
        ("Cast", ["x"], "to", np.int8, 3),
        ("Cast", ["x"], "to", np.dtype("int8"), 3),
        ("ReduceSum", ["x"], "keepdims", np.False_, 0),
        ("LeakyRelu", ["x"], "alpha", np.float32(0.5), 0.5),
        ("LeakyRelu", ["x"], "alpha", 2, 2.0),
        ("Gelu", ["x"], "approximate", "tanh", b"tanh"),
        ("Transpose", ["x"], "perm", (np.int64(1), 0), [1, 0]),
        ("Constant", [], "value_floats", [1, 0.5], [1.0, 0.5]),
        ("Constant", [], "value_floats", [1, 2], [1.0, 2.0]),
        ("Constant", [], "value_strings", ["a", b"b"], [b"a", b"b"]),
    ],
)
def test_an_attribute_is_saved_in_the_type_that_its_operator_takes(saved, op_type, inputs, name, value, expected):
    assert repr(helper.get_attribute_value(saved(op_type, inputs, name, value))) == repr(expected)


def test_an_array_is_a_tensor_attribute(saved):
    array = np.arange(6).reshape(2, 3).T
    attribute = saved("Constant", [], "value", array)
    assert attribute.type == AttributeProto.TENSOR
    np.testing.assert_array_equal(numpy_helper.to_array(attribute.t), array, strict=True)
