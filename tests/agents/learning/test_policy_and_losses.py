import copy

import gymnasium as gym
import numpy as np
import pytest

from multiwoz_agents.settings import CloningSettings
from multiwoz_gym import ACTION_NAMES, OBSERVATION_NAMES, InputError
from multiwoz_gym.domain.spaces import to_action_masks

torch = pytest.importorskip("torch")
pytest.importorskip("sb3_contrib")

from sb3_contrib import MaskablePPO  # noqa: E402
from sb3_contrib.common.maskable.distributions import MaskableBernoulliDistribution  # noqa: E402
from stable_baselines3.common.callbacks import EventCallback  # noqa: E402
from stable_baselines3.common.env_util import make_vec_env  # noqa: E402

from multiwoz_agents import PPOBC  # noqa: E402
from multiwoz_agents.learning.distribution import MaskedBernoulli  # noqa: E402
from multiwoz_agents.learning.gdpl import GDPL  # noqa: E402
from multiwoz_agents.learning.policy import DialoguePolicy  # noqa: E402
from multiwoz_agents.learning.reinforce import Reinforce, discounted_returns  # noqa: E402
from multiwoz_agents.learning.ties import skip_ties  # noqa: E402
from multiwoz_agents.vec_env import MultiWOZVecEnv  # noqa: E402

NO_PRETRAINING = CloningSettings(epochs=0, dropout=0.0, batch_size=8)


def one_step_model(kind, **options):
    """A model whose `learn(64)` is one plain gradient step, so that the step shows the gradient."""
    policy_kwargs = {
        "net_arch": [16],
        "value_scale": 1.0,
        "critic_rate": 1.0,
        "optimizer_class": torch.optim.SGD,
    }
    defaults = {"n_steps": 16, "batch_size": 64, "n_epochs": 1, "max_grad_norm": 1e9, "seed": 1}
    policy_kwargs |= options.pop("policy_kwargs", {})
    return kind(
        DialoguePolicy, MultiWOZVecEnv(4), policy_kwargs=policy_kwargs, **defaults | options
    )


def flat(policy):
    return torch.nn.utils.parameters_to_vector(policy.parameters()).detach().clone()


def step_of(model, steps=64):
    before = flat(model.policy)
    model.learn(steps)
    return flat(model.policy) - before


@pytest.mark.parametrize("seed", range(3))
def test_the_distribution_equals_sb3_contribs(seed):
    torch.manual_seed(seed)
    logits = 3 * torch.randn(5, 7)
    masks = torch.tensor([[1, 1], [1, 0], [0, 1]])[torch.randint(3, (5, 7))].flatten(1)
    ours = MaskedBernoulli(7).proba_distribution(logits)
    pairs = torch.stack([torch.zeros_like(logits), logits], -1).flatten(1)
    stock = MaskableBernoulliDistribution(7).proba_distribution(pairs)
    ours.apply_masking(masks)
    stock.apply_masking(masks)
    actions = ours.sample()
    torch.testing.assert_close(ours.log_prob(actions), stock.log_prob(actions.long()))
    torch.testing.assert_close(ours.entropy(), stock.entropy())
    assert torch.equal(ours.mode().long(), stock.mode())


def test_sampling_follows_the_logits():
    torch.manual_seed(0)
    logits = torch.tensor([-2.0, 0.0, 1.0])
    shares = (
        MaskedBernoulli(3).proba_distribution(logits.expand(20_000, 3)).sample().float().mean(0)
    )
    torch.testing.assert_close(shares, logits.sigmoid(), atol=0.015, rtol=0)


def test_at_w_1_several_rounds_equal_stock_maskable_ppo(demonstrations):
    options = {"n_epochs": 3, "batch_size": 32, "ent_coef": 0.01, "clip_range_vf": 5.0}
    options |= {"learning_rate": 1e-3, "policy_kwargs": {"skip": False}}
    stock = step_of(one_step_model(MaskablePPO, **options), 128)
    ours = one_step_model(
        PPOBC, demos=demonstrations, cloning=NO_PRETRAINING, ppo_weight=1, **options
    )
    assert stock.abs().max() > 1e-3
    torch.testing.assert_close(step_of(ours, 128), stock, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize("loss", ["squared-error", "cross-entropy"])
@pytest.mark.parametrize("w", [0.0, 0.3, 0.9])
def test_an_update_is_w_times_ppo_plus_the_rest_times_cloning(demonstrations, loss, w):
    shown = demonstrations.select(np.arange(len(demonstrations)) == 3)
    options = {"learning_rate": 0.1, "policy_kwargs": {"skip": False}}
    ppo_step = step_of(one_step_model(MaskablePPO, **options))

    cloning = CloningSettings(epochs=0, dropout=0.0, loss=loss, positive_weight=3.0)
    model = one_step_model(PPOBC, demos=shown, cloning=cloning, ppo_weight=w, **options)
    twin = copy.deepcopy(model.policy)
    legal = torch.tensor(shown.legal)
    logits = twin.actor(torch.tensor(shown.observations).float())[legal]
    acts = torch.tensor(shown.actions).float()[legal]
    if loss == "squared-error":
        ((logits.sigmoid() - acts).square().sum() / len(ACTION_NAMES)).backward()
    else:
        torch.nn.BCEWithLogitsLoss(reduction="sum", pos_weight=torch.tensor(3.0))(
            logits, acts
        ).backward()
    gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in twin.parameters()]
    cloning_step = -0.1 * torch.nn.utils.parameters_to_vector(gradients)

    expected = w * ppo_step + (1 - w) * cloning_step
    torch.testing.assert_close(step_of(model), expected, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("weight", "expected"),
    [((0.5, 1.0), [0.7, 0.9, 1.0]), (0.8, [0.8] * 3), (lambda left: left, [0.6, 0.2, 0.0])],
)
def test_w_follows_its_schedule_and_stops_at_the_end(demonstrations, weight, expected):
    seen = []

    class Watched(PPOBC):
        def train(self):
            seen.append(self.current_ppo_weight)

    one_step_model(Watched, demos=demonstrations, cloning=NO_PRETRAINING, ppo_weight=weight).learn(
        160
    )
    assert seen == pytest.approx(expected)


def test_only_the_critic_learns_while_it_warms_up():
    model = one_step_model(PPOBC, critic_warmup=1.0)
    actor, critic = flat(model.policy.actor), flat(model.policy.critic)
    model.learn(128)
    assert torch.equal(flat(model.policy.actor), actor)
    assert not torch.equal(flat(model.policy.critic), critic)


@pytest.mark.parametrize("kind", [PPOBC, Reinforce, GDPL])
@pytest.mark.parametrize("loss", ["squared-error", "cross-entropy"])
def test_extreme_logits_and_forbidden_demonstrations_leave_all_finite(demonstrations, kind, loss):
    breaking = copy.deepcopy(demonstrations)
    breaking.actions[~breaking.legal] = 1
    cloning = CloningSettings(epochs=0, loss=loss)
    options = {"ent_coef": 0.01, "n_epochs": 4, "max_grad_norm": 1.0, "learning_rate": 0.1}
    model = one_step_model(kind, demos=breaking, cloning=cloning, **options)
    with torch.no_grad():
        model.policy.actor.layers[-1].weight *= 1e6
    assert step_of(model, 128).isfinite().all()
    assert np.isfinite(model.logger.name_to_value["train/loss"])


def test_forbidden_acts_are_left_out_of_the_cloning_loss(demonstrations):
    policy = one_step_model(PPOBC).policy
    shown = demonstrations.observations, demonstrations.actions, demonstrations.legal
    observations, acts, legal = map(torch.tensor, shown)
    losses = [
        policy.cloning_loss(observations, said, legal, "cross-entropy", NO_PRETRAINING)
        for said in (acts, acts | ~legal, acts | legal)
    ]
    assert losses[0] == losses[1] != losses[2]


def test_the_numpy_agent_plays_as_the_torch_policy(demonstrations, observations):
    model = one_step_model(PPOBC)
    torch.nn.init.normal_(model.policy.actor.skip.weights)
    masks = to_action_masks(demonstrations.legal)
    expected, _ = model.predict(observations, action_masks=masks, deterministic=True)
    agent = model.policy.as_agent()
    np.testing.assert_array_equal(agent.predict(observations, action_masks=masks)[0], expected)
    np.testing.assert_array_equal(
        agent.predict(observations[0], action_masks=masks[0])[0], expected[0]
    )
    sampled, _ = agent.predict(observations, action_masks=masks, deterministic=False)
    assert (sampled != expected).any() and not sampled[~demonstrations.legal].any()


def test_answering_a_request_is_one_weight_in_every_domain():
    def tie(bit, act):
        return skip_ties()[OBSERVATION_NAMES.index(bit), ACTION_NAMES.index(act)]

    answer = tie("user:hotel-request-phone-?", "hotel-inform-phone-1")
    assert skip_ties().shape == (len(OBSERVATION_NAMES), len(ACTION_NAMES))
    assert answer == tie("user:police-request-address-?", "police-inform-address-1")
    assert answer != tie("user:hotel-request-phone-?", "hotel-inform-address-1")
    assert answer != tie("user:hotel-request-phone-?", "police-inform-phone-1")


def test_returns_run_to_each_dialogues_end():
    rewards = np.array([[1.0], [2.0], [4.0], [8.0]])
    ends = np.array([[False], [True], [True], [False]])
    np.testing.assert_array_equal(discounted_returns(rewards, ends, 0.5).ravel(), [2, 2, 4, np.nan])


def test_reinforce_has_no_use_for_the_critic():
    model, other = (one_step_model(Reinforce, n_steps=32) for _ in range(2))
    with torch.no_grad():
        other.policy.critic[-1].bias += 100
    steps = []
    for each in (model, other):
        each.set_random_seed(1)
        steps.append(step_of(each))
    assert steps[0].any() and torch.equal(*steps)


def test_gdpl_learns_its_reward_and_ignores_the_environments(demonstrations):
    def trained(act_penalty):
        env = MultiWOZVecEnv(8, act_penalty=act_penalty)
        options = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "ppo_weight": 1, "seed": 0}
        return GDPL(
            "MlpPolicy", env, demos=demonstrations, cloning=NO_PRETRAINING, **options
        ).learn(512)

    model = trained(0.0)
    assert torch.equal(flat(model.policy), flat(trained(5.0).policy))
    model.collect_rollouts(model.env, model._init_callback(None), model.rollout_buffer, 16)
    shown, played = model._demonstrated_turns(128), model._played_turns()
    assert model.estimator(shown).mean() > model.estimator(played).mean()


def test_rounds_of_whole_dialogues_play_exactly_the_budget():
    sizes = []

    class Rounds(EventCallback):
        def _on_rollout_end(self):
            sizes.append(int(self.model.rollout_buffer.episode_starts.sum()))

    env = make_vec_env(lambda: gym.make("MultiWOZ-v0", engine="compiled"))
    model = PPOBC("MlpPolicy", env, round_dialogues=4, total_dialogues=10, n_epochs=1, seed=0)
    model.learn(10**9, Rounds())
    assert sizes == [4, 4, 2]
    assert sum(env.envs[0].get_episode_lengths()) == model.num_timesteps == env.envs[0].total_steps


def test_it_is_an_ordinary_sb3_model_on_a_plain_environment(tmp_path, demonstrations, observations):
    env = gym.make("MultiWOZ-v0")
    options = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}
    cloning = {"epochs": 30, "batch_size": 64}
    model = PPOBC(
        "MlpPolicy",
        env,
        demos=demonstrations,
        cloning=cloning,
        tensorboard_log=str(tmp_path),
        **options,
    )
    model.learn(64)
    masks = to_action_masks(demonstrations.legal)
    actions, _ = model.predict(observations, action_masks=masks, deterministic=True)
    assert (actions == demonstrations.actions).all(axis=1).mean() > 0.7
    assert list(tmp_path.glob("PPOBC_1/events.*"))

    model.save(tmp_path / "model")
    loaded = PPOBC.load(tmp_path / "model", env)
    assert loaded.cloned and torch.equal(flat(loaded.policy), flat(model.policy))
    assert loaded.learn(32, reset_num_timesteps=False).num_timesteps == 96


def test_other_spaces_are_refused():
    env = gym.make("MultiWOZ-v0", engine="compiled")
    with pytest.raises(InputError, match="spaces of a MultiWOZ environment"):
        DialoguePolicy(gym.spaces.Box(0, 1, (4,)), env.action_space, lambda _: 1e-3)
