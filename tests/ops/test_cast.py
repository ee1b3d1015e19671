"""Cast and CastLike."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper
from oracle import check_operator, run_operator

import tenonrt as crt

ORDINARY = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
    "bfloat16",
]
FLOAT8 = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]
PACKED = ["int4", "uint4", "int2", "uint2", "float4_e2m1fn"]


def cast(x, to, **attributes):
    return run_operator("Cast", [x], opset=25, to=helper.np_dtype_to_tensor_dtype(np.dtype(to)), **attributes)[0]


def assert_equal(actual, expected):
    assert actual.dtype == expected.dtype
    np.testing.assert_array_equal(actual.astype("float64"), expected.astype("float64"))


@pytest.mark.parametrize("source", ORDINARY)
def test_every_pair_of_ordinary_dtypes_converts(source):
    x = np.linspace(0, 120, 2501).astype(source)
    for target in ORDINARY:
        assert_equal(cast(x, target), x.astype(target))


@pytest.mark.parametrize("target", ORDINARY[:9])
def test_integers_keep_their_low_bits(target):
    x = np.int64([2**62 + 1, -(2**63), -1, 200, 256, 2**53 + 1])
    np.testing.assert_array_equal(cast(x, target), x.astype(target))


@pytest.mark.parametrize("target", ["int32", "int64"])
def test_floats_out_of_range_become_the_nearest_integer(target):
    limits = np.iinfo(target)
    assert cast(np.float32([np.nan, np.inf, -1e30, -2.9]), target).tolist() == [0, limits.max, limits.min, -2]


@pytest.mark.parametrize("dtype", FLOAT8)
def test_float8_rounds_to_even_and_saturates_on_request(dtype):
    codes = np.arange(256, dtype="uint8").view(dtype)
    assert_equal(cast(codes, "float32"), codes.astype("float32"))
    largest = float(ml_dtypes.finfo(dtype).max)
    with np.errstate(invalid="ignore"):
        x = np.arange(1 << 16, dtype="uint16").view("float16").astype("float32")
        assert_equal(cast(x, dtype, saturate=0), x.astype(dtype))
        assert_equal(cast(x, dtype), np.clip(x, -largest, largest).astype(dtype))


@pytest.mark.parametrize(("mode", "powers"), [("up", [1, 2, 2]), ("down", [1, 1, 1]), ("nearest", [1, 1, 2])])
def test_powers_of_two_follow_the_round_mode(mode, powers):
    result = cast(np.float32([1, 1.25, 1.5, 0, np.inf]), "float8_e8m0fnu", round_mode=mode)
    assert result.astype("float64").tolist() == [*powers, 2.0**-127, 2.0**127]


@pytest.mark.parametrize("dtype", PACKED)
def test_packed_dtypes_convert_across_blocks_at_odd_lengths(dtype):
    x = np.resize(np.arange(-9, 16, dtype="float32"), 70001)
    packed = (x.astype("int32") if "int" in dtype else x).astype(dtype)
    assert_equal(cast(x, dtype), packed)
    assert_equal(cast(packed, "float16"), packed.astype("float32").astype("float16"))


def test_numbers_survive_a_trip_through_strings():
    assert cast(np.float32([0.1, -3, np.nan, -np.inf]), object).tolist() == ["0.1", "-3", "NaN", "-INF"]
    for x in [np.random.default_rng(0).normal(size=21), np.int64([-(2**63), 2**53 + 1]), np.uint64([2**64 - 1])]:
        np.testing.assert_array_equal(cast(cast(x, object), x.dtype), x)
    assert cast(np.array(["1e2", "7.9"], object), "int32").tolist() == [100, 7]


def test_cast_like_takes_the_dtype_of_its_second_input():
    check_operator("CastLike", [np.float32([[1.5, -2.5]]), np.zeros(0, "int16")])


def test_what_cannot_be_cast_is_refused():
    with pytest.raises(crt.Error, match="'seven' is not a number"):
        cast(np.array(["7", "seven"], object), "float32")
    for to in [0, -1, 2**40, TensorProto.COMPLEX64]:
        with pytest.raises(crt.Error, match=f"to={to}"):
            run_operator("Cast", [np.float32([1])], to=to)
