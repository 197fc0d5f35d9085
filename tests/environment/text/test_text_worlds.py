import json
import re
from dataclasses import replace

import gymnasium as gym
import pytest

import multiwoz_gym
from multiwoz_gym import InputError, World, load_world
from multiwoz_gym.domain.schema import Domain, Slot
from multiwoz_gym.seeds import Stream
from multiwoz_gym.text.toolbox import toolbox_of

RANGE = "generated:0-9999"


def call(env, tool, arguments):
    return json.loads(env.step(json.dumps({"name": tool, "arguments": arguments}))[0])


def signatures(tools):
    functions = [tool["function"] for tool in tools]
    return {each["name"]: [*each["parameters"]["properties"]] for each in functions}


def goodbye(messages, tools):
    return "Goodbye."


def test_cambridges_tools_keep_their_names_and_arguments():
    found = signatures(toolbox_of(load_world()).schemas())
    assert {name: " ".join(sorted(arguments)) for name, arguments in found.items()} == {
        "find_attraction": "area name type",
        "find_hospital": "department",
        "find_hotel": "area internet name parking price_range stars type",
        "find_police": "",
        "find_restaurant": "area food name price_range",
        "find_train": "arrive_by day departure destination leave_at",
        "book_hotel": "book_day book_people book_stay name",
        "book_restaurant": "book_day book_people book_time name",
        "book_train": "book_people train_id",
        "book_taxi": "arrive_by departure destination leave_at",
        **{f"cancel_{name}": "" for name in ("hotel", "restaurant", "train", "taxi")},
    }


@pytest.mark.parametrize("source", ["cambridge", *(f"generated:{seed}" for seed in range(12))])
def test_a_search_lists_what_the_world_does(source):
    world, draws = load_world(source), Stream(0)
    toolbox = toolbox_of(world)
    for tool in (tool for tool in toolbox.tools.values() if tool.verb == "find"):
        domain, slots = tool.domain, list(tool.arguments.values())
        for _ in range(40):
            chosen = draws.sample(slots, draws.randint(0, min(3, len(slots))))
            wishes = {slot.key: draws.choice(domain.values(slot)) for slot in chosen}
            count, rows = toolbox.indexes[domain.name].search(wishes, 3)
            expected = domain.search(wishes).tolist()
            assert (count, rows) == (len(expected), expected[:3])
            assert count == len(world.matches(domain.name, wishes))


def test_any_names_give_valid_and_distinct_tools_and_arguments():
    keys = ["name", "a b", "a_b", "a-b", "class", "self", "2nd", "café", "色", "形", "x" * 90, "$"]
    slots = (
        *(Slot(k, "search" if at else "name") for at, k in enumerate(keys)),
        Slot("day", "booking", "weekday"),
    )
    cells = {key: [f"Aa{at}", f"Bb{at}"] for at, key in enumerate(keys)}
    world = World(Domain(name, slots, cells) for name in ("ski pass", "ski_pass", "店"))
    env = multiwoz_gym.MultiWOZTextEnv(world=world)
    tools = signatures(env.reset(seed=0)[1]["tools"])
    assert len(tools) == 9
    for name, arguments in tools.items():
        assert all(re.fullmatch("[A-Za-z0-9_-]{1,64}", each) for each in (name, *arguments))
    second = {argument: f"bb{at}" for at, argument in enumerate(tools["find_ski_pass_2"])}
    (row,) = call(env, "find_ski_pass_2", second)["results"]
    assert list(row.values()) == [cells[key][1] for key in keys]
    rollout = multiwoz_gym.ToolRollout(world=world)
    assert json.loads(rollout.find_ski_pass_2(*second.values()))["results"] == [row]


def test_a_repeated_name_is_booked_as_the_last_search_listed_it(monkeypatch):
    slots = Slot("name", "name"), Slot("size", "search"), Slot("people", "booking", "count")
    cells = {"name": ["Twin"] * 3, "size": ["small", "large", "large"]}
    env = multiwoz_gym.MultiWOZTextEnv(world=World([Domain("tent", slots, cells)]))
    env.reset(seed=0)
    booked = []
    monkeypatch.setattr(env._dialogue, "book", lambda _, row, details: booked.append(row))
    booking = {"name": "twin", "book_people": 2}
    assert "find_tent first" in call(env, "book_tent", booking)["error"]
    call(env, "find_tent", {"size": "large"})
    assert "only 2" in call(env, "book_tent", {**booking, "which": 3})["error"]
    for which in (None, 2):
        call(env, "book_tent", {**booking, "which": which})
    assert booked == [1, 2]


def test_a_long_table_has_short_schemas_and_long_cells_fit_the_space():
    slots = Slot("name", "name"), Slot("town", "search"), Slot("notes", "detail")
    cells = {key: [f"{key} {at}" for at in range(2000)] for key in ("name", "town")}
    cells["notes"] = ['"' * 2000] * 2000
    env = multiwoz_gym.MultiWOZTextEnv(world=World([Domain("shop", slots, cells)]))
    assert len(json.dumps(env.reset(seed=0)[1]["tools"])) < 500
    assert env.step('{"name": "find_shop", "arguments": {}}')[0] in env.observation_space


def test_in_a_range_the_dialogues_seed_fixes_the_world_and_its_tools():
    env, other = (gym.make("MultiWOZText-v1", world=RANGE).unwrapped for _ in range(2))
    prompts = set()
    for seed in (0, *[None] * 5):
        words, info = env.reset(seed=seed)
        again = {"dialogue_seed": info["dialogue_seed"]}
        assert other.reset(options=again) == (words, info)
        assert multiwoz_gym.MultiWOZTextEnv(world=env.world).reset(options=again) == (words, info)
        prompts.add(json.dumps(info["tools"]))
    assert len(prompts) == 6
    *_, info = env.give_up()
    assert info["domain_rewards"] == dict.fromkeys(env.transcript.goal["domain_ordering"], 0.0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"world": "generated:9-3"}, "holds no world"),
        ({"world": "generated:5-1000000"}, "kept for testing"),
        ({"world": RANGE, "domains": "tent"}, "differ in their domains"),
    ],
)
def test_a_range_that_makes_no_sense_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        multiwoz_gym.MultiWOZTextEnv(**options)


def test_each_trial_has_its_goals_world_and_a_batch_shares_its_tools(tmp_path):
    class Batched:
        def reply_to_all(self, chats, tools):
            assert len({chat[0]["content"] for chat in chats}) == 1
            return ["Goodbye."] * len(chats)

    options = {"trials": 2, "world": RANGE, "journal": tmp_path / "kept", "same_agent": True}
    report, resumed = (multiwoz_gym.evaluate_text(Batched(), 3, **options) for _ in range(2))
    worlds = [each.world for each in report.transcripts]
    assert worlds[::2] == worlds[1::2]
    assert len({world.hash for world in worlds}) == 3
    assert resumed.transcripts == report.transcripts
    with pytest.raises(InputError, match="in its world"):
        multiwoz_gym.evaluate_text(Batched(), 3, **{**options, "world": "generated:0-9"})


def test_a_journal_of_the_first_revision_is_read_but_not_continued_or_compared(tmp_path):
    journal = tmp_path / "kept"
    report = multiwoz_gym.evaluate_text(goodbye, 3, journal=journal)
    assert multiwoz_gym.compare(report, multiwoz_gym.TextReport.from_journal(journal))
    old = re.sub(r'"revision": \d+, "world": "\w+", ', "", journal.read_text())
    journal.write_text(old)
    with pytest.raises(InputError, match="played on revision 1"):
        multiwoz_gym.evaluate_text(goodbye, 3, journal=journal, same_agent=True)
    assert journal.read_text() == old
    with pytest.raises(InputError, match="revisions 1 and"):
        multiwoz_gym.compare(multiwoz_gym.TextReport.from_journal(journal), report)
    with pytest.raises(InputError, match="two worlds"):
        multiwoz_gym.compare(replace(report, world_hash="0"), report)
