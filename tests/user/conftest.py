import shutil
import subprocess
from pathlib import Path

import pytest

import vxcheck

C = Path(vxcheck.__file__).parent / "c"


@pytest.fixture
def compile_c(tmp_path):
    """Build C sources under tmp_path, with every warning an error."""

    def build(output, *arguments, compiler="cc"):
        if not shutil.which(compiler):
            pytest.skip(f"no {compiler}")
        flags = ["-std=c99", "-O1", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{C}"]
        subprocess.run([compiler, *flags, *map(str, arguments), "-lm", "-o", output], cwd=tmp_path, check=True)
        return tmp_path / output

    return build
