"""Binary tensor files and images. Other libraries write them, wherever one can."""

import json
import os
import struct
import zipfile
import zlib

import ml_dtypes
import numpy as np
import pytest
from PIL import Image

from vxcheck import formats, limits
from vxcheck.errors import InputError
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT32, INT4, INT8, UINT8

GRID = np.arange(6, dtype=np.float32).reshape(2, 3)
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, content):
    with open(name, "wb") as stream:
        stream.write(content)
    return name


def content(name):
    with open(name, "rb") as stream:
        return stream.read()


def same(got, want):
    assert (got.dtype, got.shape, got.tobytes()) == (want.dtype, want.shape, want.tobytes())
    assert got.flags.c_contiguous and got.flags.aligned and got.flags.writeable


def refused(pattern, path, *arguments, **declared):
    with pytest.raises(InputError, match=pattern) as caught:
        formats.read(path, *arguments, **declared)
    assert str(path) in str(caught.value)


def sample(dtype, shape=(3, 5)):
    values = np.arange(np.prod(shape, dtype=int)).reshape(shape) % 4
    return np.asarray(2.0 ** (values - 1) if dtype.is_float else values + max(dtype.min, -2)).astype(dtype.numpy)


def safetensors(header, payload=b""):
    text = json.dumps(header).encode()
    return put("a.safetensors", struct.pack("<Q", len(text)) + text + payload)


@pytest.mark.parametrize("dtype", dtypes.ALL, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 5), (70, 101)])
def test_every_dtype_reads_back_from_numpy_files(dtype, shape):
    array = sample(dtype, shape)
    np.save("a.npy", array)
    np.savez("b.npz", x=array)
    np.savez_compressed("c.npz", x=array, y=array)
    formats.write_npz("d.npz", {"x/y::z[a=1]": array})
    for path, key in [("a.npy", None), ("b.npz", None), ("c.npz", "y"), ("d.npz", "x/y::z[a=1]")]:
        same(formats.read(path, key, dtype), array)
        assert formats.describe(path, key) == (dtype if dtype.native else None, shape)


def test_fortran_and_big_endian_become_native_c_order():
    np.save("a.npy", np.asfortranarray(GRID.astype(">f4")))
    same(formats.read("a.npy"), GRID)


def test_objects_pointers_and_raw_bytes_are_three_errors():
    np.save("a.npy", np.array([{}], object))
    refused("Python objects", "a.npy")
    refused("no .npy header.*name it .bin", put("a.npy", GRID.tobytes()))
    for suffix in ("npy", "npz", "safetensors", "pb", "bin", "txt", "png"):
        refused("git lfs pull", put(f"a.{suffix}", LFS), dtype=UINT8)


@pytest.mark.parametrize("array", [np.array(["a"]), np.array([1j]), np.zeros(1, "i4,f4"), np.zeros(1, "M8[s]")])
def test_arrays_that_are_not_tensors(array):
    np.save("a.npy", array)
    refused("not tensors", "a.npy")


def test_wrong_sizes_give_both_byte_counts():
    np.save("a.npy", GRID)
    whole = content("a.npy")
    refused("needs 24 bytes of data, but 20", put("a.npy", whole[:-4]))
    refused("needs 128 bytes, but 50", put("a.npy", whole[:50]))
    refused("0 bytes", put("a.npy", b""))
    refused("152 trailing bytes", put("a.npy", whole + whole))
    refused(
        "needs 8,000,000,000,000 bytes of data, but 24",
        put("a.npy", whole.replace(b"3), }" + b" " * 12, b"1000000000000), }")),
    )
    refused("not a whole .npz archive .0 bytes", put("a.npz", b""))


def test_nameless_types_need_a_fitting_dtype():
    np.save("a.npy", GRID.astype(ml_dtypes.bfloat16))
    refused("give a dtype, such as bfloat16", "a.npy")
    refused("not float16", "a.npy", dtype=dtypes.FLOAT16)
    refused("not int4", "a.npy", dtype=INT4)


def test_declarations_that_contradict_the_file():
    np.save("a.npy", GRID)
    refused("holds float32, not int32", "a.npy", dtype=dtypes.INT32)
    refused(r"shape \[2, 3\], not \[3, 2\]", "a.npy", shape=(3, 2))
    refused("drop the key", "a.npy", "x")
    np.save("a.npy", np.int8([9]))
    refused("holds int8, not int4", "a.npy", dtype=INT4)


def test_declarations_whose_meaning_is_plain():
    np.save("a.npy", GRID.ravel())
    same(formats.read("a.npy", shape=(2, 3)), GRID)
    np.save("a.npy", np.uint16([0x3F80, 0xC000]))
    assert formats.read("a.npy", dtype=BFLOAT16).tolist() == [1, -2]
    np.save("a.npy", np.int8([-8, 7]))
    assert formats.read("a.npy", dtype=INT4).tolist() == [-8, 7]


def test_paths_that_are_not_tensor_files():
    np.save("golden.npy", GRID)
    refused("did you mean 'golden.npy'", "goldn.npy")
    refused("names no format", put("a.xyz", b""))
    os.mkfifo("pipe.npy")
    refused("regular file", "pipe.npy")
    with pytest.raises(InputError, match=r"C:\\temp"):
        formats.describe("C:\temp.npy")
    os.rename("golden.npy", "Größe.NPY")
    same(formats.read("Größe.NPY"), GRID)


def test_members_are_matched_by_key():
    np.savez("a.npz", first=GRID, second=GRID + 1)
    assert formats.members("a.npz") == ["first", "second"]
    refused("pick one with #key: first, second", "a.npz")
    with pytest.raises(InputError, match="did you mean 'second'"):
        formats.describe("a.npz", "secnod")
    formats.write_npz("a.npz", {"first": GRID + 2})
    same(formats.read("a.npz", "first"), GRID + 2)
    np.savez("a.npz")
    refused("no tensors", "a.npz")


def test_a_member_given_twice_is_refused():
    np.save("x.npy", GRID)
    with zipfile.ZipFile("a.npz", "w") as archive:
        archive.write("x.npy")
        archive.write("x.npy", "x")
    refused("twice", "a.npz", "x")


@pytest.mark.parametrize("count", [6, 5000])
def test_a_damaged_member_fails_its_checksum(count):
    np.savez("a.npz", x=np.full(count, 0x41, np.uint8))
    refused("checksum", put("a.npz", content("a.npz").replace(b"AAAAA", b"AABAA", 1)))


def test_limits_are_checked_before_anything_is_unpacked(monkeypatch):
    np.savez_compressed("a.npz", big=np.zeros(1 << 20, np.uint8), small=GRID)
    monkeypatch.setattr(limits, "TENSOR_BYTES", 1 << 16)
    same(formats.read("a.npz", "small"), GRID)
    refused("1,048,576 bytes of memory, above the limit", "a.npz", "big")
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 1)
    refused("more members than the limit of 1", put("b.npz", content("a.npz")), "small")


def test_written_archives_are_reproducible_and_numpy_reads_them():
    formats.write_npz("a.npz", {"x": GRID.T, "y": np.array(True)})
    formats.write_npz("b.npz", {"y": np.array(True), "x": GRID.T.copy()})
    assert content("a.npz") == content("b.npz")
    assert {info.date_time for info in zipfile.ZipFile("a.npz").infolist()} == {(1980, 1, 1, 0, 0, 0)}
    same(np.load("a.npz")["x"], GRID.T.copy())


@pytest.mark.parametrize(
    ("name", "dtype", "payload"),
    [("BF16", "bfloat16", "803f00c0"), ("F8_E4M3", "float8_e4m3fn", "38c0"), ("F8_E5M2", "float8_e5m2", "3cc0"),
     ("I8", "int8", "01fe"), ("F16", "float16", "003c00c0"), ("F4", "float4_e2m1fn", "c2")],
)  # fmt: skip
def test_safetensors(name, dtype, payload):
    entry = {"dtype": name, "shape": [2], "data_offsets": [1, 1 + len(payload) // 2]}
    path = safetensors({"__metadata__": {"a": "b"}, "x": entry}, bytes.fromhex("00" + payload))
    array = formats.read(path)
    assert (array.dtype.name, array.tolist(), formats.members(path)) == (dtype, [1, -2], ["x"])


def test_damaged_safetensors():
    refused(
        "needs 8 bytes, but 4", safetensors({"x": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}, bytes(4))
    )
    refused("valid dtype", safetensors({"x": {"dtype": "F32", "shape": [-1], "data_offsets": [0, 4]}}))
    refused("not tensors", safetensors({"x": {"dtype": "C64", "shape": [], "data_offsets": [0, 8]}}, bytes(8)))
    refused("header needs", put("a.safetensors", b"\xff" * 20))


@pytest.mark.parametrize("dtype", dtypes.BY_ONNX.values(), ids=str)
@pytest.mark.parametrize("shape", [(), (0,), (3, 5)])
def test_onnx_tensors_raw_and_typed(dtype, shape):
    onnx = pytest.importorskip("onnx")
    if dtype.onnx not in onnx.TensorProto.DataType.values():
        pytest.skip("this onnx lacks the type")
    array = sample(dtype, shape)
    onnx.save_tensor(onnx.numpy_helper.from_array(array, "x"), "a.pb")
    assert formats.describe("a.pb") == (dtype, shape)
    same(formats.read("a.pb"), array)
    onnx.save_tensor(onnx.helper.make_tensor("x", dtype.onnx, shape, array.ravel().tolist()), "a.pb")
    same(formats.read("a.pb"), array)


def test_onnx_extremes_and_files_that_are_not_one_tensor():
    onnx = pytest.importorskip("onnx")
    for dtype in (dtypes.INT64, dtypes.UINT64, dtypes.INT32, dtypes.UINT32):
        onnx.save_tensor(onnx.helper.make_tensor("x", dtype.onnx, [3], [dtype.min, 300, dtype.max]), "a.pb")
        assert formats.read("a.pb").tolist() == [dtype.min, 300, dtype.max]
    refused("0 bytes", put("a.pb", b""))
    refused("sequence", put("a.pb", onnx.numpy_helper.from_list([GRID], "s").SerializeToString()))
    refused("strings", put("a.pb", onnx.numpy_helper.from_array(np.array(["a"], object)).SerializeToString()))
    refused("truncated", put("a.pb", onnx.numpy_helper.from_array(GRID).SerializeToString()[:-1]))


def test_raw_files_have_the_exact_size():
    same(formats.read(put("a.bin", GRID.tobytes()), dtype=FLOAT32, shape=(2, 3)), GRID)
    same(formats.read("a.bin", dtype=FLOAT32), GRID.ravel())
    refused("give a dtype", "a.bin")
    refused("has 24 bytes, but float32 .5. needs 20", "a.bin", dtype=FLOAT32, shape=(5,))
    refused("has 24 bytes, but float32 .7. needs 28", "a.bin", dtype=FLOAT32, shape=(7,))
    refused("would fit int64, uint64, float64", "a.bin", dtype=FLOAT32, shape=(3,))
    refused("whole number", put("a.raw", bytes(5)), dtype=FLOAT32)


def test_narrow_integers_packed_and_a_byte_each():
    for payload in ("e103", "01fe03", "010e03"):
        assert formats.read(put("a.bin", bytes.fromhex(payload)), dtype=INT4, shape=(3,)).tolist() == [1, -2, 3]
    assert formats.read(put("a.bin", b"\xe4\x01"), dtype=dtypes.INT2, shape=(5,)).tolist() == [0, 1, -2, -1, 1]
    refused("0x13, which is no int4", put("a.bin", b"\x01\x13\x00"), dtype=INT4, shape=(3,))
    refused("give a shape", "a.bin", dtype=INT4)


@pytest.mark.parametrize(
    ("suffix", "dtype", "shape"),
    [("png", "u1", (4, 5)), ("png", "u1", (4, 5, 3)), ("png", "u1", (4, 5, 4)), ("png", "u2", (4, 5)),
     ("png", "?", (4, 5)), ("pgm", "u1", (4, 5)), ("pgm", "u2", (4, 5)), ("ppm", "u1", (4, 5, 3)),
     ("bmp", "u1", (4, 5, 3)), ("tif", "f4", (4, 5)), ("tif", "u2", (4, 5)), ("tif", "i4", (4, 5))],
)  # fmt: skip
def test_images(suffix, dtype, shape):
    pixels = (np.arange(np.prod(shape)).reshape(shape) * 3001).astype(dtype)
    Image.fromarray(pixels).save(f"a.{suffix}")
    assert formats.describe(f"a.{suffix}") == (dtypes.of(pixels.dtype), shape)
    same(formats.read(f"a.{suffix}"), pixels)
    same(formats.read(f"a.{suffix}", shape=(1, *shape)), pixels[None])


def test_netpbm_values_are_not_stretched():
    same(formats.read(put("a.pgm", b"P5 2 1 1023\n\x03\xff\x00\x01")), np.uint16([[1023, 1]]))
    same(formats.read(put("a.pgm", b"P2\n# note\n2 1\n15\n15 1\n")), np.uint8([[15, 1]]))
    same(formats.read(put("a.ppm", b"P6 1 1 65535\n\x01\x02\x03\x04\x05\x06")), np.uint16([[[0x102, 0x304, 0x506]]]))


def test_sixteen_bit_colour_keeps_its_low_bytes():
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 16, 2, 0, 0, 0))
    png = b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(range(7)))) + chunk(b"IEND", b"")
    same(formats.read(put("a.png", png)), np.uint16([[[0x102, 0x304, 0x506]]]))


def test_a_palette_gives_colours_and_frames_are_refused():
    image = Image.new("P", (1, 1), 1)
    image.putpalette([0, 0, 0, 10, 20, 30])
    image.save("a.png")
    same(formats.read("a.png"), np.uint8([[[10, 20, 30]]]))
    image.save("a.tif", save_all=True, append_images=[image])
    refused("2 frames", "a.tif")


def seeds():
    """A valid file of each format."""
    np.save("a.npy", GRID)
    np.savez("a.npz", x=GRID)
    np.savez_compressed("b.npz", x=np.arange(2000, dtype=np.float32) % 7)
    safetensors({"x": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}}, GRID.tobytes())
    put("a.pb", b"\x08\x02\x08\x03\x10\x01\x4a\x18" + GRID.tobytes())
    put("b.pb", b"\x08\x03\x10\x05\x2a\x04\x01\xac\x02\x07")
    put("a.txt", b"a,b,c\n1.5,-2e3,0x1F # note\nnan,1.#INF,0.5f\n")
    put("b.txt", b"array([[1, 2],\n [3, 4]], dtype=int8)")
    put("a.hex", b"3f\n80\n")
    put("a.pgm", b"P2 2 1 1023\n1000 1\n")
    Image.fromarray(GRID.astype(np.uint8)).save("a.png")
    return sorted(os.listdir())


def test_mutated_files_are_read_or_refused():
    random, outcomes = np.random.default_rng(0), set()
    for name in seeds():
        whole = content(name)
        for trial in range(int(os.environ.get("VXCHECK_MUTATIONS", 250))):
            data = bytearray(whole)
            for _ in range(random.integers(1, 4)):
                at = random.integers(len(data) + 1)
                pool = list(whole if random.integers(2) else b"\x00\xff\x7f\x80-9e,[(\n")
                added = bytes(random.choice(pool, random.integers(3)).tolist())
                data[at : at + random.choice([len(added)] * 5 + [0, 1, 1000])] = added
            mutant = put(f"{trial}{name}", data)
            try:
                outcomes.add(type(formats.read(mutant, dtype=[None, None, FLOAT32, INT8][trial % 4])))
            except InputError as error:
                assert mutant in str(error)
                outcomes.add(InputError)
    assert outcomes == {np.ndarray, InputError}
