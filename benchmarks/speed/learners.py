"""Our agents and Stable-Baselines3's, set alike: the same networks, batch and updates for each step."""

import gymnasium
import torch
from stable_baselines3 import DDPG, DQN
from stable_baselines3.common.logger import Logger

HIDDEN, STEPS_PER_UPDATE, TARGET_EVERY = [128, 128], 4, 250


def our_settings(batch: int, steps: int, continuous: bool = False) -> dict:
    agent = {"hidden": HIDDEN, "batch": batch} | (
        {} if continuous else {"max_gradient_norm": 10, "target_every": TARGET_EVERY}
    )
    training = {
        "envs": 1,
        "updates_per_step": 1 / STEPS_PER_UPDATE,
        "warmup": 0,
        "max_steps": steps,
        "evaluate_every": steps,
    }
    return {
        "env": {"id": "UrbanFlight-v0" if continuous else "UrbanGrid-v0"},
        "agent": agent,
        "training": training,
    }


def their_dqn(batch: int) -> DQN:
    return _theirs(DQN, "UrbanGrid-v0", batch, target_update_interval=TARGET_EVERY * STEPS_PER_UPDATE)


def their_ddpg(batch: int) -> DDPG:
    return _theirs(DDPG, "UrbanFlight-v0", batch)


def _theirs(kind: type, name: str, batch: int, **settings: object):
    torch.set_num_threads(1)  # Its quickest, on networks so small.
    agent = kind(
        "MlpPolicy",
        gymnasium.make(f"daastar.rl:{name}"),
        learning_starts=0,
        batch_size=batch,
        train_freq=STEPS_PER_UPDATE,
        policy_kwargs={"net_arch": HIDDEN},
        device="cpu",
        seed=0,
        **settings,
    )
    agent.set_logger(Logger(None, []))
    return agent
