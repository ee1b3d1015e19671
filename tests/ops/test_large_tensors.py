"""Positions past 2^31 are reached. At most two tensors of 2 GiB are alive at a time."""

import numpy as np
import onnx.parser
import pytest

import tenonrt as crt

ROWS, COLUMNS = 2**15 + 3, 2**16


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = Gather(big, ids)", lambda big: big[-2:]),
        ("y = Slice(big, minus, top, one)", lambda big: big[:, -1:]),
        ("y = GatherND(big, corner)", lambda big: big[-1, -1]),
        ("both = Concat<axis=1>(big, x)  y = Gather(both, ids)", lambda big: np.hstack([big[-2:], big[-2:, :1]])),
        (
            "cube = Reshape(big, halves)  swapped = Transpose<perm=[1, 0, 2]>(cube)  y = Gather<axis=1>(swapped, ids)",
            lambda big: big[-2:].reshape(2, 2, -1).swapaxes(0, 1),
        ),
        ("y = Size(big)", lambda big: big.size),
    ],
    ids=["Gather", "Slice", "GatherND", "Concat", "Transpose", "Size"],
)
def test_the_far_end_of_a_large_tensor_is_right(body, expected):
    text = f"""<ir_version: 10, opset_import: ["" : 22]>
        g (uint8[rows, 1] x) => (y)
        <int64[2] wide = {{1, {COLUMNS}}}, int64[2] ids = {{-2, -1}}, int64[2] corner = {{-1, -1}},
         int64[1] minus = {{-1}}, int64[1] top = {{{COLUMNS}}}, int64[1] one = {{1}}, int64[3] halves = {{0, 2, -1}}>
        {{ big = Expand(x, wide)  {body} }}"""
    x = (np.arange(ROWS) % 251).astype(np.uint8)[:, None]
    (y,) = crt.io.OnnxModel.open(onnx.parser.parse_model(text)).compile().run([x])
    np.testing.assert_array_equal(y, expected(np.broadcast_to(x, (ROWS, COLUMNS))))
