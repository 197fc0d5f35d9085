import gymnasium as gym
import numpy as np
import pytest

from multiwoz_gym import InputError, MultiWOZVectorEnv, SummaryActions, compare, evaluate

MOVES = SummaryActions.moves
WORLDS = [None, "generated:3"]


class Mover:
    def __init__(self, choose, world=None):
        self.choose = choose
        self.action_space = SummaryActions(gym.make("MultiWOZ-v1", world=world)).action_space

    def predict(self, observation, action_masks=None, **_):
        return self.choose(action_masks), None


def at_random(seed):
    draws = np.random.default_rng(seed)
    return lambda masks: (draws.random(masks.shape) * masks).argmax(axis=-1)


def served(choose, world=None):
    return evaluate(Mover(choose, world), 300, env_id="MultiWOZ-v1").summary["served"]


@pytest.mark.parametrize("world", WORLDS)
def test_a_move_says_legal_acts_of_its_kind_about_the_domain_under_discussion(world):
    intents = dict.fromkeys(MOVES, "inform") | {"book": "book", "no_match": "nooffer"}
    intents |= dict.fromkeys(("ask_search", "ask_booking", "ask_again"), "request")
    intents["anything_else"] = "reqmore"
    env = SummaryActions(gym.make("MultiWOZNoisy-v1", world=world, patience=np.inf))
    env.action_space.seed(0)
    made = set()
    for seed in range(30):
        (_, info), ended = env.reset(seed=seed), False
        while not ended:
            heard, said = ({act[1] for act in info[key]} for key in ("heard_acts", "system_acts"))
            topics = heard - {"general"} or said
            assert (info["sample_mask"] == env.action_masks()).all()
            move = env.action_space.sample(info["sample_mask"])
            _, _, ended, _, info = env.step(move)
            made.add(name := MOVES[move])
            assert info["dropped_acts"] == 0
            assert info["system_acts"][-1][0] in (intents[name], "nobook")
            assert name == "anything_else" or {act[1] for act in info["system_acts"]} <= topics
    assert made == set(MOVES)


def test_reading_back_takes_the_least_sure_value():
    env = SummaryActions(gym.make("MultiWOZNoisy-v1", domains="hotel"))
    names, choices = env.unwrapped.observation_names, 0
    for seed in range(30):
        observation, _ = env.reset(seed=seed)
        filled = {n: c for n, c in zip(names, observation, strict=True) if c and "filled:" in n}
        if len(filled) > 1 and not env.action_masks()[MOVES.index("no_match")]:
            ((_, _, slot, _),) = env.step(MOVES.index("read_back"))[-1]["system_acts"]
            assert filled[f"filled:hotel-{slot}"] == min(filled.values())
            choices += 1
    assert choices


@pytest.mark.parametrize("world", WORLDS)
def test_evaluate_plays_what_the_wrapper_plays_and_says_so(world):
    def first_allowed(masks):
        order = np.array([MOVES.index(m) for m in ("no_match", "answer", "ask_booking", "offer")])
        return order[masks[..., order].argmax(axis=-1)]

    report = evaluate(Mover(first_allowed, world), 20, env_id="MultiWOZ-v1")
    assert report.summary["scripted_layer"] and "SummaryActions" in str(report)
    env = SummaryActions(gym.make("MultiWOZ-v1", world=world))
    for row in report.rows:
        env.reset(options={"dialogue_seed": row["dialogue_seed"]})
        for _ in range(row["turns"]):
            _, _, ended, _, info = env.step(first_allowed(env.action_masks()))
        assert ended and info["is_success"] == row["served"]


def test_the_layer_does_not_serve_users_by_itself():
    draws = np.random.default_rng(0)
    assert 0 < served(lambda masks: draws.integers(len(MOVES), size=len(masks))) < 0.3
    assert 0 < served(at_random(0)) < 0.3
    for move in range(len(MOVES)):
        assert served(lambda masks, move=move: np.full(len(masks), move)) < 0.3


def test_what_is_no_move_or_cannot_be_wrapped_is_refused():
    env = SummaryActions(gym.make("MultiWOZ-v1"))
    env.reset(seed=0)
    for move in (-1, len(MOVES), 1.5, [1, 2], True):
        with pytest.raises(InputError, match="a move from 0 to 8"):
            env.step(move)
    for other in (env, MultiWOZVectorEnv(2)):
        with pytest.raises(InputError, match="one environment that takes acts"):
            SummaryActions(other)
    with pytest.raises(InputError, match="made for the world"):
        evaluate(Mover(at_random(0)), 5, world="generated:3")


def test_lists_of_reports_are_compared_over_their_seeds():
    reports = [evaluate(Mover(at_random(seed)), 100, env_id="MultiWOZ-v1") for seed in range(4)]
    scores = [report.summary["served"] for report in reports]
    both = compare(reports[:2], reports[2:])["served"]
    assert both["difference"] == pytest.approx(np.mean(scores[:2]) - np.mean(scores[2:]))
    one = compare(reports[0], reports[2])
    assert both["high"] - both["low"] > one["served"]["high"] - one["served"]["low"]
    assert compare(reports[:1], [reports[2]]) == one
    other = evaluate(Mover(at_random(0)), 100, env_id="MultiWOZ-v1", suite="dev")
    with pytest.raises(InputError, match="same dialogues"):
        compare(reports[:2], [reports[2], other])
    with pytest.raises(InputError, match="one or more reports"):
        compare([], reports)


def test_a_saved_stock_model_keeps_its_layer_and_its_world(tmp_path):
    contrib = pytest.importorskip("sb3_contrib")
    env = SummaryActions(gym.make("MultiWOZ-v1", world="generated:3"))
    model = contrib.MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(64)
    model.save(tmp_path / "model")
    report = evaluate(contrib.MaskablePPO.load(tmp_path / "model"), 20)
    assert report.scripted_layer and report.world.name == "generated:3"
    assert report.rows == evaluate(model, 20).rows


@pytest.mark.long
def test_stock_dqn_learns_to_serve():
    sb3 = pytest.importorskip("stable_baselines3")
    env = SummaryActions(gym.make("MultiWOZ-v1"))
    model = sb3.DQN("MlpPolicy", env, learning_rate=1e-3, target_update_interval=1000, seed=0)
    assert evaluate(model.learn(150_000), env_id="MultiWOZ-v1").summary["served"] >= 0.9
