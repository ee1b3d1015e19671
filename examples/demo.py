"""Rank sentences by how well they answer a question: demo.py [QUESTION [SENTENCE...]].

It downloads a published sentence encoder. Offline, it builds a small model instead.
"""

import re
import sys
import time
import zlib
from collections.abc import Callable

import huggingface_hub as hub
import numpy as np
import tokenizers
from numpy.typing import NDArray

import tenonrt as crt

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
PATIENCE_SECONDS = 5

QUESTION = "Why does bread dough rise?"
SENTENCES = [
    "The night train to Vienna leaves from platform four.",
    "A whale can hold its breath for more than an hour.",
    "Yeast gives off gas, which makes the dough rise.",
    "Interest rates are expected to fall in the spring.",
    "Bake the loaf until its crust sounds hollow.",
]

Tokenize = Callable[[str], list[int]]
Feeds = dict[str, NDArray[np.int64]]


class OfflineError(Exception):
    """The published model cannot be had."""


def download(filename: str, repository: str = REPOSITORY) -> str:
    """The path of one of a model's files in the Hugging Face cache."""
    cached = hub.try_to_load_from_cache(repository, filename)
    if isinstance(cached, str):
        return cached
    try:
        # Asked first because it gives up at once, where a download would retry for a long time.
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, filename), timeout=PATIENCE_SECONDS)
        return str(hub.hf_hub_download(repository, filename))
    except Exception as error:  # The hub lets its HTTP client's errors through.
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise OfflineError(f"cannot download {repository} ({reason})") from error


def published_encoder() -> tuple[str, Tokenize]:
    """The model's path, and its tokenizer."""
    settings = tokenizers.Tokenizer.from_file(download("tokenizer.json"))
    settings.padding = None
    tokenizer = settings.compile()
    return download("onnx/model.onnx"), lambda text: list(tokenizer.encode(text).ids)


def built_encoder() -> tuple[crt.io.OnnxModel, Tokenize]:
    """Gives each word a random vector, so texts are close only if they share words."""
    vocabulary, width = 4096, 256
    random = np.random.default_rng(0)
    model = crt.io.OnnxModel.create("bag_of_words")
    ids = model.add_input("input_ids", crt.int64, ["batch", "tokens"])
    table = model.add_initializer(random.standard_normal((vocabulary, width), np.float32))
    mixing = model.add_initializer(random.standard_normal((width, width), np.float32) / width)
    (vectors,) = model.add_node("Gather", [table, ids])
    (mixed,) = model.add_node("MatMul", [vectors, mixing])
    (states,) = model.add_node("Tanh", [mixed])
    model.add_output(states, crt.float32, ["batch", "tokens", width])

    def tokenize(text: str) -> list[int]:
        words = re.findall(r"\w+", text.lower()) or [""]
        return [zlib.crc32(word.encode()) % vocabulary for word in words]

    return model, tokenize


def padded_batch(texts: list[str], tokenize: Tokenize) -> Feeds:
    rows = [tokenize(text) for text in texts]
    ids = np.zeros((len(rows), max(map(len, rows))), np.int64)
    mask = np.zeros_like(ids)
    for index, row in enumerate(rows):
        ids[index, : len(row)] = row
        mask[index, : len(row)] = 1
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def embed(graph: crt.graph.ModelGraph, batch: Feeds) -> NDArray[np.float64]:
    """A unit vector for each text, along the sum of its tokens' states."""
    (states,) = graph.run({name: batch[name] for name in graph.input_names})
    sums = (states.numpy() * batch["attention_mask"][..., None]).sum(axis=1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def load_encoder() -> tuple[crt.graph.ModelGraph, Tokenize]:
    try:
        path, tokenize = published_encoder()
    except OfflineError as error:
        print(f"Offline: {error}.")
        print("Model: a small one built here, which matches words and not meanings")
        model, tokenize = built_encoder()
        graph = model.compile()
        graph.finalize()
        return graph, tokenize
    print(f"Model: {REPOSITORY}")
    return crt.onnx.load(path), tokenize


def main(question: str = QUESTION, *given: str) -> None:
    sentences = list(given) or SENTENCES
    graph, tokenize = load_encoder()
    batch = padded_batch([question, *sentences], tokenize)
    embed(graph, batch)  # The first run at a shape also plans it.
    start = time.perf_counter()
    vectors = embed(graph, batch)
    milliseconds = (time.perf_counter() - start) * 1000

    print(f"\n{question}")
    for score, sentence in sorted(zip(vectors[1:] @ vectors[0], sentences, strict=True))[::-1]:
        print(f"  {score:6.3f}  {sentence}")
    print(
        f"\nEncoded {len(vectors)} texts in {milliseconds:.2f} ms "
        f"(instruction set: {crt.cpu_isa()}; threads: {crt.get_num_threads()})."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
