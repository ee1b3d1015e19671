"""Write MiniLM with tenonrt.nn, load its PyTorch checkpoint, compile it and save it as ONNX: minilm.py [OUTPUT].

It downloads the checkpoint, and a published ONNX file of the same model to compare with.
"""

import sys

import demo
import numpy as np
import safetensors.numpy

import tenonrt as crt
from tenonrt import Tensor, nn, ops

REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"
VOCABULARY, POSITIONS, WIDTH, HIDDEN_WIDTH, HEADS, LAYERS, EPSILON = 30522, 512, 384, 1536, 12, 6, 1e-12

SIGNATURE = [
    crt.TensorSpec(name, crt.int64, ["batch", "tokens"]) for name in ("input_ids", "attention_mask", "token_type_ids")
]


# The attributes have the names that the checkpoint uses.
class Embeddings(nn.Module):
    def __init__(self) -> None:
        self.word_embeddings = nn.Embedding(VOCABULARY, WIDTH)
        self.position_embeddings = nn.Embedding(POSITIONS, WIDTH)
        self.token_type_embeddings = nn.Embedding(2, WIDTH)
        self.LayerNorm = nn.LayerNorm(WIDTH, EPSILON)

    def forward(self, input_ids: Tensor, token_type_ids: Tensor) -> Tensor:
        words = self.word_embeddings(input_ids) + self.token_type_embeddings(token_type_ids)
        states: Tensor = self.LayerNorm(words + self.position_embeddings(ops.range(0, input_ids.shape[1], 1)))
        return states


class SelfAttention(nn.Module):
    def __init__(self) -> None:
        self.query, self.key, self.value = (nn.Linear(WIDTH, WIDTH) for _ in range(3))

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        return ops.attention(self.query(x), self.key(x), self.value(x), visible, q_num_heads=HEADS, kv_num_heads=HEADS)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        self.dense = nn.Linear(width, WIDTH)
        self.LayerNorm = nn.LayerNorm(WIDTH, EPSILON)

    def forward(self, update: Tensor, x: Tensor) -> Tensor:
        states: Tensor = self.LayerNorm(self.dense(update) + x)
        return states


class Layer(nn.Module):
    def __init__(self) -> None:
        self.attention = nn.ModuleDict({"self": SelfAttention(), "output": Residual(WIDTH)})
        self.intermediate = nn.Sequential({"dense": nn.Linear(WIDTH, HIDDEN_WIDTH), "activation": nn.GELU()})
        self.output = Residual(HIDDEN_WIDTH)

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        x = self.attention.output(self.attention.self(x, visible), x)
        states: Tensor = self.output(self.intermediate(x), x)
        return states


class MiniLM(nn.Module):
    def __init__(self) -> None:
        self.embeddings = Embeddings()
        self.encoder = nn.ModuleDict({"layer": nn.ModuleList(Layer() for _ in range(LAYERS))})

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        visible = ops.greater(ops.unsqueeze(attention_mask, [1, 2]), 0)
        states: Tensor = self.embeddings(input_ids, token_type_ids)
        for layer in self.encoder.layer:
            states = layer(states, visible)
        return states


def pretrained() -> MiniLM:
    checkpoint = safetensors.numpy.load_file(demo.download("model.safetensors", REPOSITORY))
    unused = ("pooler.", "embeddings.position_ids")
    model = MiniLM()
    model.load_state_dict({name: array for name, array in checkpoint.items() if not name.startswith(unused)})
    return model


def main(output: str = "minilm.onnx") -> None:
    model = pretrained()
    published, tokenize = demo.published_encoder()
    batch = demo.padded_batch(demo.SENTENCES, tokenize)

    encode = crt.compile(model, SIGNATURE)
    encode(**demo.padded_batch([demo.QUESTION], tokenize))  # Runs eagerly, and captures.
    states = encode(**batch).numpy()  # The graph serves any batch and length.
    (expected,) = crt.onnx.load(published, precision="highest").run(batch)
    error = np.linalg.norm(states - expected.numpy()) / np.linalg.norm(expected.numpy())
    print(f"{encode.state.name}; relative difference from {demo.REPOSITORY}: {error:.1e}")

    graph = crt.trace(model, SIGNATURE, name="minilm", output_names=["last_hidden_state"])
    graph.optimize()
    graph.save(output)
    print(f"Saved {output}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:2])
    except demo.OfflineError as error:
        sys.exit(f"Offline: {error}.")
