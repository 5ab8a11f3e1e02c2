"""A training run in a folder: its settings, logs, saved state, weights, pictures and summary."""

import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import yaml

from daastar.errors import InputError
from daastar.files import lock_folder, remove_abandoned, write_text
from daastar.rl import storage
from daastar.rl.config import Config
from daastar.rl.evaluation import Summary, agent_pilot, fly, one_thread, summarise
from daastar.rl.storage import WEIGHTS, SavedAgent
from daastar.rl.tables import write_csv
from daastar.rl.training import VALIDATION_SEED, Trainer
from daastar.yaml_files import flattened

CONFIG, LAST, SUMMARY = "config.yaml", "last.safetensors", "summary.json"
EPISODES, EVALUATIONS, CURVES = "episodes.csv", "evaluations.csv", "curves.png"
SAVE_SECONDS = 10.0  # between saves, or longer if saving would take over SAVE_SHARE of the time
SAVE_SHARE = 0.01

Watcher = Callable[[Trainer], None]


def train(config: Config, folder: Path, watch: Watcher | None = None, pictures: bool = True) -> Summary:
    """The same config again resumes an unfinished run, and leaves a finished one as it is."""
    with one_thread():
        finished = (folder / SUMMARY).exists()
        trainer = None if finished else Trainer(config)  # Bad input fails before the folder is made.
        with lock_folder(folder):
            _store_or_match(folder, config)
            if trainer and not (folder / SUMMARY).exists():
                _complete(trainer, folder, watch, pictures)
            (folder / LAST).unlink(missing_ok=True)
            remove_abandoned(folder / LAST)  # A resumed run may end before it saves again.
    return json.loads((folder / SUMMARY).read_text(encoding="utf-8"))


def read_episodes(folder: Path) -> dict[str, np.ndarray]:
    header, *rows = (line.split(",") for line in (folder / EPISODES).read_text(encoding="utf-8").splitlines())
    return dict(zip(header, np.array(rows, float).reshape(-1, len(header)).T, strict=True))


def _store_or_match(folder: Path, config: Config) -> None:
    """Refuses to train over another run's results."""
    heading = f"# world: {config.env.fingerprint()}\n"
    if not any((folder / name).exists() for name in (LAST, WEIGHTS, SUMMARY)):
        return write_text(
            folder / CONFIG,
            heading + yaml.safe_dump(config.as_dict(), sort_keys=False, default_flow_style=None),
        )
    try:
        earlier, now = (flattened(one.as_dict()) for one in (Config.load(folder / CONFIG), config))
        changed = [name for name in now if earlier.get(name) != now[name]]
        changed += [] if (folder / CONFIG).read_text(encoding="utf-8").startswith(heading) else ["the world"]
    except InputError:
        changed = [CONFIG]
    if changed:
        raise InputError(
            f"{folder} holds another run (it differs in {', '.join(changed[:3])}); choose a new --out"
        )


def _complete(trainer: Trainer, folder: Path, watch: Watcher | None, pictures: bool) -> None:
    config, resumed = trainer.config, (folder / LAST).exists()
    if resumed:
        state = storage.read(folder / LAST, storage.STATE)
        try:
            trainer.restore(*state)
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"{folder / LAST} is damaged; delete it to start anew") from error
    next_save = time.monotonic() + SAVE_SECONDS
    for _ in trainer.run():
        if (now := time.monotonic()) > next_save:
            storage.write(folder / LAST, storage.STATE, *trainer.state())
            _write_results(trainer, folder)
            next_save = now + max(SAVE_SECONDS, (time.monotonic() - now) / SAVE_SHARE)
        if watch:
            watch(trainer)

    saved, progress = _write_results(trainer, folder), trainer.progress
    env = config.flying_env(config.guidance.shield) if config.env.fixed else trainer.judge
    episodes = 1 if config.env.fixed else config.training.validation_episodes
    final = summarise(fly(env, agent_pilot(saved.agent_for(env)), episodes, VALIDATION_SEED))
    if pictures:
        from daastar.viz.curves import draw_curves  # Matplotlib is slow to import.

        env.get_wrapper_attr("simulation").export(0, folder)
        draw_curves({"run": [read_episodes(folder)]}, trainer.columns[1:4], folder / CURVES)
    convergence, spent = progress.convergence(), progress.counts()
    summary = {"format_version": storage.FORMAT_VERSION, "converged": convergence is not None} | final
    summary |= {name: (convergence or spent)[name] for name in spent}
    arrivals = ({name: one[name] for name in spent} for one in progress.evaluations if one["score"])
    summary |= {"first_arrival": next(arrivals, None), "total": spent}
    write_text(
        folder / SUMMARY,
        json.dumps(summary | {"updates": trainer.agent.updates, "resumed": resumed}, indent=1) + "\n",
    )


def _write_results(trainer: Trainer, folder: Path) -> SavedAgent:
    saved, evaluations = (
        SavedAgent(trainer.config, trainer.best, folder / WEIGHTS),
        trainer.progress.evaluations,
    )
    saved.save()
    write_csv(folder / EPISODES, trainer.columns, trainer.progress.history)
    if evaluations:
        write_csv(folder / EVALUATIONS, list(evaluations[0]), (one.values() for one in evaluations))
    return saved
