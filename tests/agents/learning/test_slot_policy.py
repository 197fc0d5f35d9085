from dataclasses import replace

import numpy as np
import pytest

from multiwoz_agents import load
from multiwoz_agents.demonstrations import record
from multiwoz_agents.loading.slot_tokens import (
    ACT_KINDS,
    NEWS,
    TRAITS,
    UNTOLD,
    Tokeniser,
    act_kind,
    token_width,
)
from multiwoz_agents.settings import TrainSettings
from multiwoz_gym import InputError, World, evaluate, load_world

torch = pytest.importorskip("torch")
pytest.importorskip("sb3_contrib")

from sb3_contrib import MaskablePPO  # noqa: E402
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize  # noqa: E402

from multiwoz_agents.learning.ppo_bc import PPOBC  # noqa: E402
from multiwoz_agents.learning.slot_policy import SlotPolicy  # noqa: E402
from multiwoz_agents.training import train  # noqa: E402
from multiwoz_agents.training.mixed_envs import MixedVecEnv  # noqa: E402
from multiwoz_agents.vec_env import MultiWOZVecEnv  # noqa: E402

NOISY = {"env_id": "MultiWOZNoisy-v1"}


def seen_in(world, turns=1):
    demos = record(load("threshold", world), 20, world=world, **NOISY)
    return np.hstack([np.roll(demos.observations, age, axis=0) for age in range(turns)][::-1])


def new_policy(env, **options):
    return PPOBC("SlotPolicy", env, seed=0, policy_kwargs=options).policy


@pytest.mark.parametrize(("world", "turns"), [("cambridge", 1), ("generated:0", 3)])
def test_numpy_the_kernels_and_plain_torch_agree(world, turns):
    policy = new_policy(VecFrameStack(MultiWOZVecEnv(1, world=world), turns))
    observations = seen_in(world, turns)
    expected, gradients = policy.as_agent().logits(observations), []
    for dtype in (torch.float32, torch.float64):  # The kernels take only the first.
        policy.to(dtype).zero_grad()
        logits = policy.logits(torch.tensor(observations))
        np.testing.assert_allclose(logits.detach(), expected, atol=1e-4)
        (logits.sin().sum() + policy.predict_values(torch.tensor(observations)).sum()).backward()
        gradients.append([parameter.grad.double() for parameter in policy.parameters()])
    for quick, plain in zip(*gradients, strict=True):
        assert plain.any() and (quick - plain).norm() < 1e-3 * plain.norm()


@pytest.mark.parametrize("world", ["cambridge", "generated:2", "generated:10"])
def test_a_row_is_read_alike_alone_and_in_a_batch(world):
    agent, observations = load("ppo-bc", world), seen_in(world)
    alone = [agent.logits(observation) for observation in observations]
    np.testing.assert_allclose(agent.logits(observations), alone, atol=1e-4)


def test_a_token_holds_the_confidences_of_its_slot_and_only_live_domains_have_tokens():
    world = load_world("cambridge")
    turns = np.zeros((2, len(world.features)), np.float32)
    for turn, name, value in (
        (0, "user:taxi-inform-departure-1", 0.6),
        (1, "filled:taxi-departure", 0.75),
        (1, "filled:hotel-area", 1),
    ):
        turns[turn, world.observation_names.index(name)] = value
    tokens = Tokeniser(world, memory=2)(turns.reshape(1, -1))
    assert {world.system_acts[act].domain for act in tokens.acts} == {"general", "taxi"}
    names = [*TRAITS, *NEWS, *UNTOLD, *(f"earlier {news}" for news in NEWS)]
    held = [{names[at]: row[at] for at in row.nonzero()[0]} for row in tokens.features]
    end = {"search": 1, "required": 1}
    assert end | {"filled": 0.75, "earlier user inform": np.float32(0.6)} in held
    assert end | {"first empty": 1, "first untold": 1} in held


@pytest.mark.parametrize("seed", range(20))
def test_the_empty_slots_that_were_not_told_lately_are_ranked(seed):
    rng, world, memory = np.random.default_rng(seed), load_world("cambridge"), 4
    wishes = [slot.name for slot in world.domains["hotel"].having("search")]
    filled, *told = (set(rng.choice(wishes, rng.integers(3))) for _ in range(1 + memory))
    turns = np.zeros((memory, len(world.features)), np.float32)
    for at, bit in enumerate(world.features):
        if bit.domain == "hotel":
            turns[-1, at] = bit.slot in filled if bit.section == "filled" else bit.section == "user"
            if (bit.section, bit.intent) == ("system", "inform"):
                turns[:, at] = [bit.slot in slots for slots in reversed(told)]
    tokens = Tokeniser(world, memory=memory)(turns.reshape(1, -1))
    kinds = tokens.kinds[tokens.outputs // len(ACT_KINDS)]
    acts = [world.system_acts[act] for act in tokens.acts]
    held = {act.slot: tokens.features[kind] for act, kind in zip(acts, kinds, strict=True)}
    for age in range(1, memory):
        untold = [slot for slot in wishes if slot not in filled.union(*told[: age + 1])]
        for rank in range(len(UNTOLD)):
            marked = [slot for slot in wishes if held[slot][token_width(age) + rank]]
            assert marked == untold[rank : rank + 1]


@pytest.mark.parametrize("seed", range(3))
def test_names_mean_nothing_to_the_network(seed):
    world = load_world(f"generated:{seed}")
    domains = [
        replace(d, name=f"d{at}", slots=tuple(replace(s, name=f"x{s.name[::-1]}") for s in d.slots))
        for at, d in enumerate(world.domains.values())
    ]
    observations = seen_in(world)
    ours, renamed = (load("ppo-bc", w).logits(observations) for w in (world, World(domains)))
    np.testing.assert_array_equal(ours, renamed)


def test_rows_of_a_mixture_are_played_as_in_their_own_worlds():
    worlds = [load_world(name) for name in ("cambridge", "generated:10", "generated:1")]
    env = MixedVecEnv([MultiWOZVecEnv(3, world=world) for world in worlds])
    policy = new_policy(env, more_worlds=worlds[1:])
    policy.start_from(load("ppo-bc"))
    env.seed(0)
    observations, served = env.reset(), []
    for _ in range(12):
        actions, _ = policy.predict(observations, None, None, True, env.action_masks())
        logits = policy.logits(torch.tensor(observations)).detach()
        for row in range(env.num_envs):
            world = worlds[row // 3]
            own = load("ppo-bc", world).logits(observations[row, : len(world.features)])
            np.testing.assert_allclose(logits[row, : len(own)], own, atol=1e-3)
        observations, _, _, infos = env.step(actions)
        ended = [info for info in infos if "outcome" in info]
        assert all(info["terminal_observation"] in env.observation_space for info in ended)
        served += [info["is_success"] for info in ended]
    assert len(served) > 9 and np.mean(served) > 0.9


def test_a_network_that_gains_a_memory_plays_as_before():
    policy = new_policy(VecFrameStack(MultiWOZVecEnv(1), 2))
    policy.start_from(load("ppo-bc"))
    assert policy.as_agent().memory == 2
    reports = (evaluate(a, 100, env_id="MultiWOZ-v1") for a in (policy.as_agent(), load("ppo-bc")))
    turns = [report.columns["turns"] for report in reports]
    assert np.mean(turns[0] == turns[1]) > 0.9


def test_stock_maskable_ppo_trains_it_and_its_zip_plays_other_worlds(tmp_path):
    env = MultiWOZVecEnv(4, world="generated:1")
    model = MaskablePPO(SlotPolicy, env, n_steps=8, batch_size=16, policy_kwargs={"units": 8})
    model.learn(32).save(tmp_path / "model.zip")
    model.policy.save(tmp_path / "policy.pth")
    observations = seen_in("generated:2")
    expected = model.policy.as_agent().for_world(load_world("generated:2")).logits(observations)
    loaded = load(tmp_path / "model.zip", "generated:2")
    np.testing.assert_array_equal(loaded.logits(observations), expected)
    assert MaskablePPO.load(tmp_path / "model.zip").policy.units == 8
    assert SlotPolicy.load(tmp_path / "policy.pth").units == 8


def test_what_the_network_cannot_heed_is_refused():
    with pytest.raises(InputError, match="net_arch is an argument of DialoguePolicy"):
        new_policy(MultiWOZVecEnv(1), net_arch=[8])
    with pytest.raises(InputError, match="normalised observations"):
        PPOBC("SlotPolicy", VecNormalize(MultiWOZVecEnv(4)), n_steps=16).learn(64)
    with pytest.raises(InputError, match="An observation of generated:1 has"):
        load("ppo-bc", "generated:1").predict(np.zeros(361))


@pytest.mark.parametrize(
    ("played", "lacking"),
    [
        ({"world": "generated:3"}, {"select", "select 2", "other 2", "nobook"}),
        ({"domains": ("hotel", "restaurant")}, {"other 2"}),
    ],
)
def test_a_kind_of_act_that_training_lacks_stays_unsaid(played, lacking, tmp_path):
    sizes = {"demo_dialogues": 50, "dev_dialogues": 10, "test_dialogues": 0}
    agent = load(train(TrainSettings(algo="bc", out=tmp_path, **played, **sizes)))
    assert {ACT_KINDS[at] for at in np.flatnonzero(~agent.tensors["acts"].any(axis=0))} == lacking
    unsaid = [act_kind(act) in lacking for act in load_world().system_acts]
    assert (agent.for_world(load_world()).logits(seen_in("cambridge"))[:, unsaid] < 0).all()
