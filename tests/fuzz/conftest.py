import shutil
import subprocess
from pathlib import Path

import pytest

import vxcheck

PACKAGE = Path(vxcheck.__file__).parent


@pytest.fixture
def compile_library(tmp_path):
    def build(source, *flags, compiler="cc"):
        if not shutil.which(compiler):
            pytest.skip("no C compiler")
        (tmp_path / "k.c").write_text(source)
        command = [compiler, "-O1", *flags, "-shared", "-fPIC", f"-I{PACKAGE / 'c'}", "k.c", "-lm", "-o", "libk.so"]
        subprocess.run(command, cwd=tmp_path, check=True)
        return "lib:./libk.so"

    return build
