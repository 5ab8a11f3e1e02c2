import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No deadline: the first example may wait for a kernel to compile.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    folder = os.environ.get("DAASTAR_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data and reference values: set DAASTAR_SHARED to their folder")
    return Path(folder).resolve()
