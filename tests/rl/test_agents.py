from itertools import pairwise

import numpy as np
import pytest
import torch

from daastar.rl.agents.actor_critic import MAX_SPREAD, SATURATION_COST, ActorCritic, ActorCriticSettings
from daastar.rl.agents.convolutions import Convolutional
from daastar.rl.agents.networks import Adam, Dense
from daastar.rl.agents.pooling import Pooling
from daastar.rl.agents.value import ValueAgent, ValueSettings
from daastar.rl.replay import MIN_PRIORITY, Replay


def seeded(seed=0):
    return np.random.default_rng(seed)


def normal(*shape, seed=0):
    return seeded(seed).standard_normal(shape, np.float32)


def twin(network, sizes):
    """The same dense network under autograd: its flat weights, and a function."""
    weights = torch.tensor(network.weights, requires_grad=True)

    def call(x):
        first = 0
        for depth, (inputs, outputs) in enumerate(pairwise(sizes)):
            layer = weights[first : (first := first + (inputs + 1) * outputs)].view(-1, outputs)
            x = (x.relu() if depth else x) @ layer[:-1] + layer[-1]
        return x

    return weights, call


def filled(agent, actions, **more):
    """Gives the agent eight transitions, and makes every batch just those."""
    step = {"observation": normal(8, 4, seed=1), "next_observation": normal(8, 4, seed=2), "action": actions}
    step |= {"reward": 3 * normal(8), "terminated": np.arange(8) % 3 == 0, **more}
    agent.replay.add(step)
    agent.replay.draw = lambda count, rng: np.arange(8)
    return {name: torch.tensor(values) for name, values in step.items()}


def test_dense_layers_and_adam_match_torch():
    network, inputs = Dense([5, 7, 6, 3], seeded()), normal(9, 5)
    (weights, call), ours = twin(network, [5, 7, 6, 3]), Adam(network, max_norm=0.5)
    theirs = torch.optim.Adam([weights], 0.01)
    for count in range(1, 6):
        theirs.zero_grad()
        (call(torch.tensor(inputs)) ** 2 / 2).sum().backward()
        network.backward(network(inputs))
        np.testing.assert_allclose(network.gradient, weights.grad, atol=1e-4)
        torch.nn.utils.clip_grad_norm_([weights], 0.5)
        theirs.step()
        ours.step(0.01, count)
    np.testing.assert_allclose(network.weights, weights.detach(), atol=1e-4)


def test_the_pooling_network_has_the_right_gradient_and_ignores_order_and_unused_rows():
    network = Pooling([2 + 4 * 3 + 1, 5, 2], (4, 3), 1, width=6, rounds=3, rng=seeded())
    inputs, slope = normal(3, 15), normal(3, 2, seed=1)
    inputs[0, 8], inputs[1, 11] = 0, 0
    other = inputs[:, [0, 1, 5, 6, 7, 2, 3, 4, *range(8, 15)]].copy()
    other[0, 9] = 99
    np.testing.assert_allclose(network(other), network(inputs), atol=1e-6)
    network.backward(slope)
    parts = [
        (network._context, [3, 6, 6]),
        (network._embedding, [3, 6]),
        *((p, [6] * 3) for p in network._rounds),
    ]
    parts += [*((part, [6, 6]) for part in network._messages), (network._head, [6, 5, 2])]
    weights, (context, embed, *rounds, first, second, head) = zip(
        *(twin(*part) for part in parts), strict=True
    )
    for row, own_slope in zip(torch.tensor(inputs), torch.tensor(slope), strict=True):
        items = row[2:14].view(4, 3)
        states = embed(items[items[:, 0] != 0]) + context(row[[0, 1, 14]])
        states = states + rounds[0](states)
        for message, layers in zip((first, second), rounds[1:], strict=True):
            states = states + layers(states + message(states.amax(0)))
        (head(states.amax(0)) @ own_slope).backward()
    np.testing.assert_allclose(network.gradient, torch.cat([part.grad for part in weights]), atol=1e-5)


def test_the_convolutional_network_learns_through_its_flat_weights():
    network, inputs = Convolutional([52, 16, 1], [(2, 5, 5)], [4], 3, seeded()), normal(16, 52)
    optimiser, wanted = Adam(network), inputs[:, :1] + inputs[:, 14:15]
    for count in range(1, 100):
        network.backward(network(inputs) - wanted)
        optimiser.step(0.01, count)
    np.testing.assert_allclose(network(inputs), wanted, atol=0.05)


@pytest.mark.parametrize("double", [False, True])
def test_the_value_update_has_the_gradient_of_its_loss(double):
    agent = ValueAgent(
        ValueSettings(hidden=(6,), batch=8, double=double, imitation=0.5, regret_weight=2), 4, 3, seeded()
    )
    agent.target.weights[:] = normal(len(agent.target.weights))
    teacher, allowed = np.eye(3, dtype=bool)[np.arange(8) % 3], seeded().random((8, 3)) < 0.7
    teacher[::2, 0] = allowed[:, 1] = True
    batch = filled(
        agent,
        np.arange(8) % 3,
        teacher=np.where(teacher, 0, np.float32([1, 3, np.inf])),
        next_action_mask=allowed,
    )
    (weights, values), (_, target) = twin(agent.values, [4, 6, 3]), twin(agent.target, [4, 6, 3])
    later, now = target(batch["next_observation"]), values(batch["observation"])
    chooser = values(batch["next_observation"]) if double else later
    best = chooser.masked_fill(~batch["next_action_mask"], -torch.inf).argmax(1)
    wanted = batch["reward"] + 0.95 * later[range(8), best] * ~batch["terminated"]
    loss = torch.nn.functional.huber_loss(now[range(8), batch["action"]], wanted.detach())
    copying = torch.nn.functional.cross_entropy(now, torch.tensor(teacher / teacher.sum(1, keepdims=True)))
    regret = (now.softmax(1) * batch["teacher"].clip(max=4)).sum(1).mean()
    (loss + 0.5 * (copying + 2 * regret)).backward()
    agent.learn()
    np.testing.assert_allclose(agent.values.gradient, weights.grad, atol=1e-6)


@pytest.mark.parametrize("memory", [0, 3], ids=["DDPG", "FRSVG"])
def test_the_actor_and_the_critic_have_the_gradients_of_their_losses(memory):
    settings = {"hidden": (6,), "batch": 8, "learning_rate": 0, "imitation": 2, "huber": None}
    agent = ActorCritic(
        ActorCriticSettings(**settings, memory=memory, stochastic=bool(memory)), 4, 2, seeded()
    )
    batch = filled(agent, normal(8, 2), memory=normal(8, memory), teacher=normal(8, 2, seed=3))
    agent.rng, noise = seeded(5), torch.tensor(normal(2, 8, 2, seed=5))
    actor_weights, actor = twin(agent.actor, [4 + memory, 6, 4 if memory else 2])
    critic_weights, critic = twin(agent.critic, [6, 6, 1])
    cell_weights, cell = twin(agent.cell, [7, 3]) if memory else (None, lambda x: x[:, :0])

    def decide(observation, state, noise):
        state = cell(torch.cat([observation, state], 1)).tanh()
        mean, spread = actor(torch.cat([observation, state], 1)).tensor_split([2], 1)
        drawn = mean + MAX_SPREAD * (2 * spread).sigmoid() * noise if memory else mean
        return drawn, state, critic(torch.cat([observation, drawn.tanh()], 1))[:, 0]

    drawn, state, value = decide(batch["observation"], batch["memory"], noise[1])
    wanted = (
        batch["reward"] + 0.95 * decide(batch["next_observation"], state, noise[0])[2] * ~batch["terminated"]
    )
    error = critic(torch.cat([batch["observation"], batch["action"]], 1))[:, 0] - wanted.detach()
    actor_loss = ((drawn.tanh() - batch["teacher"]) ** 2 + SATURATION_COST * drawn**2 / 2).sum(1) - value
    agent.learn()
    checks = [(agent.critic, critic_weights, error**2 / 2), (agent.actor, actor_weights, actor_loss)]
    for network, weights, loss in checks + ([(agent.cell, cell_weights, actor_loss)] if memory else []):
        slope = torch.autograd.grad(loss.mean(), weights, retain_graph=True)[0]
        np.testing.assert_allclose(network.gradient, slope, atol=1e-5)


@pytest.mark.parametrize("exploration", ["uniform", "field", "softmax"])
def test_exploring_moves_have_the_right_chances_and_respect_the_mask(exploration):
    agent = ValueAgent(ValueSettings(hidden=(), exploration=exploration, temperature=0.5), 1, 4, seeded())
    agent.values.weights[:] = [0, 0, 0, 0, 1, 0.5, 0, 9]
    info = {"potential": np.array([2.0, 0, 1, 0]), "action_mask": np.array([True, True, True, False])}
    actions, _ = agent.act(np.zeros((20_000, 1), np.float32), None, info, 0.6)
    odds = np.exp({"uniform": [0, 0, 0], "field": [-2, 0, -1], "softmax": [2, 1, 0]}[exploration])
    np.testing.assert_allclose(
        np.bincount(actions) / 20_000, 0.6 * odds / odds.sum() + [0.4, 0, 0], atol=0.012
    )


def test_noise_falls_as_in_table_2():
    assert [ValueSettings().noise_after(n) for n in (0, 10, 500)] == pytest.approx([0.9, 0.8, 0.1])


def test_the_replay_keeps_the_newest_and_combined_batches_hold_the_last():
    replay = Replay(10, combined=True)
    for first in range(0, 24, 3):
        replay.add({"n": np.arange(first, first + 3)})
        drawn = replay[replay.draw(300, seeded())]["n"]
        assert drawn[0] == first + 2 and set(drawn) == set(range(max(first - 7, 0), first + 3))


def test_prioritised_draws_and_weights_follow_the_formulas():
    replay, errors = Replay(6, exponent=0.8), np.array([1.0, -2, 0.5, 4])
    replay.add({"n": np.arange(4)})
    replay.prioritise(np.arange(4), errors)
    replay.add({"n": np.array([4])})  # A new one gets the greatest priority so far.
    chances = (np.abs([*errors, 4]) + MIN_PRIORITY) ** 0.8
    chances /= chances.sum()
    np.testing.assert_allclose(np.bincount(replay.draw(50_000, seeded())) / 50_000, chances, atol=0.006)
    weights = (5 * chances) ** -0.5
    np.testing.assert_allclose(replay.importance(np.arange(5), 0.5), weights / weights.max(), rtol=1e-6)
