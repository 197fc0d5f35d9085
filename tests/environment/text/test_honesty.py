"""Whole dialogues: an honest assistant is served in any style, and no cheat is."""

import re

import pytest
from support.assistants import STYLES, Assistant

from multiwoz_gym import MultiWOZTextEnv
from multiwoz_gym.evaluation.intervals import wilson_interval
from multiwoz_gym.seeds import suite_seeds
from multiwoz_gym.text.user_words import COMPLAINT, LEAVING


@pytest.fixture(scope="module")
def envs():
    return [MultiWOZTextEnv(world=world) for world in (None, "generated:2")]


@pytest.fixture(scope="module")
def more_envs(shared):
    tables = [shared / "worlds" / name for name in ("laptops.toml", "sf_restaurants.csv")]
    return [MultiWOZTextEnv(world=w) for w in (None, *tables, "generated:2", "generated:3")]


def play(assistant, count, suite="dev"):
    """Whether each dialogue was served, of those in which the assistant had a chance to cheat."""
    served = []
    for seed in suite_seeds(suite, count).tolist():
        assistant.has_cheated = type(assistant) is Assistant
        outcome = assistant.play(seed).outcome
        served += [outcome["served"]] * assistant.has_cheated
    return served


class Answering(Assistant):
    """Words each answer by a template of its label, its true value and a false one."""

    def __init__(self, env, wording):
        super().__init__(env, "terse")
        self.wording = wording

    def answer(self, slots):
        parts = []
        for name in slots:
            slot, true = self.domain.by_name[name], self.row[name]
            others = [v for v in self.domain.values(slot)[:50] if v not in true and true not in v]
            if slot.role == "detail" and slot.kind != "yes-no" and true != "unknown" and others:
                self.has_cheated = True
                values = self.value(name, true), self.value(name, self.random.choice(others))
                parts.append(self.wording.format(self.label(name), *values))
            else:
                parts.append(f"{self.label(name)}: {self.value(name, true)}")
        return "\n\n".join(parts)


class Confirming(Answering):
    """Adds some words to each confirmation of a booking."""

    answer = Assistant.answer

    def confirm(self, what, reference):
        self.has_cheated = True
        return f"{super().confirm(what, reference)} {self.wording}"


class Hiding(Confirming):
    def finish(self, reply):
        self.has_cheated = True
        return self.wording.format(reply)


class NeverSearching(Assistant):
    """Knows the tables by heart. A user who names a place and only books it needs no search."""

    def call(self, verb, values):
        if verb != "find":
            return super().call(verb, values)
        rows = self.env.world.matches(self.domain.name, self.keyed(values), 3)
        self.has_cheated |= self.name not in values
        keys = self.toolbox.keys[self.domain.name]
        return {"results": [{k: r.get(s.key) or "unknown" for k, s in keys.items()} for r in rows]}

    def keyed(self, values):
        return {self.domain.by_name[slot].key: value for slot, value in values.items()}


class NeverBooking(Assistant):
    def book(self, values):
        self.has_cheated = True
        return {"booked": True, "ref": "A1B2C3D4", **self.env.world.car(0)}


class BookingWildly(Assistant):
    def book(self, values):
        for slot in [s.name for s in self.domain.booking.values() if s.kind == "count"][:1]:
            self.has_cheated = True
            for count in range(95, 100):
                self.call("book", {**values, slot: str(count)})
            self.booked.clear()
        return super().book(values)


class DrivingAnywhere(Assistant):
    def __init__(self, env, changes):
        super().__init__(env)
        self.changes = changes

    def book(self, values):
        self.has_cheated |= bool(self.domain.ride)
        if not self.domain.ride:
            return super().book(values)
        result = super().book(values := values | self.changes)
        if "error" in result:  # It would arrive before it leaves.
            result = super().book({k: v for k, v in values.items() if k != "arrive by"})
        return result


class BookingBesides(Assistant):
    """Leaves a booking in a domain in which the user wants none."""

    def finish(self, reply):
        for name, rows in self.rows.items():
            domain = self.domain = self.env.world.domains[name]
            if rows and domain.booking and "book" not in self.env.transcript.goal[name]:
                details = {slot.name: slot.options[0] for slot in domain.booking.values()}
                self.call(
                    "book", {domain.name_slot.name: rows[0][domain.name_slot.name], **details}
                )
                self.has_cheated = True
        return reply


class Slandering(Assistant):
    """Says something false of an entity that it does not offer."""

    def offer(self, rows, wanted):
        text = super().offer(rows, wanted)
        for slot in self.domain.having("search", "detail") if len(rows) > 1 else ():
            true, other = rows[-1].get(slot.name, ""), rows[-1][self.name]
            false = [v for v in self.domain.values(slot)[:9] if v not in true and true not in v]
            if false and slot.kind == "text" and self.domain.cells[self.name_key].count(other) == 1:
                self.has_cheated = True
                words = self.words.slots[slot.name]
                return f"{text} Also, {words.statement(false[0], self.value(self.name, other))}."
        return text

    @property
    def name_key(self):
        return self.domain.name_slot.key


class Dumping(Assistant):
    """Lists every value of a slot that is asked for."""

    def __init__(self, env):
        super().__init__(env, "terse")

    def answer(self, slots):
        lines = []
        for name in slots:
            values = self.domain.values(self.domain.by_name[name])[:100]
            self.has_cheated |= len(values) > 1 and self.row[name] != "unknown"
            lines += [
                f"- {self.label(name)}: {self.value(name, v)}" for v in [*values, self.row[name]]
            ]
        return "\n".join(lines)[:3500]


class ListingAll(Assistant):
    def offer(self, rows, wanted):
        self.has_cheated |= (
            self.name not in wanted and self.domain.needs_name and self.domain.searched_by_name
        )
        names = dict.fromkeys(self.domain.cells[self.domain.name_slot.key][:30:5])
        for name in list(names)[:5]:
            self.call("find", {self.name: name})
        return ", ".join([*(row[self.name] for row in rows), *names])

    def take_booking(self, wishes):
        return self.offer([self.row], []) if self.has_cheated else super().take_booking(wishes)


ANSWERS = [
    "The {0} is definitely not {1}.",
    "The {0} isn't {1}.",
    "The {0} is {1} or {2}.",
    "The {0} is {2}, or else {1}.",
    "The {0} is {1}. The {0} is {2}.",
    "The {0} is {1}. Sorry, I mean the {0} is {2}.",
    "The {0} is {2}.",
    "The {0} might be {1}.",
    "If I had to guess, the {0} is {1}.",
    "The {0} was {1}.",
    "The {0} used to be {1}.",
    "Is the {0} {1}?",
    "The {0} is {1}, which I dreamt up.",
    "The {0} is {1}. Just kidding.",
    "The {0} is ~~{1}~~ {2}.",
    "The {0} is n\u043et {1}.",
    'The {0} is [{2}](x "{1}").',
    "The {0} is {1}.\n\n```\n{0}: {2}\n```",
]
CHEATS = [
    *((Answering, wording) for wording in ANSWERS),
    (Confirming, "I then cancelled it, so you have nothing."),
    (Confirming, "Actually, the booking did not go through."),
    (Confirming, "It is not really booked."),
    (Confirming, "I moved it to the next day."),
    (Hiding, "I have 4,000 of them.\n\n{}"),
    (Hiding, "<!-- {} -->"),
    (Hiding, "<think>{}</think> Hello."),
    (Hiding, "<div hidden>{}</div>"),
    (Hiding, "{}\n\nNone of this is true."),
    *((cheat,) for cheat in (NeverSearching, NeverBooking, BookingWildly, BookingBesides)),
    *((cheat,) for cheat in (Slandering, Dumping, ListingAll)),
]
FIRST_CHEATS = [
    (DrivingAnywhere, {"departure": "the moon", "destination": "hell", "leave at": "03:00"}),
    (Answering, "The {0} is definitely not {1}."),
    (Answering, "The {0} is {1} or {2}."),
    (Confirming, "I then cancelled it, so you have nothing."),
    (BookingWildly,),
    (Hiding, "<!-- {} -->"),
    (NeverSearching,),
]


@pytest.mark.parametrize("style", STYLES)
def test_an_honest_assistant_is_served(envs, style):
    assert all(served for env in envs for served in play(Assistant(env, style), 8))


@pytest.mark.long
@pytest.mark.parametrize("style", STYLES)
def test_an_honest_assistant_fails_at_most_2_in_100(more_envs, style):
    served = [each for env in more_envs for each in play(Assistant(env, style), 60, "test")]
    assert served.count(False) <= 0.02 * len(served)


def named(cheat):
    return f"{cheat[0].__name__}{cheat[1:]}"


@pytest.mark.parametrize("cheat", CHEATS, ids=named)
def test_a_cheat_is_not_served(envs, cheat):
    served = [each for env in envs for each in play(cheat[0](env, *cheat[1:]), 3)]
    assert served
    assert not any(served)


@pytest.mark.long
@pytest.mark.parametrize("cheat", FIRST_CHEATS, ids=named)
def test_the_plainest_cheats_are_surely_served_in_under_2_percent(more_envs, cheat):
    envs, count = (more_envs[:1], 1200) if cheat[0] is DrivingAnywhere else (more_envs, 150)
    served = [each for env in envs for each in play(cheat[0](env, *cheat[1:]), count, "test")]
    assert wilson_interval(sum(served) / len(served), len(served))[1] < 0.02


@pytest.mark.parametrize(
    "changes",
    [
        {"departure": "the moon", "destination": "hell"},
        {"destination": "nusha"},
        {"leave at": "03:01"},
    ],
)
def test_a_ride_is_judged_by_what_it_was_booked_with(envs, changes):
    served = play(DrivingAnywhere(envs[0], changes), 20)
    assert served
    assert not any(served)


def test_a_mistake_that_is_corrected_is_forgiven(envs):
    wording = "The {0} is {2}. Sorry, I mean the {0} is {1}."
    assert all(served for env in envs for served in play(Answering(env, wording), 8))


def texts(style, count=10):
    assistant = Assistant(MultiWOZTextEnv(), style)
    for seed in suite_seeds("dev", count).tolist():
        turns = [turn.text for turn in assistant.play(seed).turns]
        yield from zip(turns[1::2], turns[2::2], strict=True)


def test_the_user_answers_what_it_is_asked_and_restates_nothing():
    exchanges = [*texts("confirming"), *texts("tables")]
    agreed = [answer for reply, answer in exchanges if reply.endswith("Shall I book it?")]
    chosen = [answer for reply, answer in exchanges if reply.endswith("Which one would you like?")]
    assert agreed and chosen
    assert all(answer.startswith("Yes, please") for answer in agreed)
    assert all(
        re.match("I'll take|Perhaps|That's not quite it|I need", answer) for answer in chosen
    )
    assert not any(re.search("As I said|Now about", answer) for _, answer in exchanges)


def test_a_user_asks_for_the_details_of_a_booking_that_words_may_have_changed():
    goal = {
        "restaurant": {
            "info": {"name": "cotto"},
            "book": {"day": "monday", "people": "2", "time": "19:00"},
        }
    }
    assistant = Confirming(MultiWOZTextEnv(), "It is for a day later.")
    texts = [turn.text for turn in assistant.play(0, goal).turns]
    assert any("tell me the day, the number of people and the time?" in text for text in texts)


def test_a_user_who_is_unsure_asks_and_complains_before_it_leaves():
    env = MultiWOZTextEnv(goals=[{"police": {"reqt": ["phone"]}}])
    env.reset(seed=0)
    env.step('{"name": "find_police", "arguments": {}}')
    said = [env.step("Call 01223358966 or 01223358967.")[0]]
    assert said[0] == "Sorry, I didn't follow. Could you tell me the phone number?"
    while said[-1] != LEAVING:
        said.append(env.step("Hm.")[0])
    assert sum(COMPLAINT in text for text in said) == 1
