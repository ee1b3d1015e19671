"""What a saved model holds beside its operators, and what becomes of the files that were there."""

import os
import pickle
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from models import PRECONDITION, X, build, close, compiled, computes, info, model, parse, rand, refused, relu
from onnx import helper, numpy_helper

W = rand(4, 4096)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.onnx"


def product(w=W):
    return build("fc: y = MatMul(x, w)", constants={"w": w})


def listing(path):
    return sorted(entry.name for entry in path.parent.iterdir())


def checked(graph, path, **options):
    graph.save(path, **options)
    onnx.checker.check_model(path, full_check=True)
    return onnx.load(path)


def test_saving_again_and_again_does_not_grow_the_folder(path):
    product().save(path, external_data=True)
    first = compiled(path)
    for turn in range(4):
        compiled(path).save(path, external_data=True)
        assert listing(path) == ["m.onnx", "m.onnx.data" if turn % 2 else "m.onnx.1.data"]
    first.save(path)
    assert listing(path) == ["m.onnx"]
    computes(compiled(path), [X], X @ W)


def test_files_that_are_not_the_replaced_models_own_data_stay(path):
    source = model("fc: y = MatMul(x, w)", constants={"w": W})
    onnx.save(source, path, save_as_external_data=True, location="shared.bin")
    (path.parent / "m.onnx.data").write_text("someone's")
    compiled(path).save(path, external_data=True)
    assert listing(path) == ["m.onnx", "m.onnx.1.data", "m.onnx.data", "shared.bin"]
    assert (path.parent / "m.onnx.data").read_text() == "someone's"


def test_links_are_replaced_and_what_they_point_to_stays(path):
    blobs, snapshot = path.parent / "blobs", path.parent / "snapshot"
    for folder in (blobs, snapshot):
        folder.mkdir()
    product().save(blobs / "m.onnx", external_data=True)
    before = {blob: blob.read_bytes() for blob in blobs.iterdir()}
    for blob in before:
        (snapshot / blob.name).symlink_to(blob)
    product(-W).save(snapshot / "m.onnx", external_data=True)
    assert {blob: blob.read_bytes() for blob in blobs.iterdir()} == before
    computes(compiled(snapshot / "m.onnx"), [X], X @ -W)


def test_a_private_model_stays_private(path):
    product().save(path)
    path.chmod(0o600)
    product().save(path, external_data=True)
    assert [entry.stat().st_mode & 0o777 for entry in path.parent.iterdir()] == [0o600] * 2


@pytest.mark.parametrize("external", [True, False])
def test_a_process_that_dies_while_saving_leaves_the_model_that_was_there(path, external):
    product().save(path, external_data=external)
    product(-W).save(other := path.with_name("other.onnx"))
    script = f"""
import resource, signal, sys, tenonrt
graph = tenonrt.io.OnnxModel.open(sys.argv[1]).compile()
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))
graph.save(sys.argv[2], external_data={external})"""
    assert subprocess.run([sys.executable, "-c", script, other, path], check=False).returncode < 0
    computes(compiled(path), [X], X @ W)


def test_a_source_that_has_changed_is_refused(path):
    product().save(path)
    graph = compiled(path)
    os.truncate(path, 100)
    with refused(code=PRECONDITION, naming="changed"):
        graph.save(path.with_name("copy.onnx"), external_data=True)
    assert listing(path) == ["m.onnx"]


def test_a_folder_that_is_not_there_is_named(path):
    with pytest.raises(OSError, match="missing"):
        product().save(path.parent / "missing" / "m.onnx")


@pytest.mark.parametrize("external", [True, False])
def test_a_tied_weight_is_written_once_and_comes_back_shared(path, external):
    graph = build("twin = Identity(w); a = MatMul(x, w); b = MatMul(x, twin); sum: y = Add(a, b)", constants={"w": W})
    checked(graph, path, external_data=external)
    assert sum(entry.stat().st_size for entry in path.parent.iterdir()) < 1.1 * W.nbytes
    buffers = []
    pickle.dumps(compiled(path), 5, buffer_callback=buffers.append)
    assert (len(compiled(path).constants()), len(buffers)) == (2, 1)
    close(onnxruntime.InferenceSession(path).run(None, {"x": X})[0], 2 * X @ W)


def test_a_constant_may_be_an_output_twice(path):
    graph = product()
    for name in ("one", "two"):
        graph.add_output(graph.constants()[0], name)
    checked(graph, path)
    for result, wanted in zip(onnxruntime.InferenceSession(path).run(None, {"x": X}), [X @ W, W, W], strict=True):
        close(result, wanted)


def test_an_overridable_input_keeps_its_initializer(path):
    source = model("plus: y = Add(x, c)", {"x": [2, 4], "c": [2, 4]}, constants={"c": X})
    checked(compiled(source, overridable=["c"]), path)
    graph = compiled(path, overridable=["c"])
    computes(graph, {"x": X}, 2 * X)
    computes(graph, {"x": X, "c": -X}, 0 * X)


def test_doc_strings_survive(path):
    source = model("fc = MatMul(x, w); act: y = Relu(fc)", constants={"w": W})
    source.graph.value_info.append(info("fc_out", [2, 4096]))

    def documented(proto):
        graph = proto.graph
        return [proto, graph, graph.node[0], graph.initializer[0], graph.input[0], graph.output[0], *graph.value_info]

    for index, message in enumerate(documented(source)):
        message.doc_string = str(index)
    assert [message.doc_string for message in documented(checked(compiled(source), path))] == list("0123456")


def test_an_outer_name_does_not_collide_with_one_in_a_subgraph(path):
    constant = numpy_helper.from_array(X, "k")
    branches = {
        "then_branch": helper.make_graph(
            parse("a: t = Neg(h); b: r = Add(t, k)"), "a", [], [info("r", [2, 4])], [constant]
        ),
        "else_branch": helper.make_graph([], "b", [], [info("h", [2, 4])]),
    }
    nodes = [*parse("act: h = Relu(x)"), helper.make_node("If", ["flag"], ["y"], "choose", **branches)]
    graph = compiled(model(nodes, {"x": [2, 4], "flag": ("bool", [])}, {"y": [2, 4]}))
    graph.rename_input("x", "t")
    graph.rename_input("flag", "k")
    graph.rename_output("y", "r")
    checked(graph, path)
    session = onnxruntime.InferenceSession(path)
    for flag, expected in [(True, X - relu(X)), (False, relu(X))]:
        close(session.run(None, {"t": X, "k": np.array(flag)})[0], expected)
