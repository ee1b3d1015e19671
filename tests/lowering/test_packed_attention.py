"""Attention reads queries, keys and values where they lie before a Split."""

from networks import Network

HEADS = {"q_num_heads": 4, "kv_num_heads": 2}


def packed(net):
    return net.Split(net.MatMul("x", net.normal(8, 52) / 3), [12, 24, 16], axis=-1, outputs=3)


def test_parts_in_any_order_are_read_in_place():
    net = Network(2, 8, 8)
    k, q, v = packed(net)
    steps = net.check(net.Attention(q, k, v, net.normal(8, 8), is_causal=1, **HEADS))
    assert steps["PackedAttention"] and not steps["Split"]


def test_packed_keys_and_values_follow_their_past():
    net = Network(2, 3, 8)
    k, q, v = packed(net)
    results = net.Attention(q, k, v, "", net.normal(2, 2, 5, 6), net.normal(2, 2, 5, 8), outputs=3, **HEADS)
    assert net.check(*results)["PackedAttention"]


def test_a_split_that_is_needed_anyway_or_cuts_the_positions_stays():
    net = Network(2, 6, 8)
    k, q, v = packed(net)
    assert not net.check(net.Attention(q, k, v, **HEADS), q)["PackedAttention"]
    parts = net.Split(net.MatMul("x", net.normal(8, 8)), [2, 2, 2], axis=1, outputs=3)
    assert not net.check(net.Attention(*parts, q_num_heads=2, kv_num_heads=2))["PackedAttention"]
