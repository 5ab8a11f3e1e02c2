"""Steps a second of the environments, and updates a second of our DQN beside that of Stable-Baselines3.

    python benchmarks/rl_speed.py [missions]

All on one core, in CPU time. Each figure is the median of several short rounds.
"""

import statistics
import sys
import time

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger

from daastar.rl.config import Config
from daastar.rl.evaluation import one_thread
from daastar.rl.training import Trainer

ROUNDS, ROUND_SECONDS = 5, 0.08
OBSERVATIONS = {
    "position": {},
    "11 x 11 window": {"observe": ["position", "last_action", "goal", "map"]},
    "21 x 21 window": {"observe": ["position", "last_action", "goal", "map"], "view": 10},
}
URBAN = [(name, *row) for name in ("UrbanGrid-v0", "UrbanFlight-v0") for row in OBSERVATIONS.items()]
MISSIONS = [
    ("Firefighting-v0", "the paper's", {}),
    ("Firefighting-v0", "the paper's, with random fires", {"endpoints": "random"}),
    ("Firefighting-v0", "the shipped agent's", {"observe": Config.load("firefighting").env.observe}),
    ("DataHarvest-v0", "17 x 17 and 21 x 21 maps", {}),
    (
        "DataHarvest-v0",
        "the shipped agents'",
        {"observe": Config.load("harvest-hard").env.observe, "view": 6},
    ),
]
HIDDEN, BATCHES, STEPS, STEPS_PER_UPDATE = [128, 128], (32, 200), 4000, 4


def rate(work):
    """Calls a second."""
    work()
    rates = []
    for _ in range(ROUNDS):
        began, calls = time.process_time(), 0
        while (spent := time.process_time() - began) < ROUND_SECONDS:
            work()
            calls += 1
        rates.append(calls / spent)
    return statistics.median(rates)


def steps_a_second(name, count, settings):
    """Random actions in the default world, with sensing on. 50 steps make a call; resets are included."""
    name = f"daastar.rl:{name}"
    env = gymnasium.make_vec(name, count, **settings) if count else gymnasium.make(name, **settings)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(50)]

    def work():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if not count and (terminated or truncated):
                env.reset()

    return rate(work) * len(actions) * max(count, 1)


def learners(batch):
    """Both with Adam, the Huber loss, gradients clipped at 10, and an update for every four steps."""
    shared = {
        "agent.hidden": HIDDEN,
        "agent.batch": batch,
        "agent.max_gradient_norm": 10,
        "agent.target_every": 250,
    }
    shared |= {"training.envs": 1, "training.updates_per_step": 1 / STEPS_PER_UPDATE, "training.warmup": 0}
    ours = Trainer(Config.of(shared | {"training.max_steps": STEPS, "training.evaluate_every": STEPS}))
    theirs = DQN(
        "MlpPolicy",
        gymnasium.make("daastar.rl:UrbanGrid-v0"),
        learning_rate=1e-3,
        learning_starts=0,
        batch_size=batch,
        gamma=0.95,
        train_freq=STEPS_PER_UPDATE,
        target_update_interval=250 * STEPS_PER_UPDATE,
        policy_kwargs={"net_arch": HIDDEN},
        device="cpu",
        seed=0,
    )
    theirs.set_logger(Logger(None, []))
    return ours, theirs


def seconds(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def environments(rows):
    counts = 0, 16, 256
    print("| Steps/s | Observation | " + " | ".join(f"{n} UAVs" if n else "single" for n in counts) + " |")
    for name, observation, settings in rows:
        figures = (f"{steps_a_second(name, count, settings):,.0f}" for count in counts)
        print(f"| {name} | {observation} | {' | '.join(figures)} |")


def main():
    if sys.argv[1:] == ["missions"]:
        return environments(MISSIONS)
    torch.set_num_threads(1)
    environments(URBAN)
    print("\n| Updates/s | Batch | daastar | Stable-Baselines3 | Ratio |")
    for batch in BATCHES:
        ours, theirs = learners(batch)  # A first pair loads the kernels, and fills the replays.
        list(ours.run())
        theirs.learn(STEPS // 4)
        alone = rate(ours.agent.learn), 10 * rate(lambda: theirs.train(10, batch))  # noqa: B023
        ours, theirs = learners(batch)
        spent = seconds(lambda: list(ours.run())), seconds(lambda: theirs.learn(STEPS))  # noqa: B023
        whole = STEPS / STEPS_PER_UPDATE / np.array(spent)
        for job, (own, peer) in {"updates alone": alone, "the whole loop, one UAV": whole}.items():
            print(f"| {job} | {batch} | {own:,.0f} | {peer:,.0f} | {own / peer:.1f}x |")


if __name__ == "__main__":
    with one_thread():
        main()
