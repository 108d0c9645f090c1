"""The examples that need other tools or other people's sources."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
TOOLS = ("make", "cc", "arm-none-eabi-gcc", "qemu-system-arm")


@pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason=f"needs {', '.join(TOOLS)}")
def test_a_cortex_m_finds_a_bug_that_the_host_build_does_not_have(cli, tmp_path):
    cli("init", "c", "mine")
    kernel = tmp_path / "mine/kernel.c"
    # On Arm a plain char is unsigned.
    kernel.write_text(kernel.read_text().replace("int64_t a = image[", "int64_t a = (PIXEL)image["))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def make(pixel):
        (tmp_path / "typed.c").write_text(f'#define PIXEL {pixel}\n#include "mine/kernel.c"\n')
        command = ["make", "-f", EXAMPLES / "cortex-m/Makefile", "KERNEL=typed.c", "CASES=mine/specs"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=200)
        return done.returncode == 0, re.findall(r"^\d+ pass.*", done.stdout + done.stderr, re.MULTILINE)

    assert make("int8_t") == (True, ["10 pass, 0 fail, 0 unsupported"])
    assert make("char") == (False, ["0 pass, 10 fail, 0 unsupported"])
