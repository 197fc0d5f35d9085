"""Goals as people write them, the goals of the corpus, and those that no system can win."""

import json
import zipfile

import numpy as np
import pytest
from playing import ENGINES

from multiwoz_agents import load
from multiwoz_gym import InputError, MultiWOZEnv, MultiWOZVectorEnv, evaluate, load_goals
from multiwoz_gym.cambridge.winnable import why_unwinnable
from multiwoz_gym.domain.goals import checked_goal


def asking(domain, **parts):
    return {domain: {**parts, "reqt": ["price" if domain == "train" else "phone"]}}


@pytest.mark.parametrize(
    ("domain", "slot", "written", "meant"),
    [
        ("hotel", "type", "guest house", "guesthouse"),
        ("hotel", "stars", "four", "4"),
        ("hotel", "stars", np.int64(4), "4"),
        ("hotel", "parking", "free", "yes"),
        ("hotel", "internet", False, "no"),
        ("hotel", "area", "Center", "centre"),
        ("hotel", "name", "The Gonville Hotel", "gonville hotel"),
        ("attraction", "type", "mutliple sports", "multiple sports"),
        ("attraction", "name", "kings college", "king's college"),
        ("train", "day", "mon", "monday"),
        ("train", "day", "Monday", "monday"),
        ("train", "leaveAt", "9:15 pm", "21:15"),
    ],
)
def test_what_is_unambiguous_is_read_from_a_list_a_file_and_a_reset(
    domain, slot, written, meant, tmp_path
):
    goal = asking(domain, info={slot: written})
    (file := tmp_path / "goals.json").write_text(json.dumps([goal], default=int))
    _, info = MultiWOZEnv().reset(options={"goal": goal})
    assert info["goal"][domain]["info"] == {slot: meant}
    for goals in ([goal], file):
        (transcript,) = evaluate(load("rules"), goals=goals, transcripts=True).transcripts
        assert transcript.goal == info["goal"]
        assert transcript.outcome["strict_success"]


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        (asking("hotel", info={"area": "nort"}), "nearest are 'north'"),
        (asking("hotel", info={"stars": "3.5"}), "whole number"),
        (asking("hotel", book={"day": "t"}), "unknown day"),
        (asking("hotel", book={"people": -2}), "whole number"),
        (asking("restaurant", info={"food": "catalan"}), "nearest are 'italian'"),
        (
            asking("hotel", info={"name": "gonville hotel", "area": "north"}),
            "No hotel .* area to one of 'centre'",
        ),
    ],
)
def test_the_rest_is_refused_with_the_nearest_values(goal, message):
    with pytest.raises(InputError, match=f"Goal 2: .*{message}"):
        evaluate(load("rules"), goals=[asking("police"), goal])


def test_drawn_goals_are_read_back_unchanged():
    env = MultiWOZEnv(engine="compiled")
    for seed in range(3000):
        goal = env.reset(seed=seed)[1]["goal"]
        assert json.dumps(checked_goal(goal)) == json.dumps(goal)


CHINESE = {"food": "chinese"}
LOST = {
    "the user never gives up its fail_book": {
        "restaurant": {"info": CHINESE, "book": {"time": "12:00"}, "fail_book": {"time": "13:00"}}
    },
    "something matches the fail_info": {
        "restaurant": {"info": CHINESE, "fail_info": {"food": "north indian"}, "reqt": ["address"]}
    },
    "the judge rejects a true 'no'": {
        "hotel": {"info": {"name": "a and b guest house"}, "reqt": ["parking"]}
    },
    "the judge accepts no booking for a dontcare": {
        "hotel": {"info": {"area": "dontcare"}, "book": {"people": "2"}}
    },
}
WON = [
    asking("restaurant", info=CHINESE, fail_info={"food": "catalan"}),
    asking("hotel", info={"name": "allenbell"}, fail_info={"name": "allenbell"}),
    {"train": {"info": {"day": "friday"}, "book": {"people": "2"}, "fail_book": {"people": "2"}}},
]


@pytest.mark.parametrize("engine", ENGINES)
def test_goals_that_no_system_can_win_are_left_out_and_reported(engine):
    report = evaluate(load("rules"), goals=[*LOST.values(), *WON], engine=engine)
    assert (report.summary["dialogues"], report.summary["strict_success"]) == (3, 1)
    assert report.summary["left_out"] == {"goals": 4, "reasons": dict.fromkeys(LOST, 1)}
    assert "Left out 4 of the goals" in str(report)
    with pytest.raises(InputError, match="No goal remains"):
        evaluate(load("rules"), goals=list(LOST.values()), engine=engine)
    with pytest.warns(UserWarning, match="Left out 4"):
        assert len(MultiWOZVectorEnv(goals=[*LOST.values(), *WON]).options.goals) == 3


def wins(goals, agent, rounds, monkeypatch):
    """How often each goal is won when none is left out."""
    monkeypatch.setattr("multiwoz_gym.engines.options.why_unwinnable", lambda goal: None)
    report = evaluate(load(agent), rounds * len(goals), goals=goals, engine="compiled")
    return report.columns["strict_success"].reshape(rounds, -1).sum(axis=0)


@pytest.mark.parametrize("agent", ["rules", "inform-everything", "random"])
def test_each_reason_does_lose_the_dialogue(agent, monkeypatch):
    assert not wins(list(LOST.values()), agent, 100, monkeypatch).any()


def dialogue(split, food):
    inform = {
        "restaurant": {"food": food, "book time": "13:00|12:00"},
        "taxi": {"leave at": "10:00"},
    }
    goal = {"description": "", "inform": inform, "request": {"taxi": {"type": ""}}}
    return {"data_split": split, "goal": goal, "turns": []}


def test_a_corpus_gives_each_use_its_own_split(tmp_path):
    foods = {"train": "catalan|thai", "validation": "korean", "test": "french"}
    dialogues = [dialogue(*pair) for pair in foods.items()]
    with zipfile.ZipFile(file := tmp_path / "data.zip", "w") as archive:
        archive.writestr("data/dialogues.json", json.dumps(dialogues).replace("13:00|", ""))
    assert load_goals(file, "train") == load_goals(f"{file}:train") == load_goals(file)[:1]
    assert MultiWOZEnv(goals=file).options.goals[0]["restaurant"]["info"] == {"food": "thai"}
    for suite, food in (("dev", "korean"), ("test", "french")):
        (played,) = evaluate(load("rules"), goals=file, suite=suite, transcripts=True).transcripts
        assert played.goal["restaurant"]["info"] == {"food": food}
    with pytest.raises(InputError, match="no split 'dev'; it has train, validation, test"):
        load_goals(file, "dev")


def test_a_corpus_goal_keeps_its_first_tries_and_is_never_refused_as_hopeless(tmp_path):
    dialogues = [dialogue("test", "catalan|thai"), dialogue("test", "catalan")]
    (file := tmp_path / "dialogues.json").write_text(json.dumps(dialogues))
    first, second = load_goals(file)
    assert first == {
        "restaurant": {
            "info": {"food": "thai"},
            "fail_info": {"food": "catalan"},
            "book": {"time": "12:00"},
            "fail_book": {"time": "13:00"},
        },
        "taxi": {"info": {"leaveAt": "10:00"}, "reqt": ["car type"]},
        "domain_ordering": ["restaurant", "taxi"],
    }
    report = evaluate(load("rules"), goals=[second, *WON])
    assert report.left_out == {"nothing in the database matches": 1}


def test_both_formats_give_the_same_real_goals_and_both_engines_play_them_alike(shared):
    original = shared / "corpus/original_goals.json"
    assert load_goals(original) == load_goals(shared / "corpus/data.zip", "validation")
    first, second = (
        evaluate(load("rules"), goals=original, engine=name, transcripts=True) for name in ENGINES
    )
    assert first.transcripts == second.transcripts
    assert (first.summary["dialogues"], first.summary["left_out"]["goals"]) == (776, 223)
    assert first.summary["strict_success"] > 0.97


def test_no_real_goal_that_is_left_out_is_ever_won(shared, monkeypatch):
    goals = load_goals(shared / "corpus/original_goals.json")
    left_out = np.array([why_unwinnable(goal) is not None for goal in goals])
    won = sum(wins(goals, agent, 5, monkeypatch) for agent in ("rules", "inform-everything"))
    assert not won[left_out].any()
    assert np.mean(won[~left_out] > 0) > 0.985
