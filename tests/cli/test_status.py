"""The exit status 1 means "no path", and nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from daastar.cli import data, main

STORE = Path(__file__).parents[1] / "stored/store_v1.h5"


def interrupted_kernel():
    raise SystemError from KeyboardInterrupt()


@pytest.mark.parametrize(
    ("command", "status"), [(lambda: 1 / 0, 3), (lambda: sys.exit(1), 3), (interrupted_kernel, 130)]
)
def test_a_command_that_ends_abruptly(command, status, monkeypatch):
    monkeypatch.setattr(data, "main", lambda _: command())
    assert main(["data"]) == status


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("cause", ["No space left", "Broken pipe"])
def test_standard_output_that_takes_nothing_is_one_line(cause):
    reader, pipe = os.pipe()
    os.close(reader)
    with Path("/dev/full").open("w") as full, os.fdopen(pipe, "w") as closed:
        done = subprocess.run(
            [sys.executable, "-m", "daastar", "data", "info", STORE],
            stdout=closed if "pipe" in cause else full,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": ""},
            text=True,
        )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and cause in line
