"""Running a command to its end through kills. They aim at its file operations, so a seed repeats them."""

import json
import mmap
import os
import signal
import sys
import threading
from contextlib import chdir
from itertools import cycle
from pathlib import Path

import h5py
import numpy as np
import safetensors.numpy
import torch
import yaml
from PIL import Image

from daastar.cli import INTERRUPTED, main
from daastar.data import download
from daastar.data.formats import store
from daastar.rl import runs
from daastar.training import callbacks
from tests.data.test_download import blob_id
from tests.recovery import forks

SIGNALS = signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM
OPERATIONS = "open", "os.rename", "os.remove", "os.mkdir", "store.append"
TIMES = "seconds", "core_seconds", "resumed"


def attempt(command, folder, stop=0, moment=0, save_seconds=0):
    """Run the command in a fork, in `folder`. Returns its status, its output and the moments that it passed.

    There is a moment just before each operation on the folder, and one just after it.
    """
    passed = np.frombuffer(mmap.mmap(-1, 8), np.int64)

    def tick():
        passed[0] += 1
        if passed[0] == moment:
            os.kill(os.getpid(), stop)

    def afterwards(frame, event, _):
        if frame.f_code is not before.__code__:
            sys.setprofile(None)
            tick()

    def before(event, details):
        ours = event in OPERATIONS and threading.current_thread() is threading.main_thread()
        if (
            ours
            and not isinstance(details[0], int)
            and folder in Path(os.fsdecode(details[0])).absolute().parents
        ):
            tick()
            sys.setprofile(afterwards)

    def run():
        os.chdir(folder)
        callbacks.SAVE_SECONDS = runs.SAVE_SECONDS = save_seconds
        runs.SAVE_SHARE = 1e9
        append = store._append  # HDF5 writes out of Python's sight.
        store._append = lambda *rows: (sys.audit("store.append", "store"), append(*rows))
        sys.addaudithook(before)
        return main(command)

    folder.mkdir(exist_ok=True)
    log = folder.with_suffix(".log")
    return forks.wait(forks.start(run, log=log)), log.read_text(), int(passed[0])


def campaign(command, root, stride):
    """The contents of an unbroken run's folder, and those of another after each kill and at its end.

    Each attempt lives about `stride` moments longer than the one before, until one reaches the end.
    """
    (root / "whole").mkdir()
    with chdir(root / "whole"):  # Not in a fork, so that the forks find the kernels loaded.
        assert main(command) == 0
    rng, folder, states, moment = np.random.default_rng(0), root / "cut", [], 0
    for stop in cycle(SIGNALS):
        moment += rng.integers(1, 2 * stride)
        status, output, passed = attempt(command, folder, stop, moment)
        if passed < moment:
            break
        assert status in (-stop, INTERRUPTED), (stop, moment, status, output)
        states.append(contents(folder))
    assert status == 0 or "exists already" in output, output
    return contents(root / "whole"), states, contents(folder)


def expect_as_csm(content):
    download.DIRECT["csm"] = dict.fromkeys(download.DIRECT["csm"], blob_id(content))


def contents(folder):
    """Each file, read in full, without its timings. Logs and locks are left out, and scratch is None."""
    found = {}
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder).as_posix()
        if file.suffix == ".partial":
            found[name] = None
        elif file.is_file() and not any(
            part in name for part in (".partial/", "logs/", ".lock", ".exporting")
        ):
            assert file.stat().st_size, f"{name} is empty"
            found[name] = READERS.get(file.suffix, Path.read_text)(file)
    return found


def _checkpoint(file):
    stored = torch.load(file, weights_only=True)
    tensors = [stored["state_dict"], *stored["optimizer_states"][0]["state"].values()]
    in_epoch = stored["loops"]["fit_loop"]["epoch_loop.batch_progress"]["current"]["processed"]
    return stored["global_step"], in_epoch, [{name: x.numpy() for name, x in own.items()} for own in tensors]


def _store(file):
    arrays = {}
    with h5py.File(file) as opened:
        opened.visititems(lambda name, x: arrays.update({name: x[()] if hasattr(x, "shape") else None}))
    return arrays


def _untimed(content):
    return {name: value for name, value in content.items() if name not in TIMES}


READERS = {
    ".ckpt": _checkpoint,
    ".h5": _store,
    ".json": lambda file: json.loads(file.read_text(), object_hook=_untimed),
    ".npz": lambda file: dict(np.load(file)),
    ".png": lambda file: np.array(Image.open(file)).shape,
    ".safetensors": safetensors.numpy.load_file,
    ".yaml": lambda file: yaml.safe_load(file.read_text()),
}
