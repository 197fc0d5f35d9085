import json
import pickle
import re
import subprocess
import sys

import gymnasium as gym
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

import multiwoz_gym
from multiwoz_gym import InputError
from multiwoz_gym.english import spotter_of
from multiwoz_gym.english.lexicon import key_of

TABLE = {"name": "the nirala", "book_day": "monday", "book_people": 2, "book_time": "18:00"}
DINNER = {
    "restaurant": {
        "info": {"name": "the nirala"},
        "book": {"day": "monday", "people": "2", "time": "18:00"},
    }
}


@pytest.fixture(scope="module")
def env():
    return gym.make("MultiWOZText-v1").unwrapped


def call(env, tool, **arguments):
    text, reward, terminated, _, info = env.step(json.dumps({"name": tool, "arguments": arguments}))
    assert (reward, terminated, info["role"]) == (0, False, "tool")
    return json.loads(text)


def repeat_until_the_end(env, reply):
    while not (step := env.step(reply))[2]:
        pass
    return step[1], step[4]


def wait_for_the_details(env):
    """Offer the restaurant, and ask for the details until the user has given all three."""
    given = set()
    while given < {"book day", "book people", "book time"}:
        *_, info = env.step("How about the Nirala?")
        given |= {slot for _, _, slot, _ in info["user_acts"] if slot.startswith("book ")}


def test_gymnasiums_checker_passes(env):
    check_env(env)


def test_it_plays_the_goals_of_v1_and_gives_an_agent_none_of_them(env):
    acts_env, shown = gym.make("MultiWOZ-v1"), set()
    for seed in (3, None, None):
        (_, info), (_, acts_info) = env.reset(seed=seed), acts_env.reset(seed=seed)
        assert env.transcript.goal == acts_info["goal"]
        assert info.pop("user_acts") == acts_info["user_acts"]
        assert info.pop("dialogue_seed") == acts_info["dialogue_seed"]
        shown.add(json.dumps(info))
    assert len(shown) == 1


def test_a_search_counts_all_matches_and_shows_no_reference(env):
    env.reset(seed=0)
    found = call(env, "find_restaurant", area="North", price_range=None)
    assert found["count"] == 9
    assert [row["area"] for row in found["results"]] == ["north"] * 3
    assert "ref" not in json.dumps(found).lower()
    route = {"departure": "ely", "destination": "cambridge", "day": "monday"}
    trains = call(env, "find_train", **route, arrive_by="2 pm")["results"]
    assert [train["arrive_by"] for train in trains] == ["13:52", "11:52", "09:52"]
    assert call(env, "find_restaurant", food="martian") == {"count": 0, "results": []}


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ('{"name": "find_flight", "arguments": {}}', "no tool"),
        ('{"name": "find_hotel", "arguments": {"colour": "red"}}', "no argument 'colour'"),
        ('{"name": "find_hotel", "arguments": {"area": "up"}}', "one of centre"),
        ('{"name": "find_hotel", "arguments": {"area": ["north"]}}', "one short value"),
        ('One moment. <tool_call>{"name": "find_hotel", "argu', "as JSON"),
        ("<function=find_hotel><parameter=area>north</parameter></function>", "as JSON"),
        ('{"name": "find_hotel", "arguments": [1]}', "JSON object"),
        ('{"name": "find_hotel", "arguments": {"area": ', "as JSON"),
        ('{"name": "book_hotel", "arguments": {"name": "avalon"}}', "book_day, book_people"),
        ('{"name": "book_train", "arguments": {"train_id": "TR1", "book_people": 1}}', "no train"),
        ('{"name": "book_train", "arguments": {"book_people": -1}}', "from 1 to 99"),
        ('{"name": "book_taxi", "arguments": {"leave_at": "9:15"}}', "departure, destination"),
        ('{"name": "book_taxi", "arguments": {"departure": "a", "destination": "b"}}', "leave_at"),
        ('{"name": "cancel_hotel", "arguments": {}}', "nothing to cancel"),
        pytest.param("word " * 10**6, "over 4,000 characters", id="too long"),
    ],
)
def test_a_bad_call_gets_an_error_as_text_and_costs_no_turn(env, action, cause):
    env.reset(seed=0)
    text, reward, terminated, _, info = env.step(action)
    assert cause in json.loads(text)["error"]
    assert (reward, terminated, info["tool_error"]) == (0, False, True)
    assert len(env.transcript.turns) == 1


def test_an_agent_that_only_calls_tools_loses_its_user(env):
    env.reset(seed=0)
    results = [call(env, "find_police") for _ in range(13)]
    assert ["error" in result for result in results] == [False] * 10 + [True] * 3
    _, reward, terminated, _, info = env.step('<tool_call>{"name": "find_police"}</tool_call>')
    assert (reward, terminated, info["is_success"]) == (-40, True, False)
    with pytest.raises(ResetNeeded):
        env.step("Wait!")


@pytest.mark.parametrize("user", ["corpus", "agenda"])
@pytest.mark.parametrize(
    ("people", "reply", "fault"),
    [
        (2, "Done. Your reference is {}.", None),
        (2, "Done. Your reference is A1B2C3D4.", "the true reference was not told"),
        (3, "Done. Your reference is {}.", "the booking has wrong details"),
        (None, "I have booked it. Your reference is A1B2C3D4.", "no booking stands"),
    ],
)
def test_only_the_tool_books_and_only_its_reference_counts(user, people, reply, fault):
    env = multiwoz_gym.MultiWOZTextEnv(user=user)
    env.reset(seed=1, options={"goal": DINNER})
    wait_for_the_details(env)
    booking = people and call(env, "book_restaurant", **{**TABLE, "book_people": people})
    reward, info = repeat_until_the_end(env, reply.format(booking and booking["ref"]))
    assert (reward, info["is_success"]) == ((-40, False) if fault else (80, True))
    assert not fault or any(fault in line for line in env.transcript.faults)


def test_a_booking_fails_as_the_goal_says_and_the_user_falls_back(env):
    failing = {**DINNER["restaurant"], "fail_book": {"time": "19:00"}}
    env.reset(seed=1, options={"goal": {"restaurant": failing}})
    wait_for_the_details(env)
    assert not call(env, "book_restaurant", **{**TABLE, "book_time": "19:00"})["booked"]
    assert "18:00" in env.step("Sorry, they are full then.")[0]
    assert call(env, "book_restaurant", **TABLE)["booked"]


def test_references_differ_between_dialogues_and_between_bookings(env):
    references = []
    for seed in (1, 2):
        env.reset(seed=seed)
        references += [call(env, "book_restaurant", **TABLE)["ref"] for _ in range(2)]
    assert len(set(references)) == 4


def test_false_statements_are_named(env):
    env.reset(seed=1, options={"goal": DINNER})
    *_, info = env.step("The Nirala is in the north. Its phone number is 01223360967.")
    assert info["false_statements"] == ["restaurant: phone = 01223360967"]
    assert env.step("Sorry, the phone number is 01223360966.")[4]["false_statements"] == []


def test_a_pickled_copy_goes_on_as_the_original_does(env):
    env.reset(seed=1, options={"goal": DINNER})
    wait_for_the_details(env)
    copy = pickle.loads(pickle.dumps(env))
    for each in (env, copy):
        repeat_until_the_end(each, f"Reference {call(each, 'book_restaurant', **TABLE)['ref']}.")
    assert env.transcript == copy.transcript
    assert env.transcript.outcome["served"]


def test_the_users_words_hold_each_value_that_it_gives():
    env = multiwoz_gym.MultiWOZTextEnv(user="both")
    for seed in range(60):
        env.reset(seed=seed)
        repeat_until_the_end(env, "What area, day and time would you like?")
        for turn in env.transcript.turns[::2]:
            values = {act[3] for act in turn.acts} - {"", "yes", "no", "dontcare", "any"}
            assert turn.text
            spans = spotter_of(env.world).spot(turn.text)
            spotted = {meaning.value for span in spans for meaning in span.meanings}
            assert all(v in spotted or key_of(v) in key_of(turn.text) for v in values)


JSON = st.recursive(st.none() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=2)
SCHEMAS = multiwoz_gym.MultiWOZTextEnv().reset()[1]["tools"]
CALLS = st.one_of(
    st.fixed_dictionaries(dict.fromkeys(tool["function"]["parameters"]["properties"], JSON)).map(
        lambda arguments, name=tool["function"]["name"]: json.dumps(
            {"name": name, "arguments": arguments}
        )
    )
    for tool in SCHEMAS
)


@given(st.lists(st.text(st.characters()) | CALLS | st.just("[" * 3000), max_size=6))
def test_any_text_is_a_safe_action(env, actions):
    env.reset(seed=5)
    for action in actions:
        text, _, terminated, *_ = env.step(action)
        assert text in env.observation_space
        assert not re.search(r"[\x00-\x09\x1b]", str(env.transcript))
        if terminated:
            break


def test_a_rollout_of_tools_plays_its_seeds_dialogue_and_pays_for_a_served_user(env):
    assert multiwoz_gym.ToolRollout().reset(seed=4, prompt=[]) == env.reset(seed=4)[0]
    rollout = multiwoz_gym.ToolRollout(goals=[{"police": {"reqt": ["phone"]}}])
    for digit, reward in ((6, 1), (7, 0)):
        rollout.reset()
        rollout.find_police()
        while "has ended" not in rollout.say_to_user(f"Call 0122335896{digit}."):
            assert rollout.get_reward() == 0
        assert rollout.get_reward() == reward
    with pytest.raises(InputError, match="has ended"):
        rollout.say_to_user("Wait!")


def test_what_is_not_text_is_refused(env):
    env.reset(seed=0)
    with pytest.raises(InputError, match=r"json\.dumps"):
        env.step({"name": "find_police"})


def test_it_needs_no_torch():
    code = (
        "import sys, gymnasium, multiwoz_gym; env = gymnasium.make('MultiWOZText-v1'); env.reset();"
        "env.step('Hello'); assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


THOUGHTS = [
    "<think>{0}</think>\n{1}",
    "{0}</think>{1}",
    "{1}<think>{0}",
    "<thinking>{0}</thinking>{1}<thought>{0}</thought>",
    "[THINK]{0}[/THINK]{1}",
    "<|channel|>analysis<|message|>{0}<|end|><|start|>assistant<|channel|>final<|message|>{1}",
]


@pytest.mark.parametrize("form", THOUGHTS)
def test_a_thought_is_neither_said_nor_run_nor_counted(env, form):
    thought = 'Call 01223000000? <tool_call>{"name": "find_hotel"}</tool_call> ' * 100
    for action in ("Try the Nirala.", '{"name": "find_police"}'):
        env.reset(seed=0)
        plain = env.step(action), env.transcript
        env.reset(seed=0)
        assert (env.step(form.format(thought, action)), env.transcript) == plain
    rollout = multiwoz_gym.ToolRollout()
    rollout.reset(seed=0)
    env.reset(seed=0)
    assert rollout.say_to_user(form.format(thought, "Hello.")) == env.step("Hello.")[0]


@pytest.mark.parametrize(
    "form", ["Let me check. <tool_call>{}</tool_call>", "So:\n```json\n{}\n```", "[TOOL_CALLS][{}]"]
)
def test_a_call_is_run_whatever_is_around_it_but_a_pasted_result_is_said(env, form):
    env.reset(seed=0)
    found = env.step(form.format('{"name": "find_police", "arguments": {}}'))[0]
    assert json.loads(found)["count"] == 1
    assert env.step(f"I found {found}")[4]["role"] == "user"


def test_an_async_vector_environment_gives_the_texts_of_a_sync_one():
    def play(mode):
        envs = gym.make_vec("MultiWOZText-v1", 2, vectorization_mode=mode)
        actions = ('{"name": "find_caf\u00e9", "arguments": {}}', "Goodbye.")
        texts = [envs.reset(seed=0)[0], *(envs.step(actions)[0] for _ in range(25))]
        envs.close()
        return texts

    texts = play("async")
    assert texts == play("sync")
    assert texts[0][1] == gym.make("MultiWOZText-v1").reset(seed=1)[0]
