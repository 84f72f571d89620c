import os
import subprocess
import sys

CALLER = """
from callee import step
from textnb.support.compiled import kernel

@kernel
def twice(number):
    return step(step(number))
"""
CALLEE = """
from textnb.support.compiled import inlined

SIZE = {}

@inlined
def step(number):
    return number + SIZE
"""


def test_a_kept_kernel_is_used_until_what_it_calls_has_changed(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    script = "from caller import twice; print(twice(0), len(twice.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for size, expected in (1, "2 0"), (1, "2 1"), (20, "40 0"):
        (tmp_path / "callee.py").write_text(CALLEE.format(size))
        assert (
            subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, env=environment, text=True).strip()
            == expected
        )
