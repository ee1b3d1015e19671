"""Writing a graph out, as ONNX or as a pickle."""

from tenonrt._arguments import Path, encode_path
from tenonrt._native import save as native
from tenonrt._native.graph import GraphHandle


class Saving(GraphHandle):
    def save(self, path: Path, *, opset: int | None = None, external_data: bool | None = None) -> None:
        """Writes standard ONNX. A save that fails leaves the model that was there, weights included.

        `opset` is from 13 to 27. By default it is the source's, at least 13, and higher if an operator needs that.
        Weights go to a file beside the model if `external_data` is true, or if it is None and the model would pass
        2 GiB. A finalized graph is refused.
        """
        native.save(self, encode_path(path), opset, external_data)
