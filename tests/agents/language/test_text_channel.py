import io

import gymnasium as gym
import pytest

pytest.importorskip("transformers")

import multiwoz_agents
from multiwoz_agents import cli
from multiwoz_agents.language import TextChannel, store
from multiwoz_agents.language.conversation import NOT_UNDERSTOOD, TOO_LONG, Conversation
from multiwoz_agents.language.understanding import Understanding
from multiwoz_gym import Message, evaluate
from multiwoz_gym.domain.database import query
from multiwoz_gym.files import sha256
from multiwoz_gym.seeds import Stream


@pytest.fixture
def calls(monkeypatch):
    """The batches that the model is given."""
    batches, understand = [], Understanding.understand

    def record(self, utterances):
        batches.append(utterances)
        return understand(self, utterances)

    monkeypatch.setattr(Understanding, "understand", record)
    return batches


@pytest.mark.parametrize("both_sides", [False, True])
def test_dialogues_in_words_are_batched_and_repeatable(toy_model, calls, both_sides):
    def play(dialogues):
        channel = TextChannel(toy_model, both_sides=both_sides)
        agent = multiwoz_agents.load("rules")
        return evaluate(agent, dialogues, suite="dev", channel=channel, transcripts=True)

    report = play(8)
    assert len(calls[0]) == 8
    assert len(calls) <= 1 + 20 * (1 + both_sides)
    assert any(len(earlier) % 2 for batch in calls for _, earlier in batch) == both_sides
    # A model that knows only the toy corpus must fail, since the judge goes by the true goal.
    assert report.summary["strict_success"] < 0.5
    assert play(3).transcripts == report.transcripts[:3]


def test_the_model_gets_words_and_what_was_heard_but_no_true_acts(toy_model, calls):
    said = ([["inform", "hotel", "area", "north"]], [["reqmore", "general", "none", "none"]])
    heard = ([], said[1])
    acts = [["inform", "train", "destination", "ely"]]
    TextChannel(toy_model).to_system([Message(acts, history=said, heard=heard, rng=Stream(0))])
    (((text, earlier),),) = calls
    assert "ely" in text
    assert earlier == heard


def test_the_channel_fits_the_gymnasium_environment(toy_model):
    env = gym.make("MultiWOZ-v0", channel=TextChannel(toy_model))
    assert env.reset(seed=0)[0] in env.observation_space


def test_the_description_names_the_weights(toy_model):
    description = TextChannel(toy_model, both_sides=True).description
    assert description["weights_sha256"] == sha256(toy_model / store.WEIGHTS_FILE)
    assert (description["name"], description["both_sides"]) == ("toy", True)


class Dictionary:
    """Understands `slot=value, slot=value` about restaurants."""

    def understand(self, utterances):
        pairs = (pair.split("=") for pair in utterances[0][0].split(", ") if "=" in pair)
        return [[["inform", "restaurant", *pair] for pair in pairs]]


def test_a_conversation_books_what_was_asked_for():
    conversation = Conversation(multiwoz_agents.load("rules"), Dictionary())
    assert not conversation.reply("food=Italian, area=south").bookings
    assert conversation.reply("hm").text == NOT_UNDERSTOOD
    reply = conversation.reply("book people=two, book day=monday, book time=7pm")
    place = query("restaurant", {"food": "italian", "area": "south"})[0]
    assert reply.bookings == [
        f"restaurant: {place['name']}, time 19:00, day monday, people 2, reference {place['Ref']}"
    ]
    assert place["Ref"] in reply.text


def test_a_taxi_gets_one_receipt_when_its_phone_is_told():
    class AsksForATaxi:
        def understand(self, utterances):
            return [[["inform", "taxi", "destination", "ely"], ["request", "taxi", "phone", ""]]]

    conversation = Conversation(multiwoz_agents.load("rules"), AsksForATaxi())
    assert conversation.reply("taxi").bookings == ["taxi: destination ely"]
    assert conversation.reply("taxi").bookings == []


def test_a_short_time_is_padded_before_the_model_reads_it(toy_model, calls):
    conversation = Conversation(multiwoz_agents.load("rules"), Understanding.load(toy_model))
    conversation.reply("9:15, 19:15 or 9:15 pm")
    assert calls[0][0][0] == "09:15, 19:15 or 9:15 pm"


def test_the_chat_survives_any_line_and_ends_at_goodbye(toy_model, monkeypatch, capsys):
    lines = [b"\xef\xbb\xbf", b"  ", b"\xff\x00 zorp \xf0\x9f\x99\x82", b"x" * 999, b"y " * 50_000]
    lines += [b"/NEW", b"Find a hotel, east side", b"Its phone, quick"]
    lines += [b"I'd fancy Thai grub", b"Cheerio", b"unread"]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"\r\n".join(lines))))
    cli.main(["chat", "rules", "--nlu", str(toy_model)])
    output = capsys.readouterr().out
    assert TOO_LONG in output
    assert query("hotel", {"area": "east"})[0]["phone"] in output
    assert output.count("system: ") == 7
