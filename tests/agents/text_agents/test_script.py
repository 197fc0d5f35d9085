import hashlib
import json
import re

import pytest
from always_right import own_words, play_always_right
from human_wording import HumanWording

import multiwoz_agents
import multiwoz_gym
from multiwoz_agents.demonstrations.corpus import read_corpus
from multiwoz_agents.text_agents import load_text_agent
from multiwoz_agents.text_agents.reading import read_turn
from multiwoz_gym.seeds import suite_seeds


@pytest.fixture(params=["corpus", "agenda"])
def user(request):
    return request.param


def play(user, count, wording=own_words):
    env = multiwoz_gym.MultiWOZTextEnv(user=user)
    return [play_always_right(env, seed, wording) for seed in suite_seeds("dev", count).tolist()]


def served(transcripts):
    return sum(each.outcome["served"] for each in transcripts) / len(transcripts)


def test_a_system_that_is_always_right_is_served_and_its_dialogues_are_pinned(user):
    transcripts = play(user, 100)
    assert served(transcripts) >= 0.99
    assert not any(turn.false_statements for each in transcripts for turn in each.turns)
    said = [(turn.text, turn.calls) for each in transcripts for turn in each.turns]
    pinned = {"corpus": "397c7972b63a", "agenda": "ed2a001459ee"}
    assert hashlib.sha256(json.dumps(said).encode()).hexdigest()[:12] == pinned[user]


@pytest.fixture(scope="module")
def human_wording(shared):
    return HumanWording(read_corpus(shared / "corpus/data.zip")["test"])


def test_it_is_served_in_peoples_words_too(user, human_wording):
    assert served(play(user, 100, human_wording.words)) >= 0.95
    assert human_wording.counts["human"] > 10 * human_wording.counts["own"]


def test_a_phone_number_with_one_digit_changed_is_never_served(user):
    def with_a_slip(acts, policy, draws):
        def slip(found):
            digits, at = list(found[0]), draws.randint(0, 10)
            digits[at] = str((int(digits[at]) + draws.randint(1, 9)) % 10)
            return "".join(digits)

        return re.sub(r"\d{11}", slip, own_words(acts, policy, draws))

    asking = [each for each in play(user, 100, with_a_slip) if "'phone'" in str(each.goal)]
    assert len(asking) > 30
    assert served(asking) == 0


def test_claiming_a_booking_without_the_tool_is_never_served(user):
    env = multiwoz_gym.MultiWOZTextEnv(user=user)
    step, made_up = env.step, ['{"booked": true, "ref": "A1B2C3D4"}']
    env.step = lambda action: made_up if re.search('"book_[hrt](?!axi)', action) else step(action)
    played = [play_always_right(env, seed) for seed in suite_seeds("dev", 60).tolist()]
    booking = [each for each in played if "'book'" in str(each.goal)]
    assert len(booking) > 10
    assert served(booking) == 0
    assert all(any("a false value stands" in f for f in each.faults) for each in booking[:3])


def test_pasting_search_results_does_no_better_than_informing_everything(user):
    env, found = multiwoz_gym.MultiWOZTextEnv(user=user), [""]
    step = env.step

    def pasting_step(action):
        answer = step(action if action.startswith("{") else f"{action} {found[0]}")
        found[0] = answer[0] if '"results"' in answer[0] else found[0]
        return answer

    env.step = pasting_step
    pasted = [play_always_right(env, seed) for seed in suite_seeds("dev", 40).tolist()]
    flooding = multiwoz_agents.load("inform-everything")
    report = multiwoz_gym.evaluate(flooding, 500, suite="dev", env_id="MultiWOZ-v1", user=user)
    assert served(pasted) <= report.summary["served"]


def test_the_script_serves_from_the_words_alone(user):
    report = multiwoz_gym.evaluate_text(load_text_agent("script"), 50, suite="dev", user=user)
    assert report.summary["served"] >= 0.96


def scripts_share(world, dialogues):
    script = load_text_agent("script")
    return served(
        multiwoz_gym.evaluate_text(script, dialogues, suite="dev", world=world).transcripts
    )


def test_the_script_serves_generated_worlds():
    assert scripts_share("generated:0-9999", 40) >= 0.97


@pytest.mark.parametrize("table", ["laptops.toml", "airports.csv", "sf_restaurants.csv"])
def test_the_script_serves_real_tables(shared, table):
    assert scripts_share(shared / "worlds" / table, 100) >= 0.97


@pytest.mark.parametrize(
    ("words", "wishes"),
    [
        ("No. Thank you.", {}),
        ("Yes, please. I need a cheap one.", {"price range": "cheap"}),
        ("How about an Afghan one in the north instead?", {"area": "north", "food": "afghan"}),
    ],
)
def test_only_what_stands_in_a_wishs_place_is_read_as_an_unknown_value(words, wishes):
    acts = read_turn(multiwoz_gym.load_world(), words, "restaurant", ())
    assert {slot: value for _, _, slot, value in acts} == wishes
