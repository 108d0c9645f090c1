"""The formats that PyTorch, SciPy, h5py, gguf and Pillow read. Each is written here by its own library."""

import os
import struct

import numpy as np
import pytest
import scipy.io

from vxcheck import formats
from vxcheck.errors import InputError

GRID = np.arange(-6, 6, dtype=np.float32).reshape(3, 4)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(path):
    tensors = {key: formats.read(path, key) for key in formats.members(path)}
    return {key: (tensor.dtype.name, tensor.tolist()) for key, tensor in tensors.items()}


def test_pytorch():
    torch = pytest.importorskip("torch")
    grid = torch.tensor(GRID, requires_grad=True)
    torch.save(grid.T, "one.pt", _use_new_zipfile_serialization=False)
    assert contents("one.pt") == {"": ("float32", GRID.T.tolist())}
    saved = {"z": grid.bfloat16(), "a": [grid[1, ::2].to(torch.float8_e4m3fn), {"k": grid[0, 0] < 0}], "n": 3, "s": "x"}
    torch.save(saved, "many.pth")
    assert list(contents("many.pth").items()) == [
        ("z", ("bfloat16", GRID.tolist())),
        ("a.0", ("float8_e4m3fn", [-2, 0])),
        ("a.1.k", ("bool", True)),
        ("n", ("int64", 3)),
    ]


def test_a_pytorch_file_runs_no_code():
    torch = pytest.importorskip("torch")

    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("made",)

    torch.save({"x": MakesAFolder()}, "a.pt")
    with pytest.raises(InputError, match="would run code"):
        formats.read("a.pt")
    assert not os.path.exists("made")


def test_matlab():
    scipy.io.savemat("a.mat", {"y": GRID, "s": {"q": np.int8([1, -2]), "name": "x"}, "b": np.array([[True]])})
    assert contents("a.mat") == {"y": ("float32", GRID.tolist()), "s.q": ("int8", [[1, -2]]), "b": ("bool", [[True]])}
    scipy.io.savemat("complex.mat", {"z": GRID * 1j})
    with pytest.raises(InputError, match="complex64"):
        formats.read("complex.mat")


def test_hdf5_and_matlab_7_3():
    h5py = pytest.importorskip("h5py")
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("net/conv1", data=GRID.astype(">f2"), compression="gzip")
        file["title"], file["again"] = "text", file["net/conv1"]
    assert contents("a.h5") == dict.fromkeys(["again", "net/conv1"], ("float16", GRID.tolist()))
    with h5py.File("b.h5", "w") as file:
        file["link"] = h5py.ExternalLink("a.h5", "again")
        file.create_dataset("unwritten", (2,), "f4")
    for key, message in (("link", "another file"), ("unwritten", "never written")):
        with pytest.raises(InputError, match=message):
            formats.read("b.h5", key)
    with h5py.File("a.mat", "w", userblock_size=512) as file:
        file["y"] = GRID.T
    with open("a.mat", "r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert contents("a.mat") == {"y": ("float32", GRID.tolist())}


def test_gguf():
    gguf = pytest.importorskip("gguf")
    kinds, steps = gguf.GGMLQuantizationType, np.resize(np.float32([127, -3, 5]), (2, 32))
    writer = gguf.GGUFWriter("a.gguf", "test")
    writer.add_tensor("y", GRID)
    writer.add_tensor("half", gguf.quantize(GRID, kinds.BF16), raw_dtype=kinds.BF16)
    writer.add_tensor("blocks", gguf.quantize(steps, kinds.Q8_0), raw_dtype=kinds.Q8_0)
    writer.write_header_to_file(), writer.write_kv_data_to_file(), writer.write_tensors_to_file(), writer.close()
    assert contents("a.gguf") == {
        "y": ("float32", GRID.tolist()),
        "half": ("bfloat16", GRID.tolist()),
        "blocks": ("float32", steps.tolist()),
    }


@pytest.mark.parametrize("name", ["a.pt", "a.mat", "a.h5", "a.gguf"])
@pytest.mark.parametrize("content", [b"", b"not a tensor " * 20], ids=["empty", "text"])
def test_damaged_files_are_input_errors(name, content):
    with open(name, "wb") as stream:
        stream.write(content)
    with pytest.raises(InputError, match=name):
        formats.read(name)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32"])
def test_a_tiff_keeps_its_sign(dtype):
    pixels = np.array([[np.iinfo(dtype).min, 1, np.iinfo(dtype).max]], dtype)
    sample_format = 1 if dtype.startswith("u") else 2
    tags = {256: 3, 257: 1, 258: 8 * pixels.itemsize, 262: 1, 273: 8, 278: 1, 279: pixels.nbytes, 339: sample_format}
    directory = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    with open("a.tif", "wb") as stream:
        stream.write(b"II*\0" + struct.pack("<I", 24) + pixels.tobytes().ljust(16, b"\0"))
        stream.write(struct.pack("<H", len(tags)) + directory + bytes(4))
    np.testing.assert_array_equal(formats.read("a.tif"), pixels, strict=True)
