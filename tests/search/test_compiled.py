import subprocess
import sys

from numba.core.caching import CacheImpl

from daastar.search.compiled import kernel

HEADER = "from daastar.search.compiled import kernel\n"


def test_the_disk_cache_notices_an_edit_to_a_callee_in_another_file(tmp_path):
    (tmp_path / "caller.py").write_text(
        f"{HEADER}from callee import inner\n@kernel\ndef outer(): return inner()\n"
        "print(outer(), sum(outer.stats.cache_hits.values()))"
    )

    def result_and_hits(value):
        (tmp_path / "callee.py").write_text(f"{HEADER}@kernel\ndef inner(): return {value}")
        return subprocess.check_output([sys.executable, "-B", tmp_path / "caller.py"], text=True).split()

    assert [result_and_hits(value) for value in (1, 1, 22)] == [["1", "0"], ["1", "1"], ["22", "0"]]


def test_kernels_work_where_no_cache_folder_is_writable(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    doubled = kernel(lambda number: 2 * number)
    assert doubled(4) == 8 and doubled.stats.cache_path is None


def test_a_second_process_compiles_nothing():
    code = """
import gymnasium, numpy as np, daastar
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    for grid in np.ones((60, 60), bool), np.arange(1, 10).reshape(3, 3):
        assert daastar.find_path(grid, (0, 0), (2, 2)).found
    env = gymnasium.make("daastar.rl:UrbanGrid-v0")
    env.reset(seed=0), env.step(0)
print({step.data["dispatcher"].__name__ for _, step in compiled.buffer})
"""
    *_, second = (subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2))
    assert second.strip() == "set()"
