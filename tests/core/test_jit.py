import os
import subprocess
import sys

CALLER = """
from callee import step
from sevenfold.core.jit import kernel

@kernel
def twice():
    return 2 * step()
"""
CALLEE = "from sevenfold.core.jit import kernel\n\n@kernel\ndef step():\n    return {}\n"


def test_a_cached_kernel_follows_a_change_in_the_file_of_its_callee(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    printed = []
    for step in (1, 20):
        (tmp_path / "callee.py").write_text(CALLEE.format(step))
        command = [sys.executable, "-c", "from caller import twice; print(twice())"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        printed.append(int(subprocess.check_output(command, cwd=tmp_path, env=environment)))
    assert printed == [2, 40]
