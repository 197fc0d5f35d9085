"""Networks, wrappers and algorithms that users bring."""

import copy
from unittest.mock import Mock

import gymnasium as gym
import numpy as np
import pytest

from multiwoz_agents import load
from multiwoz_agents.demonstrations import record
from multiwoz_agents.scripted import RulesAgent
from multiwoz_gym import OBSERVATION_NAMES, InputError, evaluate
from multiwoz_gym.evaluation.agent import AsTrained
from multiwoz_gym.evaluation.observations import ObservationView

torch = pytest.importorskip("torch")
contrib = pytest.importorskip("sb3_contrib")

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy  # noqa: E402
from stable_baselines3.common.logger import Logger  # noqa: E402
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize  # noqa: E402

from multiwoz_agents import PPOBC, DialoguePolicy, ExpertPolicy  # noqa: E402
from multiwoz_agents.learning import cloning  # noqa: E402
from multiwoz_agents.learning.gdpl import GDPL  # noqa: E402
from multiwoz_agents.vec_env import MultiWOZVecEnv  # noqa: E402

SMALL = {"n_steps": 8, "batch_size": 32, "n_epochs": 1, "seed": 0}
WRAPPERS = {
    "stacked": lambda env: VecFrameStack(env, 3),
    "normalised": VecNormalize,
    "stacked, then normalised": lambda env: VecNormalize(VecFrameStack(env, 2)),
    "normalised, then stacked": lambda env: VecFrameStack(VecNormalize(env), 2),
}


def flat(module):
    return torch.nn.utils.parameters_to_vector(module.parameters()).detach().clone()


def make():
    return gym.make("MultiWOZ-v0", engine="compiled")


class Embedding(BaseFeaturesExtractor):
    def __init__(self, space, width):
        super().__init__(space, width)
        self.layer = torch.nn.Linear(space.shape[0], width)

    def forward(self, observations):
        return self.layer(observations).relu()


@pytest.mark.parametrize(("width", "shared"), [(24, True), (361, True), (24, False)])
def test_a_features_extractor_is_cloned_trained_and_saved(demonstrations, tmp_path, width, shared):
    policy_kwargs = {
        "features_extractor_class": Embedding,
        "features_extractor_kwargs": {"width": width},
        "share_features_extractor": shared,
    }
    options = {"demos": demonstrations, "cloning": {"epochs": 1}, "policy_kwargs": policy_kwargs}
    model = PPOBC("MlpPolicy", MultiWOZVecEnv(4), **options, **SMALL)
    extractors = model.policy.pi_features_extractor, model.policy.vf_features_extractor
    fresh = flat(extractors[0])
    model.clone()
    cloned = [flat(extractor) for extractor in extractors]
    assert not torch.equal(cloned[0], fresh)
    model.learn(32).save(tmp_path / "model")
    assert not any(map(torch.equal, map(flat, extractors), cloned))
    assert torch.equal(flat(PPOBC.load(tmp_path / "model").policy), flat(model.policy))
    with pytest.raises(InputError, match="model itself"):
        model.policy.as_agent()


def test_an_actor_of_ones_own_is_trained_and_a_forgotten_module_refused(demonstrations):
    class Linear(torch.nn.Linear):
        def forward(self, features, observations, dropout):
            return super().forward(features)

    class Own(DialoguePolicy):
        def make_actor(self):
            return Linear(self.features_dim, 208)

    class Late(DialoguePolicy):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.gate = torch.nn.Linear(2, 2)

    model = PPOBC(Own, MultiWOZVecEnv(4), demos=demonstrations, cloning={"epochs": 0}, **SMALL)
    before = flat(model.policy.actor)
    assert not torch.equal(flat(model.learn(32).policy.actor), before)
    with pytest.raises(InputError, match=r"gate\.weight"):
        PPOBC(Late, MultiWOZVecEnv(4))
    with pytest.raises(InputError, match="subclass of DialoguePolicy"):
        PPOBC(MaskableActorCriticPolicy, MultiWOZVecEnv(4))


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_play_and_recorded_turns_are_shown_as_the_wrappers_show_them(wrap):
    plain, wrapped, rules = MultiWOZVecEnv(1, seed=0), wrap(MultiWOZVecEnv(1)), RulesAgent()
    wrapped.reset()
    for _ in range(30):
        wrapped.step(np.zeros((1, 208)))
    for layer in (wrapped, wrapped.venv):
        layer.training = False
    wrapped.seed(0)
    view, stack, raw, seen, starts = ObservationView.of_env(wrapped), None, [], [], []
    observation, expected, start = plain.reset(), wrapped.reset(), np.ones(1, bool)
    for _ in range(30):
        shown, stack = view.of_turn(observation, stack, start)
        np.testing.assert_array_equal(shown, expected)
        raw.append(observation[0]), seen.append(shown[0]), starts.append(start[0])
        action = rules.predict(observation)[0]
        (observation, _, start, _), expected = plain.step(action), wrapped.step(action)[0]
    assert sum(starts) > 2
    rows = view.of_rows(np.array(raw, np.uint8), np.cumsum(starts), np.arange(30))
    np.testing.assert_array_equal(rows, seen)


@pytest.mark.parametrize("name", ["stacked", "stacked, then normalised"])
def test_a_wrapped_model_clones_and_is_scored_as_it_was_trained(name):
    env = WRAPPERS[name](MultiWOZVecEnv(16))
    options = {"demos": record(RulesAgent(), 300), "cloning": {"epochs": 25}}
    model = PPOBC("MlpPolicy", env, learning_rate=1e-5, **options, **SMALL).learn(256)
    assert evaluate(model, 100, engine="compiled", suite="dev").summary["strict_success"] > 0.8


def test_gdpl_takes_stacked_turns(demonstrations):
    env = VecFrameStack(MultiWOZVecEnv(4), 2)
    model = GDPL("MlpPolicy", env, demos=demonstrations, cloning={"epochs": 0}, **SMALL).learn(32)
    assert model._demonstrated_turns(50).observations[:, : len(OBSERVATION_NAMES)].any()


def test_gymnasiums_normalisation_is_repeated_and_not_moved(demonstrations):
    env = DummyVecEnv([lambda: gym.wrappers.NormalizeObservation(make())])
    model = contrib.MaskablePPO(DialoguePolicy, env, **SMALL | {"batch_size": 8}).learn(16)
    statistics, raw = copy.deepcopy(env.envs[0].obs_rms), demonstrations.observations[:5]
    shown, _ = ObservationView.of_model(model).of_turn(raw, None, None)
    expected = (raw - statistics.mean) / np.sqrt(statistics.var + 1e-8)
    np.testing.assert_allclose(shown, expected, rtol=1e-5)
    assert env.envs[0].obs_rms.count == statistics.count
    with pytest.raises(InputError, match="Use VecNormalize"):
        PPOBC("MlpPolicy", env, demos=demonstrations).clone()


def test_a_model_whose_view_is_lost_or_unknown_is_refused(tmp_path):
    class Flipped(gym.ObservationWrapper):
        def observation(self, observation):
            return 1 - observation

    with pytest.raises(InputError, match="can't be repeated"):
        evaluate(PPOBC("MlpPolicy", Flipped(make())), 2)
    PPOBC("MlpPolicy", VecNormalize(MultiWOZVecEnv(4)), **SMALL).learn(32).save(tmp_path / "model")
    with pytest.raises(InputError, match="lost their statistics"):
        record(PPOBC.load(tmp_path / "model"), 2)


def test_an_agent_with_memory_plays_as_its_model_and_asks_for_its_state(tmp_path):
    options = {"policy_kwargs": {"initial_bias": 0.0}}
    model = PPOBC("MlpPolicy", VecFrameStack(MultiWOZVecEnv(4), 3), **options, **SMALL)
    torch.nn.init.normal_(model.policy.actor.skip.weights)
    model.save(tmp_path / "model")
    agents, states = (load(tmp_path / "model.zip"), AsTrained(model)), [None, None]
    env = MultiWOZVecEnv(4, seed=0)
    observations, starts = env.reset(), np.ones(4, bool)
    for _ in range(25):
        (ours, states[0]), (theirs, states[1]) = (
            agent.predict(observations, state, starts, True, env.action_masks())
            for agent, state in zip(agents, states, strict=True)
        )
        np.testing.assert_array_equal(ours, theirs)
        observations, _, starts, _ = env.step(ours)
    with pytest.raises(InputError, match="Pass the state"):
        agents[0].predict(observations)


def test_ppobc_logs_all_that_maskable_ppo_does():
    logged = []
    for kind in (contrib.MaskablePPO, PPOBC):
        options = {"clip_range_vf": 1.0, "policy_kwargs": {"skip": False}}
        model = kind(DialoguePolicy, MultiWOZVecEnv(4), **options, **SMALL)
        model.set_logger(Logger(None, []))
        logged.append(model.learn(32).logger.name_to_value)
    stock, ours = logged
    assert stock.keys() <= ours.keys()
    for name in ("entropy_loss", "explained_variance", "clip_range", "clip_range_vf"):
        assert ours[f"train/{name}"] == pytest.approx(stock[f"train/{name}"], rel=1e-4, abs=1e-6)


def test_a_time_limit_is_bootstrapped_as_in_maskable_ppo():
    returns = []
    for kind in (contrib.MaskablePPO, PPOBC):
        model = kind(DialoguePolicy, gym.wrappers.TimeLimit(make(), 3), **SMALL | {"batch_size": 8})
        returns.append(model.learn(8).rollout_buffer.returns.ravel())
    np.testing.assert_allclose(*returns, rtol=1e-5)


@pytest.mark.parametrize("change", [{}, {"batch_size": 49, "updates_per_epoch": 11}])
def test_cloning_gives_the_same_weights_without_imitation(demonstrations, monkeypatch, change):
    pytest.importorskip("imitation")

    def cloned():
        options = {"demos": demonstrations, "cloning": {"epochs": 3} | change}
        return flat(PPOBC("MlpPolicy", MultiWOZVecEnv(4), **options, **SMALL).clone().policy)

    with monkeypatch.context() as patch:
        patch.setattr(cloning, "_imitation_bc", spy := Mock(wraps=cloning._imitation_bc))
        expected = cloned()
    spy.assert_called_once()
    monkeypatch.setattr(cloning, "find_spec", lambda _: None)
    assert torch.equal(cloned(), expected)


@pytest.mark.parametrize("dialogues", [2, 60])
def test_an_epoch_of_fixed_length_ignores_the_number_of_turns(demonstrations, dialogues):
    shown = demonstrations.select(demonstrations.dialogue < dialogues)
    settings = {"epochs": 2, "updates_per_epoch": 15, "batch_size": 8}
    model = PPOBC("MlpPolicy", MultiWOZVecEnv(4), demos=shown, cloning=settings)
    batches = []
    model.policy.actor.register_forward_hook(lambda _, __, logits: batches.append(len(logits)))
    model.clone()
    assert batches == [8] * 30


def test_demonstrations_given_by_name_keep_to_the_environments_domains():
    single = gym.make("MultiWOZ-v0", engine="compiled", domains=["police"])
    for env in (single, VecFrameStack(MultiWOZVecEnv(2, domains=["police"]), 2)):
        shown = PPOBC("MlpPolicy", env, demos="scripted").demonstrations
        assert len(shown.within(["police"])) == len(shown) > 0


def test_dagger_takes_a_loaded_agent_as_its_expert(tmp_path):
    pytest.importorskip("imitation")
    from imitation.algorithms import bc, dagger

    env, rng = MultiWOZVecEnv(4, seed=0), np.random.default_rng(0)
    spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
    trainer = dagger.SimpleDAggerTrainer(
        venv=env,
        scratch_dir=tmp_path,
        expert_policy=ExpertPolicy(load("ppo-bc"), env),
        bc_trainer=bc.BC(**spaces, rng=rng),
        rng=rng,
    )
    before = flat(trainer.policy)
    trainer.train(40, rollout_round_min_timesteps=40, bc_train_kwargs={"n_epochs": 1})
    assert not torch.equal(flat(trainer.policy), before)


def test_recurrent_ppo_trains_and_is_scored():
    env = make()
    env.action_space.dtype = np.dtype(np.float32)
    options = {"policy_kwargs": {"lstm_hidden_size": 8}, "batch_size": 8}
    model = contrib.RecurrentPPO("MlpLstmPolicy", env, **SMALL | options)
    before = flat(model.policy)
    assert not torch.equal(flat(model.learn(16).policy), before)
    assert evaluate(model, 3, engine="compiled").summary["turns"] > 0
