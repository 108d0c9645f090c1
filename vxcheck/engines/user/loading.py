"""Importing the file or module that an engine's name gives."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType

from vxcheck.errors import InputError, Where


def load_module(name: str) -> ModuleType:
    # Python trusts cached bytecode after an edit that keeps the file's size and second, so none is made or read.
    caching, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return _load(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.filename == str(Path(name).resolve()):
            raise InputError(f"cannot read: {error.strerror}; check the engine's path", Where(name)) from None
        lines = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        where = Where(lines[0].filename, lines[0].lineno or 0) if lines else Where(name)
        raise InputError(f"cannot load the engine: {type(error).__name__}: {error}; fix it", where) from None
    finally:
        sys.dont_write_bytecode = caching


def _load(name: str) -> ModuleType:
    if not name.endswith(".py") and os.path.basename(name) == name:
        sys.path.insert(0, os.getcwd())
        return importlib.import_module(name)
    path = Path(name).resolve()
    # Under a name of its own, since the file may be called json.py, or share its name with another engine's.
    own = f"vxcheck_engine_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(own, path)
    if spec is None or spec.loader is None:
        raise ImportError("it is not a .py file")
    sys.path.append(str(path.parent))
    module = sys.modules[own] = importlib.util.module_from_spec(spec)
    if path.suffix == ".py":
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    else:
        spec.loader.exec_module(module)
    return module
