import shutil
import subprocess
from pathlib import Path

import pytest

import vxcheck

C = Path(vxcheck.__file__).parent / "c"


@pytest.fixture(scope="session")
def built():
    """Programs whose sources are all in the repository, by their command."""
    return {}


@pytest.fixture
def compile_c(tmp_path, built):
    """Build C sources under tmp_path, with every warning an error."""

    def build(output, *arguments, compiler="cc"):
        if not shutil.which(compiler):
            pytest.skip(f"no {compiler}")
        flags = ["-std=c99", "-O1", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{C}"]
        command = (compiler, *flags, *map(str, arguments), "-lm", "-o", output)
        if command in built:
            (tmp_path / output).write_bytes(built[command])
            (tmp_path / output).chmod(0o755)
            return tmp_path / output
        subprocess.run(command, cwd=tmp_path, check=True)
        if all(isinstance(each, Path) or each.startswith("-") for each in arguments):
            built[command] = (tmp_path / output).read_bytes()
        return tmp_path / output

    return build
