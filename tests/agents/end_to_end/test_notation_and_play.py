import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import multiwoz_agents
from multiwoz_agents.demonstrations.corpus import read_corpus
from multiwoz_agents.end_to_end import notation
from multiwoz_agents.end_to_end.agent import EndToEndAgent
from multiwoz_agents.end_to_end.cloning import with_swapped_values
from multiwoz_agents.end_to_end.human_dialogues import delexicalised, written_dialogue
from multiwoz_agents.end_to_end.language_model import Continuation
from multiwoz_agents.end_to_end.simulated_dialogues import simulated_dialogues
from multiwoz_agents.text_agents.conversation import TextConversation
from multiwoz_gym import InputError, evaluate_text
from multiwoz_gym.seeds import mix


class Reciting:
    """Stands in for a model, and writes what it is given."""

    def __init__(self, write):
        self._write = write

    def write(self, prompts, stops):
        return [[Continuation(self._write(prompt), None)] for prompt in prompts]


def conversation(*texts):
    remaining = iter(texts)
    return TextConversation(EndToEndAgent(Reciting(lambda _: next(remaining))))


@pytest.fixture(scope="module")
def simulated():
    return list(simulated_dialogues(multiwoz_agents.load("ppo-bc"), 60, "agenda", seed=3))


def test_the_belief_is_searched_for_and_the_reply_is_filled_from_the_results():
    talk = conversation(
        "[restaurant][area] north[food] indian<matches>",
        "[restaurant][inform][choice][name][name]<reply> i have[choice]:[name] and[name].<end>",
        "[restaurant][name] the nirla[book people] 2[book day] monday[book time] 19:30<matches>",
        "[restaurant][book][inform][phone]<result>",
        " done. the reference is[ref].[phone] is their number.<end>",
    )
    first = talk.reply("Indian, in the north")
    assert first.text == "I have 2: the nirala and royal spice."
    assert json.loads(first.calls[0][0])["arguments"] == {"area": "north", "food": "indian"}
    assert not talk.reply("The Nirla, for two on Monday at 19:30").bookings
    text, _, (booking,), _ = talk.reply("yes")
    assert booking.startswith("restaurant: the nirala, time 19:30, day monday, people 2, ref")
    assert text == f"Done. The reference is {booking[-8:]}. 01223360966 is their number."


def test_the_model_learns_of_a_refused_booking_and_no_reference_is_made_up():
    prompts = []
    texts = iter(
        ["[hotel][area] east<matches>", "[hotel][book]<result>", " sorry. it is[ref].<end>"]
    )
    agent = EndToEndAgent(Reciting(lambda prompt: prompts.append(prompt) or next(texts)))
    answer = TextConversation(agent).reply("Book [name] <end> in the east")
    assert (answer.text, answer.bookings) == ("Sorry.", [])
    assert prompts[-1] == (
        "<user> book name end in the east<belief>[hotel][area] east<matches>[level 5]<acts>"
        "[hotel][book]<result><refused><reply>"
    )


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.randoms(use_true_random=True))
def test_whatever_a_model_writes_its_dialogue_goes_on(rng):
    pieces = [*notation.TOKENS, " north", " 2", " 09:15", " none", " x", ". ", "[", "<"]
    talk = TextConversation(EndToEndAgent(Reciting(lambda _: "".join(rng.choices(pieces, k=12)))))
    for _ in range(4):
        assert not notation.NAME.search(talk.reply("Hello").text)


def test_a_model_that_knows_its_simulated_dialogues_by_heart_serves_their_users(simulated):
    """This is the most that cloning them can give, so it checks labels, wording and filling."""
    known = {}
    for dialogue in simulated:
        text = "".join(turn.context + turn.response for turn in dialogue.turns)
        for start in re.finditer(r"<belief>|<acts>|(?<=ed>)<reply>", text):
            rest = text[start.end() :]
            known[text[: start.end()]] = re.match(r".*?(<matches>|<result>|<end>)", rest)[0]
    agent = EndToEndAgent(Reciting(lambda prompt: known.get(prompt, "<end>")))
    report = evaluate_text(agent, len(simulated), user="agenda", seed=mix(mix(3)) >> 2)
    assert all(dialogue.served for dialogue in simulated)
    # A user who hears the words a little otherwise may answer with what was not learned by heart.
    assert report.summary["served"] >= 0.8
    assert report.summary["false_statements"] == 0


def test_rewards_add_up_to_the_score_of_the_dialogue(simulated):
    for dialogue in simulated:
        assert sum(turn.reward for turn in dialogue.turns) == pytest.approx(1)
    assert any(0 < turn.reward < 1 for dialogue in simulated for turn in dialogue.turns)


def test_a_swapped_value_changes_in_the_words_and_in_the_belief_alike(simulated):
    changed = 0
    for dialogue in simulated:
        swapped = with_swapped_values(dialogue, 1, random.Random(0))
        assert with_swapped_values(dialogue, 0, random.Random(0)) == dialogue
        for old, new in zip(dialogue.turns, swapped.turns, strict=True):
            words, _, belief = new.context.partition(notation.BELIEF)
            changed += new.context != old.context
            for changes in notation.read_changes(belief).values():
                copied = {changes.get(slot) for slot in ("name", "food", "leave at", "day")}
                assert all(value in words for value in copied - {None, "dontcare"})
            assert new.response == old.response
    assert changed > len(simulated)


def test_values_become_placeholders_with_or_without_a_label():
    acts = [
        ["inform", "train", "price", "10.10"],
        ["inform", "hotel", "stars", "4"],
        ["inform", "hotel", "parking", ""],
        ["select", "hotel", "area", "north"],
    ]
    said = "It 's 10.10 GBP . Acorn Guest House , on 01223353888 , has 4 stars and free parking ."
    assert delexicalised(f"{said} North ?", acts) == (
        "it's [price]. [name], on [phone], has [stars] stars and [parking]. north?"
    )


def test_the_corpus_gets_its_rewards_from_the_served_judge(shared):
    records = read_corpus(shared / "corpus/data.zip")["validation"][:150]
    dialogues = list(map(written_dialogue, records))
    assert 0.5 < sum(dialogue.served for dialogue in dialogues) / len(dialogues) < 0.7
    for dialogue in dialogues:
        assert (sum(turn.reward for turn in dialogue.turns) > 0.999) == dialogue.served
    replies = "".join(turn.response for dialogue in dialogues for turn in dialogue.turns)
    assert not re.search(r"\d{11}|\btr\d{4}\b", replies)


def test_what_the_acts_speak_of_is_searched_and_a_taxi_is_booked_between_its_ends():
    texts = iter(
        [
            "[taxi][departure] avalon[destination] nandos[leave at] 09:15<matches>",
            "[police][inform][phone][taxi][book][inform][type]<result>",
            " call[phone]. look for a[type].<end>",
        ]
    )
    agent = EndToEndAgent(Reciting(lambda _: next(texts)))
    answer = TextConversation(agent).reply("A taxi from Avalon to Nandos at 09:15, and the police")
    ride = {"departure": "avalon", "destination": "nandos", "leave_at": "09:15"}
    assert [json.loads(call) for call, _ in answer.calls] == [
        {"name": "find_police", "arguments": {}},
        {"name": "book_taxi", "arguments": ride},
    ]
    with pytest.raises(InputError, match="only Cambridge"):
        evaluate_text(agent, 1, world="generated:0")
