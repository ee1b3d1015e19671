"""Modules: their state, checkpoints, and layers against their definitions."""

import copy
import pickle

import ml_dtypes
import numpy as np
import pytest
from models import X, close, computes, op_types, rand, refused, softmax

import tenonrt as crt
from tenonrt import nn
from tenonrt.graph import ValueKind

IMAGES = rand(2, 4, 6, 6)


class Tower(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(4, 4), nn.Linear(4, 4, bias=False)])
        self.gain = nn.Parameter([2.0])
        self.register_buffer("offset", X[0])
        self.register_buffer("calls", crt.tensor(0), persistent=False)

    def forward(self, x):
        self.calls += 1
        for layer in self.layers:
            x = layer(x)
        return x * self.gain + self.offset


def contents(module):
    return {name: value.numpy().copy() for name, value in module.state_dict().items()}


def weight_names(graph):
    read = [value for node in graph.nodes() for value in node.inputs]
    return {value.name for value in read if value is not None and value.kind == ValueKind.Weight}


def test_the_state_is_the_parameters_and_the_persistent_buffers():
    tower = Tower()
    assert list(tower.state_dict()) == ["gain", "offset", "layers.0.weight", "layers.0.bias", "layers.1.weight"]
    assert [name for name, _ in tower.named_buffers()] == ["offset", "calls"]
    assert [name for name, _ in tower.named_modules()] == ["", "layers", "layers.0", "layers.1"]
    assert weight_names(crt.trace(tower, [X])) == set(dict(tower.named_parameters()))


def test_a_buffer_that_forward_writes_advances_when_compiled():
    tower = Tower()
    step = crt.compile(tower)
    results = [step(crt.tensor(X)) for _ in range(3)]
    close(results[2], results[0].numpy())
    assert (tower.calls.item(), step.state.name) == (3, "Compiled")


def test_a_checkpoint_that_does_not_fit_is_listed_whole_and_nothing_loads():
    tower = Tower()
    before = contents(tower)
    checkpoint = contents(Tower()) | {"layers.1.weight": X, "head": X}
    del checkpoint["gain"], checkpoint["offset"]
    with refused() as caught:
        tower.load_state_dict(checkpoint)
    assert str(caught.value).split("\n  ")[1:] == [
        "'layers.1.weight' has the shape (2, 4), not (4, 4)",
        "'gain' is missing",
        "'offset' is missing",
        "'head' is unexpected",
    ]
    with refused(naming="layers.1.weight"):
        tower.load_state_dict(checkpoint, strict=False)
    with pytest.raises(TypeError, match="layers.1.weight"):
        tower.load_state_dict(contents(Tower()) | {"layers.1.weight": "text"})
    np.testing.assert_equal(contents(tower), before)


def test_without_strict_the_rest_loads_in_the_modules_dtype():
    layer, weight = nn.Linear(4, 2), X.astype(ml_dtypes.bfloat16)
    keys = layer.load_state_dict({"weight": weight, "other": X}, strict=False)
    assert (keys.missing_keys, keys.unexpected_keys, layer.weight.dtype) == (["bias"], ["other"], crt.float32)
    close(layer.weight, weight.astype(np.float32), tolerance=0)


def test_tied_parameters_stay_tied():
    model = nn.Sequential(nn.Embedding(2, 4), nn.Linear(4, 2, bias=False))
    model[1].weight = model[0].weight
    model.load_state_dict({"0.weight": X, "1.weight": X})
    assert len(list(model.parameters())) == 1
    close(model(np.array([1])), X[1:] @ X.T)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda module: pickle.loads(pickle.dumps(module))])
def test_a_copy_has_parameters_of_its_own(duplicate):
    tower = Tower()
    other = duplicate(tower)
    np.testing.assert_equal(contents(other), contents(tower))
    other.gain.mul_(0)
    assert tower.gain.item() == 2


def test_a_parameter_is_not_silently_replaced_by_a_plain_tensor():
    with pytest.raises(TypeError, match="nn.Parameter"):
        nn.Linear(4, 2).weight = crt.tensor(X)


def test_containers_index_as_lists_and_dicts_do():
    chain = nn.Sequential(nn.ReLU(), nn.Linear(4, 2)).append(nn.Tanh())
    assert (len(chain), type(chain[-1]), list(chain[1:].state_dict())) == (3, nn.Tanh, ["1.weight", "1.bias"])
    named = nn.ModuleDict({"chain": chain})
    assert (named["chain"], list(named), "chain" in named) == (chain, ["chain"], True)


def blocks(x):
    return x.reshape(2, 4, 3, 2, 3, 2)


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


@pytest.mark.parametrize(
    "module, reference",
    [
        (nn.MaxPool2d(2), lambda x: blocks(x).max((3, 5))),
        (nn.AvgPool2d(2), lambda x: blocks(x).mean((3, 5))),
        (nn.AdaptiveAvgPool2d(1), lambda x: x.mean((2, 3), keepdims=True)),
        (nn.AdaptiveAvgPool2d((None, 5)), lambda x: (x[..., :-1] + x[..., 1:]) / 2),
        (nn.Flatten(), lambda x: x.reshape(len(x), -1)),
        (nn.Flatten(0, 1), lambda x: x.reshape(-1, 6, 6)),
        (nn.Dropout(0.9), lambda x: x),
        (nn.GroupNorm(2, 4), lambda x: standardized(x.reshape(2, 2, -1), 2).reshape(x.shape)),
        (nn.BatchNorm2d(4, track_running_stats=False), lambda x: standardized(x, (0, 2, 3))),
        (nn.LayerNorm([6, 6], elementwise_affine=False), lambda x: standardized(x, (2, 3))),
        (nn.PReLU(4), lambda x: np.where(x > 0, x, x / 4)),
        (nn.Hardsigmoid(), lambda x: np.clip(x / 6 + 0.5, 0, 1)),
        (nn.Softplus(2, 1), lambda x: np.where(2 * x > 1, x, np.log1p(np.exp(2 * x)) / 2)),
        (nn.Softmax(1), lambda x: softmax(x, 1)),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, nn.Module) else "",
)
def test_layers_match_their_definitions_eagerly_and_with_a_dynamic_batch(module, reference):
    close(module(crt.tensor(IMAGES)), reference(IMAGES))
    computes(crt.trace(module, [crt.TensorSpec("x", crt.float32, ["batch", 4, 6, 6])]), [IMAGES], reference(IMAGES))


@pytest.mark.parametrize(
    "mode, numpy_mode", [("zeros", "constant"), ("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")]
)
def test_same_padding_puts_the_odd_element_last(mode, numpy_mode):
    padded, plain = nn.Conv1d(2, 3, 4, padding="same", padding_mode=mode), nn.Conv1d(2, 3, 4)
    plain.load_state_dict(padded.state_dict())
    close(padded(X), plain(np.pad(X, [(0, 0), (1, 2)], numpy_mode)).numpy())


def test_attention_hides_what_a_mask_marks():
    attend, x = nn.MultiheadAttention(4, 2), crt.tensor(rand(3, 1, 4))
    expected, _ = attend(x, x[:2], x[:2])
    result, weights = attend(x, x, x, key_padding_mask=np.array([[False, False, True]]))
    close(result, expected.numpy())
    assert weights.shape == (1, 3, 3) and not weights.numpy()[..., 2].any()
    close(attend(x, x, x, is_causal=True)[0][1], expected.numpy()[1])


def test_attention_weights_that_nothing_reads_cost_a_graph_nothing():
    attend = nn.MultiheadAttention(4, 2, batch_first=True)
    graph = crt.trace(lambda x: attend(x, x, x)[0], [crt.TensorSpec("x", crt.float32, ["batch", "tokens", 4])])
    graph.optimize()
    assert "Attention" in op_types(graph) and not {"Softmax", "Transpose", "Slice"} & set(op_types(graph))


@pytest.mark.parametrize(
    "call, naming",
    [
        (lambda: nn.Conv2d(3, 4, 3, groups=2), "groups"),
        (lambda: nn.Conv2d(3, 4, (3, 3, 3)), "kernel_size"),
        (lambda: nn.Conv2d(3, 4, 3, stride=2, padding="same"), "stride"),
        (lambda: nn.Conv2d(3, 4, 3)(X), "rank"),
        (lambda: nn.LayerNorm(1)(X), "does not end in"),
        (lambda: nn.Linear(4, -1), "shape"),
        (lambda: nn.MultiheadAttention(5, 2), "heads"),
        (lambda: nn.MultiheadAttention(4, 2)(X, X, X, np.zeros(1, bool)), "key_padding_mask"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(call, naming):
    with refused(naming=naming):
        call()
