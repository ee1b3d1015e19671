"""Reductions, searches and running sums."""

import numpy as np
import pytest
from oracle import check_operator, run_operator

import tenonrt as crt

REDUCTIONS = {
    "ReduceSum": np.sum,
    "ReduceMean": np.mean,
    "ReduceMax": np.max,
    "ReduceMin": np.min,
    "ReduceProd": np.prod,
    "ReduceL1": lambda x, **options: np.sum(np.abs(x), **options),
    "ReduceL2": lambda x, **options: np.sqrt(np.sum(x * x, **options)),
    "ReduceSumSquare": lambda x, **options: np.sum(x * x, **options),
    "ReduceLogSum": lambda x, **options: np.log(np.sum(x, **options)),
    "ReduceLogSumExp": lambda x, **options: np.log(np.sum(np.exp(x), **options)),
}

LAYOUTS = [
    ((5, 67), [-1]),
    ((300, 67), [0]),
    ((3, 9000), [1]),
    ((20000, 3), [0]),
    ((2, 3, 4, 5, 6), [0, 2, 4]),
    ((3, 200, 1, 70), [1, 2]),
    ((130, 2, 5000), [2, 0]),
    ((4, 1, 3), [1]),
]


def near_one(shape, dtype="float32"):
    return np.asarray(np.exp(np.random.default_rng(0).normal(0, 0.01, shape))).astype(dtype)


def integers(shape, dtype):
    return np.random.default_rng(0).integers(-4, 5, shape).astype(dtype)


@pytest.mark.parametrize(("shape", "axes"), LAYOUTS, ids=str)
@pytest.mark.parametrize("op_type", REDUCTIONS)
def test_any_set_of_axes_is_reduced(op_type, shape, axes):
    keepdims = len(shape) % 2
    tolerance = 3e-4 if op_type == "ReduceProd" else None  # No order of multiplying keeps the roundings from adding up.
    for dtype in ["float32", "float64"]:
        x = near_one(shape, dtype)
        expected = REDUCTIONS[op_type](x.astype("float64"), axis=tuple(axes), keepdims=bool(keepdims)).astype(dtype)
        check_operator(
            op_type, [x, np.int64(axes)], constants=[1], keepdims=keepdims, expected=[expected], tolerance=tolerance
        )


@pytest.mark.parametrize("dtype", ["int32", "int64", "float16"])
@pytest.mark.parametrize("op_type", [name for name in REDUCTIONS if "Log" not in name])
def test_other_dtypes_reduce_along_axes_given_at_run_time(op_type, dtype):
    x = integers((6, 5, 7), dtype)
    expected = REDUCTIONS[op_type](x.astype("float64"), axis=1, keepdims=True).astype(dtype)
    check_operator(op_type, [x, np.int64([1])], expected=[expected])


@pytest.mark.parametrize("keepdims", [0, 1])
@pytest.mark.parametrize("shape", [(), (3, 4)])
def test_no_axes_means_all_or_none(shape, keepdims):
    x = near_one(shape)
    check_operator("ReduceSumSquare", [x], keepdims=keepdims)
    check_operator("ReduceSumSquare", [x, np.int64([])], keepdims=keepdims, noop_with_empty_axes=1, expected=[x * x])


@pytest.mark.parametrize(
    ("op_type", "dtype", "identity"),
    [
        ("ReduceSum", "float32", 0),
        ("ReduceProd", "int32", 1),
        ("ReduceMean", "float32", np.nan),
        ("ReduceMean", "int64", 0),
        ("ReduceLogSumExp", "float64", -np.inf),
        ("ReduceMax", "float16", -np.inf),
        ("ReduceMax", "int8", -128),
        ("ReduceMin", "uint32", 2**32 - 1),
        ("ReduceMax", "bool", False),
        ("ReduceMin", "bool", True),
    ],
)
def test_an_empty_axis_gives_the_identity(op_type, dtype, identity):
    check_operator(op_type, [np.zeros((2, 0), dtype), np.int64([1])], expected=[np.full((2, 1), identity, dtype)])


def test_long_sums_stay_accurate():
    x = np.full((1 << 21, 2), 0.1, "float32")
    np.testing.assert_allclose(run_operator("ReduceMean", [x])[0], 0.1, rtol=4e-6)
    np.testing.assert_allclose(run_operator("ReduceMean", [x, np.int64([0])])[0], 0.1, rtol=4e-6)


def test_int64_never_passes_through_a_float():
    x = np.int64([2**60, 2**60 + 1, -5])
    assert run_operator("ReduceSum", [x])[0] == 2**61 - 4
    assert run_operator("ArgMax", [x])[0] == 1


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_log_sum_exp_does_not_overflow(dtype):
    x = np.array([[1000, 1000], [-np.inf, -np.inf], [np.inf, 1], [np.nan, 1], [-np.inf, 3]], dtype)
    expected = np.array([1000 + np.log(2), -np.inf, np.inf, np.nan, 3], dtype)
    check_operator("ReduceLogSumExp", [x, np.int64([1])], keepdims=0, expected=[expected])


@pytest.mark.parametrize("shape", [(2, 3, 5), (1, 960, 7, 7), (2, 2, 3, 4, 5)])
@pytest.mark.parametrize("op_type", ["GlobalAveragePool", "GlobalMaxPool"])
def test_global_pools_reduce_the_spatial_axes(op_type, shape):
    check_operator(op_type, [near_one(shape)])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "uint8"])
@pytest.mark.parametrize("last", [0, 1])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("op_type", ["ArgMax", "ArgMin"])
def test_ties_go_to_the_first_or_the_last(op_type, axis, last, dtype):
    check_operator(op_type, [integers((3, 21, 600), dtype)], axis=axis, select_last_index=last, keepdims=last)


@pytest.mark.parametrize("axis", [0, 1])
def test_the_first_nan_is_the_extreme(axis):
    x = np.float32([[1, np.nan, np.nan], [np.inf, 2, np.nan], [np.nan, 0, 3]])
    check_operator("ArgMax", [x], axis=axis, keepdims=0, expected=[x.argmax(axis)])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize(("exclusive", "reverse"), [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_running_sums(axis, exclusive, reverse, dtype):
    check_operator("CumSum", [integers((3, 90, 70), dtype), np.int32(axis)], exclusive=exclusive, reverse=reverse)


@pytest.mark.parametrize(
    ("op_type", "inputs", "cause"),
    [
        ("ReduceSum", [near_one((2, 3)), np.int64([2])], "axis"),
        ("ReduceSum", [near_one((2, 3)), np.int64([1, -1])], "twice"),
        ("ReduceSum", [near_one(2, "bool")], "bool"),
        ("ArgMax", [near_one((0, 3))], "empty"),
        ("CumSum", [near_one(3), np.int64([0, 0])], "one number"),
    ],
)
def test_invalid_inputs_are_refused_by_cause(op_type, inputs, cause):
    with pytest.raises(crt.Error, match=cause):
        run_operator(op_type, inputs)
