"""HDF5 datasets, through h5py, named by their paths."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from vxcheck.errors import InputError
from vxcheck.formats import libraries
from vxcheck.formats.header import TensorHeader
from vxcheck.tensor.dtypes import BOOL, Array


def index(path: str, size: int, matlab: bool = False) -> libraries.Index:
    """`matlab` reads a version 7.3 MAT-file, whose axes are stored in reverse."""
    found: libraries.Index = {}
    with libraries.reading(path, "HDF5", "hdf5"):
        import h5py

        def visit(name: str, link: Any) -> None:
            if isinstance(link, h5py.ExternalLink):
                found[name] = _elsewhere
            elif isinstance(item := file.get(name), h5py.Dataset) and not _is_text(item, matlab):
                found[name] = partial(_entry, path, name, matlab)

        with h5py.File(path, "r", locking=False) as file:
            file.visititems_links(visit)
    return found


def _is_text(dataset: Any, matlab: bool) -> bool:
    import h5py

    return bool(h5py.check_string_dtype(dataset.dtype)) or (matlab and dataset.attrs.get("MATLAB_class") == b"char")


def _elsewhere() -> TensorHeader:
    raise InputError("keeps its values in another file, which is not followed; name that file, or copy them in")


def _entry(path: str, name: str, matlab: bool) -> TensorHeader:
    import h5py

    with libraries.reading(path, "HDF5"), h5py.File(path, "r", locking=False) as file:
        dataset = file[name]
        if dataset.external or dataset.is_virtual:
            return _elsewhere()
        if dataset.size and not dataset.id.get_storage_size():
            raise InputError("was created but never written; write the file again, and close it")
        is_logical = matlab and dataset.attrs.get("MATLAB_class") == b"logical"
        dtype, shape = BOOL if is_logical else libraries.dtype_named(dataset.dtype.name), tuple(dataset.shape)

    def load() -> Array:
        with libraries.reading(path, "HDF5"), h5py.File(path, "r", locking=False) as file:
            data = np.asarray(file[name][()], dtype.numpy)
        return data.T if matlab else data

    return libraries.header(dtype, shape[::-1] if matlab else shape, load)
