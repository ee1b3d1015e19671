"""Operators that pick or place elements by index, rank or condition."""

import numpy as np
import pytest
from oracle import check_operator
from samples import ELEMENTS, INT64_MAX, INT64_MIN, assert_refused, ints, numbered

X = numbered(2, 3, 4)
REDUCTIONS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def indices_below(bound, shape, dtype="int64"):
    return np.asarray(np.random.default_rng(0).integers(-np.asarray(bound), bound, shape), dtype)


@pytest.mark.parametrize("constants", [(), (1,)])
@pytest.mark.parametrize("dtype", ELEMENTS)
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("shape", [(), (1,), (0,), (3, 100)])
def test_gather_takes_slices_along_an_axis(shape, axis, dtype, constants):
    x = numbered(5, 7, 3, dtype=dtype)
    indices = indices_below(x.shape[axis], shape, "int32" if axis else "int64")
    check_operator("Gather", [x, indices], axis=axis, constants=constants, expected=[x.take(indices, axis)])


def test_an_embedding_is_shared_among_threads():
    check_operator("Gather", [numbered(500, 384), indices_below(500, (3, 333))], constants=(0,))


@pytest.mark.parametrize("dtype", ELEMENTS)
@pytest.mark.parametrize(("axis", "shape"), [(0, (9, 6, 3)), (1, (4, 300, 1)), (-1, (1, 7, 301)), (1, (5, 0, 3))])
def test_gather_elements_may_cover_less_than_the_data(axis, shape, dtype):
    x = numbered(5, 7, 3, dtype=dtype)
    indices = indices_below(x.shape[axis], shape)
    places = list(np.indices(shape))
    places[axis] = indices
    check_operator("GatherElements", [x, indices], axis=axis, expected=[x[tuple(places)]])


@pytest.mark.parametrize("dtype", ELEMENTS)
@pytest.mark.parametrize(
    ("batch", "shape"), [(0, (2,)), (0, (300, 4)), (0, (2, 3, 1)), (1, (5, 2)), (1, (5, 70, 3)), (2, (5, 7, 2, 1))]
)
def test_gather_nd_follows_tuples_within_batches(batch, shape, dtype):
    x = numbered(5, 7, 3, 4, dtype=dtype)
    check_operator("GatherND", [x, indices_below(x.shape[batch : batch + shape[-1]], shape)], batch_dims=batch)


def scattered(x, places, updates, reduction):
    result = x.copy()
    if reduction == "none":
        result[places] = updates
    else:
        REDUCTIONS[reduction].at(result, places, updates)
    return result


@pytest.mark.parametrize("reduction", ["none", *REDUCTIONS])
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int8", "uint16", "int64", "bool"])
def test_scattering_applies_repeated_indices_in_order(dtype, reduction):
    x = (numbered(5, 7, 3) % 3).astype(dtype)
    indices, updates = indices_below(7, (4, 9, 3)), indices_below(3, (4, 9, 3)).astype(dtype)
    outer, _, inner = np.indices(indices.shape)
    expected = scattered(x, (outer, indices, inner), updates, reduction)
    check_operator("ScatterElements", [x, indices, updates], axis=1, reduction=reduction, expected=[expected])

    tuples = indices_below([5, 7], (4, 9, 2))
    expected = scattered(x, (tuples[..., 0], tuples[..., 1]), updates, reduction)
    check_operator("ScatterND", [x, tuples, updates], reduction=reduction, expected=[expected])


@pytest.mark.parametrize("count", [0, 300])
def test_scatter_nd_places_strings_and_many_tuples(count):
    x, updates = numbered(400, 2, dtype="object"), numbered(count, 2, dtype="object") + "!"
    rows = np.arange(count)[::-1]
    check_operator("ScatterND", [x, rows[:, None], updates], expected=[scattered(x, rows, updates, "none")])


@pytest.mark.parametrize("index", [4, -5, INT64_MAX, INT64_MIN])
def test_an_index_out_of_range_is_named_with_its_bound(index):
    words, x, indices = f"index {index} is out of range for axis 0, whose size is 4", numbered(4), ints(0, index)
    assert_refused(words, "Gather", [x, indices])
    assert_refused(words, "Gather", [x, indices[1]], constants=(1,))
    assert_refused(words, "GatherElements", [x, indices])
    assert_refused(words, "GatherND", [x, indices[:, None]])
    assert_refused(words, "ScatterElements", [x, indices, numbered(2)])
    assert_refused(words, "ScatterND", [x, indices[:, None], numbered(2)])


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("dtype", ["int64", "int32", "float32"])
def test_one_hot_leaves_indices_out_of_range_off(axis, dtype):
    indices = np.array([[0, 4, -1], [-5, 5, -6]], dtype)
    hot = np.stack([(indices == place) | (indices == place - 5) for place in range(5)], axis)
    inputs = [indices, np.array(5, dtype), np.float32([-1, 3])]
    check_operator("OneHot", inputs, constants=(1,), axis=axis, expected=[np.where(hot, 3, -1).astype("float32")])


def test_one_hot_of_one_place_leaves_its_values_alone():
    check_operator("OneHot", [np.int64(0), np.int64(1), ints(2, 3)], expected=[ints(3)])


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64", "uint64"])
@pytest.mark.parametrize(("axis", "k"), [(0, 0), (0, 3), (1, 1), (1, 17), (1, 700), (-1, 4)])
def test_top_k_prefers_the_earlier_of_equal_elements(axis, k, dtype, largest):
    x = indices_below(50, (3, 700, 9)).astype(dtype)
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(range(k), axis)
    expected = [np.take_along_axis(x, order, axis), order]
    check_operator("TopK", [x, ints(k)], constants=(1,), outputs=2, axis=axis, largest=largest, expected=expected)


def test_top_k_ranks_nan_first_and_the_zeros_together():
    x, order = np.float32([-0.0, -np.inf, 0.0, -np.nan, np.inf]), ints(3, 4, 0, 2, 1)
    check_operator("TopK", [x, ints(5)], outputs=2, expected=[x[order], order])


@pytest.mark.parametrize("dtype", ["bool", "int64", "float32", "float16"])
@pytest.mark.parametrize("shape", [(0, 2), (7,), (5, 70, 3)])
def test_non_zero_lists_coordinates(shape, dtype):
    x = indices_below(2, shape).astype(dtype)
    check_operator("NonZero", [x], expected=[np.array(x.nonzero())])


def test_non_zero_counts_nan_but_not_a_negative_zero():
    check_operator("NonZero", [np.float32([-0.0, np.nan, 1e-45])], expected=[ints(1, 2)[None]])


@pytest.mark.parametrize("dtype", ELEMENTS)
@pytest.mark.parametrize(("axis", "length"), [(None, 1000), (0, 3), (1, 0), (1, 300), (-1, 1)])
def test_compress_takes_a_condition_that_may_be_short(axis, length, dtype):
    x, condition = numbered(3, 300, 2, dtype=dtype), np.arange(length) % 3 != 1
    check_operator("Compress", [x, condition], axis=axis, expected=[np.compress(condition, x, axis)])


@pytest.mark.parametrize(
    ("words", "op_type", "inputs", "options"),
    [
        ("size is 0", "Gather", [numbered(0, 2), ints(0)], {}),
        ("no axis 3", "Gather", [X, ints(0)], {"axis": 3}),
        ("float32", "Gather", [X, numbered(1)], {}),
        ("longer than the data on axis 1", "GatherElements", [X, np.zeros((1, 4, 1), np.int64)], {}),
        ("one rank", "GatherElements", [X, ints(0)], {}),
        ("holds 4 indices", "GatherND", [X, ints(0, 0, 0, 0)], {}),
        ("batch axis 0", "GatherND", [X, np.zeros((3, 1), np.int64)], {"batch_dims": 1}),
        ("updates have size 3", "ScatterND", [X, ints(0, 0), numbered(3)], {}),
        ("like the data", "ScatterND", [X, ints(0, 0), numbered(4, dtype="uint8")], {}),
        ("off value", "OneHot", [ints(0), np.int64(2), ints(1)], {}),
        ("K is 5", "TopK", [X, ints(5)], {"outputs": 2}),
        ("K is -1", "TopK", [X, ints(-1)], {"outputs": 2}),
        ("index 2 is out of range", "Compress", [X, np.ones(3, bool)], {"axis": 0}),
    ],
)
def test_indices_that_do_not_fit_are_refused(words, op_type, inputs, options):
    assert_refused(words, op_type, inputs, **options)
