"""The engine, the user and the judge in worlds other than Cambridge."""

import copy
import pickle
from collections import Counter
from dataclasses import replace

import gymnasium as gym
import numpy as np
import plain_judge
import pytest
from gymnasium.utils.env_checker import check_env
from made_worlds import BIKES, LARGEST, PATIENT, SHOP, big_world

from multiwoz_agents import load
from multiwoz_gym import (
    InputError,
    MultiWOZVectorEnv,
    ServedJudge,
    World,
    compare,
    evaluate,
    load_goals,
    load_world,
)
from multiwoz_gym.domain.goals import checked_goal
from multiwoz_gym.domain.schema import Domain, Slot
from multiwoz_gym.domain.served import Booking
from multiwoz_gym.domain.world import MAX_DOMAINS
from multiwoz_gym.engines.compiled.kernel import kernel

long = pytest.mark.long


class Clumsy:
    """`serving`, with some of its bits flipped."""

    def __init__(self, world):
        self.script, self.rng = load("serving", world), np.random.default_rng(0)

    def predict(self, observation, action_masks, **_):
        action, _ = self.script.predict(observation, action_masks=action_masks)
        flips = self.rng.choice([0, 0.3, 1, 3], (len(action), 1)) / action.shape[1]
        return action ^ (self.rng.random(action.shape) < flips), None


def played(world, goal, seed=0):
    env, agent = gym.make("MultiWOZ-v1", world=world), load("serving", world)
    observation, info = env.reset(seed=seed, options={"goal": goal})
    while "outcome" not in info:
        observation, *_, info = env.step(
            agent.predict(observation, action_masks=env.action_masks())[0]
        )
    return env.transcript


@pytest.mark.parametrize("seeds", [range(12), pytest.param(range(12, 200), marks=long)])
def test_a_plain_check_agrees_with_every_verdict_on_generated_worlds(seeds):
    verdicts = Counter()
    for seed in seeds:
        world, noise = load_world(f"generated:{seed}"), [0, 0.2][seed % 2]
        options = {"world": world, "user": PATIENT, "error_rate": noise, "suite": "dev"}
        for transcript in evaluate(Clumsy(world), 60, transcripts=True, **options).transcripts:
            assert transcript.outcome == {"served": plain_judge.is_served(transcript)}, transcript
            assert transcript.served_judge().served >= transcript.outcome["served"]
            verdicts[transcript.outcome["served"]] += 1
    assert min(verdicts[True], verdicts[False]) > 0.1 * verdicts.total()


@pytest.mark.parametrize("seeds", [range(20), pytest.param(range(20, 200), marks=long)])
def test_generated_worlds_are_fair_and_are_not_won_by_chance(seeds):
    def served(name, dialogues):
        reports = (evaluate(load(name), dialogues, world=f"generated:{seed}") for seed in seeds)
        return [report.summary["served"] for report in reports]

    assert min(served("serving", 300)) >= 0.99
    assert np.mean(served("random", 50)) < 0.1


@pytest.mark.parametrize(
    "table", ["laptops.toml", "laptops.csv", "sf_restaurants.csv", "airports.csv"]
)
def test_the_scripts_serve_real_tables(shared, table):
    def served(name, **options):
        return evaluate(load(name), 1000, world=shared / "worlds" / table, **options).summary[
            "served"
        ]

    assert served("serving") >= 0.99
    assert served("threshold", error_rate=0.3) > served("serving", error_rate=0.3) + 0.03


@pytest.mark.parametrize("world", ["generated:3", "generated:4", SHOP, big_world(3000)])
def test_counts_and_offers_are_those_of_a_plain_search(world):
    env, rng = gym.make("MultiWOZNoisy-v1", world=world, user=PATIENT), np.random.default_rng(0)
    for seed in range(60):
        _, info = env.reset(seed=seed)
        assert checked_goal(info["goal"], env.world) == info["goal"]
        domain = env.world.domains[info["goal"]["domain_ordering"][0]]
        slots = [slot.name for slot in domain.tracked]
        for asked in rng.choice(slots, 3).tolist():
            rows = env.dialogue_state.matches[domain.name]
            acts = [
                ["inform", domain.name, slot, ""] for slot in (domain.count_slot, *slots[:1] * 3)
            ]
            action = env.world.acts_to_action([*acts, ["request", domain.name, asked, ""]])
            *_, ended, _, info = env.step(action)
            told = [act[3] for act in info["system_acts"] if act[0] == "inform"]
            assert told == [row[slots[0]] for row in rows[:3]] + [str(len(rows))] * bool(rows)
            if ended:
                break


def test_goals_have_every_value_and_the_mix_of_cambridges():
    world = World([replace(BIKES, name=name) for name in ("bike", "trike", "cart")])
    goals = [
        t.goal for t in evaluate(load("serving"), 1500, world=world, transcripts=True).transcripts
    ]
    assert {len(goal["domain_ordering"]) for goal in goals} == {1, 2, 3}
    wishes = [goal[name] for goal in goals for name in goal["domain_ordering"]]
    values = {key: {own["info"].get(key) for own in wishes} - {None} for key in ("model", "day")}
    assert values == {"model": {"Swift", "Unknown", "Tern"}, "day": {"none", "Monday"}}
    parts = Counter(part for own in wishes for part in own)
    assert all(
        parts[part] > 0.02 * len(wishes) for part in ("reqt", "book", "fail_info", "fail_book")
    )
    assert all(len(BIKES.search(own["info"])) for own in wishes)
    assert not any(len(BIKES.search(own["fail_info"])) for own in wishes if "fail_info" in own)


def test_a_column_may_have_any_name_and_a_repeated_name_means_the_row_that_was_searched():
    asked = ["ref", "choice", "none", "wheel-size"]
    wishes = {"info": {"day": "MONDAY", "price": 451.5}, "reqt": asked}
    transcript = played(SHOP, {"bike": wishes | {"book": {"day": "Fri", "quantity": 77}}})
    told = {act[2]: act[3] for turn in transcript.turns for act in turn.acts if act[0] == "inform"}
    assert transcript.outcome == {"served": True}
    assert [told[key] for key in ("model", *asked)] == ["Swift", "b", "f", "?", "26"]
    assert (told["ref_"], told["book day"], told["book quantity"]) == ("00000001", "friday", "77")


def test_a_goal_can_name_a_film_that_is_called_a_question_mark():
    world = World([Domain("film", (Slot("title", "name"),), {"title": ["?", "Up"]})])
    goal = {"film": {"info": {"title": "?"}}, "domain_ordering": ["film"]}
    assert checked_goal(goal, world) == goal


def test_an_empty_cell_meets_no_wish_and_is_told_as_unknown():
    transcript = played(SHOP, {"bike": {"info": {"model": "Unknown"}, "reqt": ["price"]}})
    assert transcript.outcome["served"] and "price=unknown" in str(transcript)
    assert BIKES.search({"price": "1e9"}).tolist() == [0, 1, 3]
    with pytest.raises(InputError, match="No bike in the database"):
        played(SHOP, {"bike": {"info": {"model": "Unknown", "price": 1000}}})


@pytest.mark.parametrize(("bound", "model"), [(300, "Swift"), (299.99, "Tern"), (-2, "Tern")])
def test_a_bound_is_inclusive_and_may_be_any_number(bound, model):
    wishes = {"fail_info": {"day": "never", "price": -3}, "info": {"price": bound}, "reqt": ["ref"]}
    transcript = played(SHOP, {"bike": wishes})
    assert transcript.outcome["served"] and f"model={model}" in str(transcript)


def test_a_copy_keeps_the_values_that_only_its_goal_has():
    env = gym.make("MultiWOZ-v1", world=SHOP)
    env.reset(seed=0, options={"goal": {"bike": {"info": {"price": 123}}}})
    env.reset(seed=0, options={"goal": {"bike": {"info": {"price": 321}, "reqt": ["ref"]}}})
    action = SHOP.acts_to_action(["bike-inform-choice_"])
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env):
        twin.step(action)
        assert twin.transcript.goal["bike"]["info"] == {"price": "321"}
        assert twin.transcript.turns[1].acts == [["inform", "bike", "choice_", "2"]]


def test_the_judge_and_goal_files_take_a_world(tmp_path):
    (file := tmp_path / "goals.json").write_text(
        '[{"Bike": {"info": {"Model": "tern"}, "book": {"day": "mon", "quantity": 2}}}]'
    )
    (goal,) = load_goals(file, world=SHOP)
    assert evaluate(load("serving"), world=SHOP, goals=file).summary["served"] == 1
    judge, booking = (
        ServedJudge(goal, world=SHOP),
        Booking("bike", 3, {"day": "Mon", "quantity": 2}, "X1"),
    )
    judge.system_says(
        [["inform", "bike", "model", "TERN"], ["inform", "bike", "ref_", "X1"]], [booking]
    )
    judge.system_says([["inform", "bike", "price", -2.0]])
    assert judge.served
    judge.system_says([["inform", "bike", "price", 2]])
    assert not judge.served


def test_the_largest_world_plays_and_no_new_world_compiles():
    world = big_world(*LARGEST)
    gym.make("MultiWOZ-v1", world=SHOP)
    compiled = len(kernel().signatures)
    assert evaluate(load("serving"), 500, world=world).summary["served"] > 0.95
    assert evaluate(load("random"), 200, world=world, user=PATIENT).summary["turns"] >= 1
    assert len(kernel().signatures) == compiled
    with pytest.raises(InputError, match="1 to 7 domains"):
        big_world(3, MAX_DOMAINS + 1)


def test_several_worlds_play_at_once_and_a_vector_plays_as_single_environments():
    worlds = [load_world("generated:5"), SHOP]
    vectors = [MultiWOZVectorEnv(4, "disabled", world=w, env_id="MultiWOZNoisy-v1") for w in worlds]
    singles = [gym.make("MultiWOZNoisy-v1", world=world) for world in worlds]
    for seed in range(30):
        for world, vector, single in zip(worlds, vectors, singles, strict=True):
            observations, _ = vector.reset(seed=seed)
            np.testing.assert_array_equal(observations[2], single.reset(seed=seed + 2)[0])
            actions, _ = load("threshold", world).predict(observations)
            observations, rewards, *_ = vector.step(actions)
            observation, reward, *_ = single.step(actions[2])
            assert (observations[2] == observation).all() and rewards[2] == reward
            assert (vector.action_masks()[2] == single.action_masks()).all()


def test_the_spaces_follow_the_grammar_of_v0_and_pass_the_checker():
    env = gym.make("MultiWOZ-v1", world=SHOP).unwrapped
    check_env(env, skip_render_check=True)
    assert {"bike-inform-wheel-size-1", "bike-request-book day-?"} < set(env.action_names)
    assert {"filled:bike-price", "matches:bike-5+", "booked:bike"} < set(env.observation_names)
    assert len(set(env.observation_names)) == env.observation_space.shape[0]


def test_a_report_names_its_world_and_leaves_convlabs_scores_out():
    report = evaluate(load("serving", world=SHOP), 20)
    assert report.summary["world_hash"] == SHOP.hash and "MultiWOZ-v1, the world bike" in str(
        report
    )
    assert "strict" not in f"{report}{report.summary}{report.rows}{report.columns}"
    edited = World([replace(BIKES, cells={**BIKES.cells, "ref": list("abcx")})])
    with pytest.raises(InputError, match="two worlds"):
        compare(report, evaluate(load("serving"), 20, world=edited))


@pytest.mark.parametrize(
    ("env_id", "options", "cause"),
    [
        ("MultiWOZ-v0", {}, "knows only Cambridge"),
        ("MultiWOZ-v1", {"user": "agenda"}, "knows only Cambridge"),
        ("MultiWOZ-v1", {"domains": "hotel"}, "some of bike"),
    ],
)
def test_what_belongs_to_cambridge_is_refused_elsewhere(env_id, options, cause):
    with pytest.raises(InputError, match=cause):
        gym.make(env_id, world=SHOP, **options)


@pytest.mark.parametrize(
    "cells",
    [
        [""],
        ["0"],
        ["", "?"],
        ["1e300", "-1e300", "0"],
        ["0.000001", "0.000003"],
        ["7", "7.0", "007"],
        ["0.1", "0.3", "0.7", "1.1"],
        ["12345678901234567890", "3"],
    ],
)
@pytest.mark.parametrize("role", ["search", "at_most", "at_least", "detail"])
@pytest.mark.parametrize("nearest", [0, 1])
def test_every_goal_of_a_degenerate_table_can_be_won(cells, role, nearest):
    table = {"name": ["x"] * len(cells), "size": cells}
    world = World(
        [Domain("thing", (Slot("name", "name"), Slot("size", role, "number")), table, (), nearest)]
    )
    report = evaluate(load("serving"), 60, world=world, transcripts=True)
    assert all(t.outcome["served"] and plain_judge.is_served(t) for t in report.transcripts)


def test_no_first_wish_goes_from_a_place_to_itself():
    trips = [(a, b) for a in "ABCD" for b in "ABCD" if a < b]
    cells = dict(zip(("from", "to"), zip(*trips, strict=True), strict=True), name="uvwxyz")
    slots = (Slot("name", "name"), Slot("from", "search"), Slot("to", "search"))
    world = World([Domain("bus", slots, cells, ("from", "to"))])
    report = evaluate(load("serving"), 400, world=world, transcripts=True)
    wishes = [
        t.goal["bus"]["fail_info"] for t in report.transcripts if "fail_info" in t.goal["bus"]
    ]
    assert wishes and all(wish["from"] > wish["to"] for wish in wishes)
