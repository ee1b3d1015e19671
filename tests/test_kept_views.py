"""The views that a large graph keeps from one query to the next."""

import gc
import weakref

import pytest
from models import build, names

import tenonrt as crt


@pytest.fixture
def chain():
    return "n0 = Neg(x);" + "".join(f"n{i + 1} = Neg(n{i});" for i in range(400)) + "head: y = Abs(n400)"


def test_kept_views_follow_edits(chain):
    graph = build(chain)
    before = graph.nodes()
    graph.rename_node(before[5], "fresh")
    graph.bypass_node(before[9])
    assert names(graph.nodes()[4:10]) == ["n3", "fresh", "n5", "n6", "n7", "n9"]
    assert before[6] == graph.node("n5") and graph.ancestors(before[1]) == [before[0]]
    with pytest.raises(crt.InvalidArgumentError):
        before[5].check()


def test_kept_views_do_not_keep_the_graph_for_the_collector(chain):
    graph = build(chain)
    last, watched = graph.nodes()[-1], weakref.ref(graph)
    gc.disable()
    try:
        del graph
        assert watched() is None
    finally:
        gc.enable()
    assert last.input(0).producer().name == "n400"
