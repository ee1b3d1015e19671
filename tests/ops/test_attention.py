"""Attention and RotaryEmbedding, against NumPy in float64 and ONNX's reference."""

import numpy as np
import pytest
from models import rand, softmax
from onnx.reference import ReferenceEvaluator
from oracle import assert_same, check_operator, operator_model, run_operator

import tenonrt as crt

LOWEST = np.finfo(np.float32).min


def operands(queries, keys, heads=4, key_heads=2, size=24, value_size=20, batch=2):
    shapes = [(heads, queries, size), (key_heads, keys, size), (key_heads, keys, value_size)]
    return [rand(batch, *shape, seed=seed) for seed, shape in enumerate(shapes)]


def joined(heads):
    return heads.swapaxes(1, 2).reshape(len(heads), heads.shape[2], heads.shape[1] * heads.shape[3])


def attention(q, k, v, mask=0):
    k, v = (x.repeat(q.shape[1] // k.shape[1], 1).astype(np.float64) for x in (k, v))
    with np.errstate(invalid="ignore"):
        scores = (q @ k.swapaxes(2, 3) / np.sqrt(q.shape[3])).astype(np.float32) + mask
        return (softmax(scores) @ v).astype(q.dtype)


def hiding(visible):
    return np.where(visible, 0, -np.inf).astype(np.float32)


def check(op_type, inputs, outputs=1, **attributes):
    proto, feeds = operator_model(op_type, inputs, outputs=outputs, opset=24, **attributes)
    expected = ReferenceEvaluator(proto).run(None, feeds)
    check_operator(op_type, inputs, expected=expected, outputs=outputs, opset=24, **attributes)


@pytest.mark.parametrize(("queries", "keys"), [(1, 1), (1, 300), (3, 65), (17, 17), (70, 131), (131, 70), (0, 5)])
@pytest.mark.parametrize("is_causal", [0, 1])
def test_heads_attend_wherever_they_lie(queries, keys, is_causal):
    inputs = operands(queries, keys)
    expected = attention(*inputs, hiding(np.tri(queries, keys) >= is_causal))
    check_operator("Attention", inputs, expected=[expected], opset=23, is_causal=is_causal)
    options = {"opset": 23, "is_causal": is_causal, "q_num_heads": 4, "kv_num_heads": 2}
    check_operator("Attention", [joined(x) for x in inputs], expected=[joined(expected)], **options)


@pytest.mark.parametrize("queries", [1, 37])
@pytest.mark.parametrize("axes", ["k", "qk", "hqk", "b11k", "b1qk", "1hqk", "bhqk"])
def test_a_mask_broadcasts_and_is_added_or_hides(queries, axes):
    inputs = operands(queries, 90)
    mask = rand(*({"b": 2, "h": 4, "q": queries, "k": 90, "1": 1}[axis] for axis in axes))
    check_operator("Attention", [*inputs, mask], expected=[attention(*inputs, mask)], opset=23)
    check_operator("Attention", [*inputs, mask > 0], expected=[attention(*inputs, hiding(mask > 0))], opset=23)


def test_queries_with_equal_masks_may_stand_beside_others():
    inputs, mask = operands(100, 30), rand(2, 1, 1, 30).repeat(100, 2)
    mask[1, 0, 77, -1] = 5
    check_operator("Attention", [*inputs, mask], expected=[attention(*inputs, mask)], opset=23)


@pytest.mark.parametrize("queries", [2, 30])
@pytest.mark.parametrize("penalty", [-np.inf, LOWEST, -1e30, np.inf, np.nan])
def test_masked_rows_and_blocks_give_what_a_softmax_gives(queries, penalty):
    inputs, mask = operands(queries, 150), np.zeros((queries, 150), np.float32)
    mask[0], mask[1, :140] = penalty, penalty
    check_operator("Attention", [*inputs, mask], expected=[attention(*inputs, mask)], opset=23)


@pytest.mark.parametrize(("queries", "past"), [(1, 200), (20, 70), (5, 0)])
@pytest.mark.parametrize("outputs", [1, 3])
def test_the_past_comes_before_the_new_keys(queries, past, outputs):
    q, k, v = operands(queries, past + queries)
    inputs = [joined(q), joined(k[:, :, past:]), joined(v[:, :, past:]), None, k[:, :, :past], v[:, :, :past]]
    expected = [joined(attention(q, k, v, hiding(np.tri(queries, past + queries, past)))), k, v][:outputs]
    options = {"opset": 23, "is_causal": 1, "q_num_heads": 4, "kv_num_heads": 2}
    check_operator("Attention", inputs, expected=expected, outputs=outputs, **options)


@pytest.mark.parametrize("queries", [1, 30])
def test_keys_past_the_lengths_or_the_mask_are_never_read(queries):
    (q, k, v), lengths, mask = operands(queries, 100), np.array([3, 80]), rand(queries, 70)
    whole = np.pad(mask, [(0, 0), (0, 30)], constant_values=-np.inf) + hiding(
        np.arange(100) < lengths[:, None, None, None]
    )
    expected = attention(q, k, v, whole)
    k[0, :, 3:] = v[0, :, 3:] = v[1, :, 70:] = np.nan
    check_operator("Attention", [q, k, v, mask, None, None, lengths], expected=[expected], opset=24)


def test_no_keys_give_zeros():
    assert_same(run_operator("Attention", operands(3, 0), opset=23)[0], np.zeros((2, 4, 3, 20), np.float32))


@pytest.mark.parametrize("queries", [1, 20])
@pytest.mark.parametrize("mode", [None, 1, 2, 3])
def test_scores_are_scaled_capped_and_shown(queries, mode):
    shown = {} if mode is None else {"outputs": 4, "qk_matmul_output_mode": mode}
    check("Attention", [*operands(queries, 70), rand(queries, 70)], scale=0.5, softcap=2.0, **shown)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, None), (np.float64, 1e-5)])
def test_other_float_types_attend(dtype, tolerance):
    inputs = [x.astype(dtype) for x in operands(9, 40)]
    check_operator("Attention", inputs, expected=[attention(*inputs)], tolerance=tolerance, opset=23)


@pytest.mark.parametrize(
    ("inputs", "attributes", "message"),
    [
        (operands(2, 3, heads=3), {}, "evenly"),
        ([joined(x) for x in operands(2, 3)], {}, "q_num_heads"),
        ([joined(x) for x in operands(2, 3)], {"q_num_heads": 5, "kv_num_heads": 1}, "divide"),
        ([*operands(2, 3), rand(2, 4)], {}, "attn_mask"),
        ([*operands(2, 3), rand(3, 3)], {}, "attn_mask"),
        ([*operands(2, 3), None, rand(2, 2, 1, 24)], {}, "together"),
        ([*operands(2, 3)[:2], rand(2, 2, 4, 20)], {}, "lengths"),
        (operands(2, 3), {"qk_matmul_output_mode": 4}, "qk_matmul_output_mode"),
    ],
)
@pytest.mark.parametrize("dims", ["fixed", "unknown"])
def test_operands_that_do_not_fit_are_refused(inputs, attributes, message, dims):
    with pytest.raises(crt.InvalidArgumentError, match=message):
        run_operator("Attention", inputs, opset=23, dims=dims, **attributes)


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("turned", [0, 6])
def test_pairs_turn_by_given_or_cached_angles(interleaved, turned):
    x, pairs = rand(2, 3, 5, 38), (turned or 38) // 2
    options = {"interleaved": interleaved, "rotary_embedding_dim": turned}
    check("RotaryEmbedding", [x, rand(2, 5, pairs), rand(2, 5, pairs, seed=1)], **options)
    positions = np.arange(10).reshape(2, 5) % 7
    check("RotaryEmbedding", [joined(x), rand(7, pairs), rand(7, pairs, seed=1), positions], num_heads=3, **options)


@pytest.mark.parametrize(
    ("size", "pairs", "position", "message"), [(4, 2, 7, "position 7"), (5, 2, 0, "pairs"), (4, 4, 0, "angles")]
)
def test_angles_that_do_not_fit_are_refused(size, pairs, position, message):
    inputs = [rand(1, 2, 1, size), rand(7, pairs), rand(7, pairs), np.array([[position]])]
    with pytest.raises(crt.InvalidArgumentError, match=message):
        run_operator("RotaryEmbedding", inputs, opset=23)
