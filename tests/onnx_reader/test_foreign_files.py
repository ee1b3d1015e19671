"""A file that is no model is named for what it is."""

import gzip
import io
import pickle
import tarfile
import zipfile

import numpy as np
import pytest
from models import compiled, mlp_model, refused

MODEL = mlp_model().SerializeToString()


def written_by(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def write_zip(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}))


def write_tar(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("model.onnx"))


FILES = {
    "empty": b"",
    "LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 90387630\n",
    "zip PyTorch": written_by(write_zip),
    "pickle PyTorch": pickle.dumps({"weight": [1.0]}, protocol=2),
    "HTML": b"\xef\xbb\xbf\n  <!DOCTYPE html>\n<html></html>",
    "safetensors": (264).to_bytes(8, "little") + b"{}".ljust(264),
    "GGUF": b"GGUF\3\0\0\0",
    "TFLite": b"\x1c\0\0\0TFL3\0\0",
    "ORT": b"\x14\0\0\0ORTM\0\0",
    "gzip": gzip.compress(MODEL, mtime=0),
    "tar": written_by(write_tar),
    "HDF5": b"\x89HDF\r\n\x1a\n",
    "npy": written_by(lambda file: np.save(file, np.zeros(3))),
    "JSON": b'{"model_type": "bert"}',
    "text": str(mlp_model()).encode(),
    "truncated": MODEL[: len(MODEL) // 2],
}


@pytest.mark.parametrize("naming", FILES)
def test_a_foreign_file_is_named_for_what_it_is(tmp_path_factory, naming):
    path = tmp_path_factory.mktemp("download") / "model.onnx"
    path.write_bytes(FILES[naming])
    with refused(naming=f"{naming} model.onnx"):
        compiled(path)
    with refused(naming=naming):
        compiled(FILES[naming])


def test_a_folder_is_no_model(tmp_path_factory):
    with refused(naming="folder"):
        compiled(tmp_path_factory.mktemp("download"))
