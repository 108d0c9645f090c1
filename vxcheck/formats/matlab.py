"""MATLAB's and Octave's MAT-files, through SciPy. A tensor has the axes that MATLAB shows."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from vxcheck.formats import hdf5, libraries


def index(path: str, size: int) -> libraries.Index:
    with libraries.reading(path, "a MAT-file"):
        import scipy.io

        if scipy.io.matlab.matfile_version(path)[0] == 2:
            return hdf5.index(path, size, matlab=True)
        # MATLAB stores whole doubles as small integers, and mat_dtype restores them, but it drops imaginary parts.
        stored, typed = (_variables(scipy.io.loadmat(path, mat_dtype=restore)) for restore in (False, True))
    return libraries.index_of(
        (key, partial(libraries.header_of, as_stored if np.iscomplexobj(as_stored) else value))
        for (key, as_stored), (_, value) in zip(stored, typed)
    )


def _variables(content: dict[str, Any]) -> list[tuple[str, Any]]:
    return list(libraries.leaves({key: _plain(value) for key, value in content.items() if not key.startswith("__")}))


def _plain(value: Any) -> Any:
    """Structures as mappings, cell arrays as lists, and text as None."""
    if hasattr(value, "toarray"):
        return value.toarray()
    if value.dtype.names:
        items = [{field: _plain(item[field]) for field in value.dtype.names} for item in value.ravel("F")]
        return items[0] if len(items) == 1 else items
    if value.dtype.hasobject:
        return [None if item is None else _plain(item) for item in value.ravel("F")]
    return None if value.dtype.kind in "US" else value
