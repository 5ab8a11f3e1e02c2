import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on a process's data")
def test_every_file_past_a_limit_is_refused_in_one_line_under_a_memory_cap(tmp_path):
    from tests.inputs import huge

    huge.write_all(folder := tmp_path / "huge")
    command = [sys.executable, "-m", "tests.inputs.huge", folder]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    shutil.rmtree(folder)  # Its sparse files look like many gigabytes.
    assert run.returncode == 0, run.stderr
    outcomes = json.loads(run.stdout)
    wrong = {name: outcomes[name] for name, case in huge.CASES.items() if case.outcome not in outcomes[name]}
    assert wrong == {}
