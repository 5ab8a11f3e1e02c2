"""The firefighting paper's tables, from the runs of a study.

    daastar rl study --config firefighting --out runs/firefighting
    python benchmarks/rl_firefighting.py routes runs/firefighting
    daastar rl study --config firefighting-rewards --out runs/rewards
    python benchmarks/rl_firefighting.py rewards runs/rewards

Times are CPU time on one core, with the scene loaded. An agent's is that of its greedy flight, without its
training, and the guided agent's includes its planner.
"""

import argparse
import math
import statistics
import time
from pathlib import Path

import numpy as np

from daastar.rl.config import Config
from daastar.rl.evaluation import agent_pilot, fly, one_thread
from daastar.rl.routes.baselines import rrt, yardstick
from daastar.rl.routes.smoothing import pulled_taut
from daastar.rl.runs import EVALUATIONS, read_episodes
from daastar.rl.storage import SavedAgent
from daastar.rl.study import mean_and_range
from daastar.rl.training import STREAK

SEEDS = range(5)
ROUTE_FIGURES = "length", "turns", "milliseconds", "flight_time", "clearance"
SMOOTHED_FIGURES = tuple(f"smoothed_{name}" for name in ROUTE_FIGURES)


def timed(work, *arguments):
    began = time.process_time()
    return work(*arguments), 1000 * (time.process_time() - began)


def measured(simulation, route, milliseconds):
    report = simulation.report(route)
    if not len(route):
        return report
    smoothing = timed(pulled_taut, simulation.scenario(0).space, route)[1]
    return report | {"milliseconds": milliseconds, "smoothed_milliseconds": milliseconds + smoothing}


def flown(run):
    """The report of a run's best agent. A flight that collides has failed."""
    saved = SavedAgent.load(run)
    for _ in range(2):  # The first loads the kernels.
        env = saved.config.flying_env(saved.config.guidance.shield, collision_ends=True)
        pilot, simulation = agent_pilot(saved.agent_for(env)), env.unwrapped.simulation
        simulation.verdict = lambda uav: {}  # Judging is no part of the flight's time.
        (flight,), milliseconds = timed(fly, env, pilot)
    return measured(simulation, simulation.route(0) if flight["success"] else np.empty((0, 3)), milliseconds)


def steady_after(run):
    """The episodes before the first of three successive greedy flights that arrive, at any length."""
    log = np.genfromtxt(run / EVALUATIONS, delimiter=",", names=True)
    streaks = np.convolve(log["score"] > 0, np.ones(STREAK), "valid") == STREAK
    return log["episodes"][streaks.argmax()] if streaks.any() else math.inf


def line(*cells):
    print("| " + " | ".join(cells) + " |")


def routes(folder):
    for case in ("case1", "case2"):
        env = Config.load("firefighting_idqn", {"env.world": case}).flying_env(shield=False)
        env.reset(seed=0)
        simulation = env.unwrapped.simulation
        problem, step = simulation.problem(0), simulation.settings.limits.step
        rrt(*problem, step, np.random.default_rng(0))  # These two load the kernels.
        yardstick(*problem[:2], (problem[1][0] + step, *problem[1][1:]))
        rows = {
            "RRT": [
                measured(simulation, *timed(rrt, *problem, step, np.random.default_rng(n))) for n in SEEDS
            ]
        }
        runs = {name: sorted(folder.glob(f"{case} {name}/seed*")) for name in ("DQN", "IDQN", "guided")}
        rows |= {name: list(map(flown, own)) for name, own in runs.items()}
        rows["yardstick"] = [measured(simulation, *timed(yardstick, *problem))]
        for figures in (ROUTE_FIGURES, SMOOTHED_FIGURES):
            line(case, "arrived", *figures)
            for name, reports in rows.items():
                arrived = f"{sum(one['success'] for one in reports):.0f} of {len(reports)}"
                line(name, arrived, *(mean_and_range(one.get(key) for one in reports) for key in figures))
            print()
        for name, own in runs.items():
            episodes = list(map(steady_after, own))
            print(f"{name} arrives steadily after {statistics.median(episodes):g} episodes:", *episodes)
        print()


def rewards(folder):
    """Success and collisions are over all training episodes, exploration included."""
    line("reward", "success, %", "episodes with a collision, %", "flight_time", "steady after")
    for row in sorted(path for path in folder.iterdir() if path.is_dir()):
        runs = sorted(row.glob("seed*"))
        logs = list(map(read_episodes, runs))
        shares = ([100 * np.mean(log[name] > 0) for log in logs] for name in ("success", "collisions"))
        seconds = mean_and_range(flown(run)["flight_time"] for run in runs)
        line(
            row.name, *map(mean_and_range, shares), seconds, f"{statistics.median(map(steady_after, runs)):g}"
        )


if __name__ == "__main__":
    tables = {"routes": routes, "rewards": rewards}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", choices=tables)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    with one_thread():
        tables[options.table](options.folder)
