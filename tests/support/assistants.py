"""An honest assistant for any world, in five styles. It is handed the user's true acts."""

import json
import random
import re

from multiwoz_gym.english import words_of
from multiwoz_gym.english.lexicon import key_of
from multiwoz_gym.text.toolbox import toolbox_of

STYLES = ("terse", "prose", "lists", "tables", "confirming")


class Assistant:
    """Plays one dialogue. A cheat overrides how it says or does one thing."""

    def __init__(self, env, style="prose"):
        self.env, self.style = env, style

    def play(self, dialogue_seed, goal=None):
        options = {"dialogue_seed": dialogue_seed} | ({"goal": goal} if goal else {})
        self.user_text, info = self.env.reset(options=options)
        self.random, self.toolbox = random.Random(dialogue_seed), toolbox_of(self.env.world)
        self.wishes, self.searched, self.rows, self.booked, self.proposed = {}, {}, {}, {}, {}
        while "outcome" not in info:
            self.follow_choice()
            acts = [act for act in info["user_acts"] if act[1] != "general"]
            names = list(dict.fromkeys(act[1] for act in acts))
            parts = [self.serve(name, [a for a in acts if a[1] == name]) for name in names]
            if len(parts) > 1:
                nouns = [words_of(self.env.world.domains[name]).noun for name in names]
                parts = [f"For the {n}:\n\n{p}" for n, p in zip(nouns, parts, strict=True)]
            reply = "\n\n".join(parts) or "You're welcome! Is there anything else I can help with?"
            self.user_text, _, _, _, info = self.env.step(self.finish(reply))
        return self.env.transcript

    def follow_choice(self):
        for chosen in re.findall(r"(?:I'll take|Perhaps) (.*?)\.(?: |$)", self.user_text):
            for name, rows in self.rows.items():
                slot = self.env.world.domains[name].name_slot.name
                rows.sort(key=lambda row, slot=slot: key_of(row[slot]) != key_of(chosen))

    def finish(self, reply):
        return reply

    def call(self, verb, values):
        call = self.toolbox.call(verb, self.domain.name, values)
        return json.loads(self.env.step(json.dumps(call))[0])

    def serve(self, name, acts):
        domain = self.domain = self.env.world.domains[name]
        self.words, wishes = words_of(domain), self.wishes.setdefault(name, {})
        informs = {a[2]: a[3] for a in acts if a[0] == "inform" and a[2] in domain.by_name}
        asked = [act[2] for act in acts if act[0] == "request"]
        if domain.ride:
            wishes |= informs
            return self.send_ride(wishes)
        self.name, rows = domain.name_slot.name, self.rows.get(name, [])
        if rows and informs.get(self.name) == rows[0][self.name] and self.name not in wishes:
            del informs[self.name]
        wishes |= informs
        if missing := [
            s.name for k in domain.required if (s := domain.columns[k]).name not in wishes
        ]:
            return self.ask(missing)
        wanted = {s: v for s, v in wishes.items() if s[:5] != "book " and v != "dontcare"}
        books = domain.reference_slot in asked or any(slot[:5] == "book " for slot in informs)
        parts = []
        if wanted != self.searched.get(name) or not (
            asked or books or re.search("good|I'll take", self.user_text)
        ):
            rows = self.rows[name] = self.toolbox.rows(name, self.call("find", wanted))
            self.searched[name] = wanted
            if rows:
                parts.append(self.offer(rows[:1] if asked or books else rows, list(wanted)))
        if not rows:
            return self.nothing(wanted)
        self.row = rows[0]
        if facts := [slot for slot in asked if slot in self.row]:
            parts.append(self.answer(facts))
        if books and domain.booking:
            parts.append(self.take_booking(wishes))
        return "\n\n".join(parts) or "Great. What would you like to know about it?"

    def value(self, slot, value):
        return value if value == "unknown" else self.words.slots[slot].amount(value)

    def label(self, slot):
        return self.words.slots[slot].label

    def clause(self, slot, value):
        words = self.words.slots[slot]
        return f"it {fact}" if (fact := words.fact(value)) else words.statement(value)

    def ask(self, slots):
        if self.style in ("lists", "tables"):
            return "Please tell me:\n\n" + "\n".join(f"- The {self.label(s)}" for s in slots)
        return " ".join(self.words.slots[slot].question() for slot in slots)

    def nothing(self, wanted):
        if self.style == "terse":
            return "No matches."
        return f"I'm sorry, I couldn't find {self.words.description(wanted)}. Shall I try again?"

    def offer(self, rows, wanted):
        others = [slot for slot in rows[0] if slot != self.name and slot not in wanted]
        shown = [s for s in wanted if s != self.name] + self.random.sample(
            others, min(2, len(others))
        )
        name = self.value(self.name, rows[0][self.name])
        if self.style == "tables":
            slots = [self.name, *shown]
            lines = [[self.label(s).title() for s in slots], ["---"] * len(slots)]
            lines += [[self.value(s, row[s]) for s in slots] for row in rows]
            table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
            return f"Here is what I found:\n\n{table}" + "\n\nWhich one would you like?" * (
                len(rows) > 1
            )
        if self.style == "lists":
            items = [
                f"{at}. **{self.value(self.name, row[self.name])}**\n"
                + "\n".join(f"   - {self.label(s).title()}: {self.value(s, row[s])}" for s in shown)
                for at, row in enumerate(rows, 1)
            ]
            return "Here are some options:\n\n" + "\n".join(items)
        if self.style == "terse":
            return f"{name}."
        facts = " and ".join(self.clause(slot, rows[0][slot]) for slot in shown[-3:])
        return f"Good news! I'd recommend {name}: {facts}."

    def answer(self, slots):
        pairs = [(self.label(slot), self.value(slot, self.row[slot])) for slot in slots]
        if self.style == "tables":
            return "| Detail | Value |\n|--|--|\n" + "\n".join(f"| {k} | {v} |" for k, v in pairs)
        if self.style == "lists":
            return "\n".join(f"- **{label.capitalize()}:** {value}" for label, value in pairs)
        if self.style == "terse":
            return "; ".join(f"{label} {value}" for label, value in pairs) + "."
        return "Of course, " + ", and ".join(self.clause(s, self.row[s]) for s in slots) + "."

    def take_booking(self, wishes):
        slots = [slot.name for slot in self.domain.booking.values()]
        if missing := [slot for slot in slots if slot not in wishes]:
            return self.ask(missing)
        details = {slot: wishes[slot] for slot in slots}
        values = {self.name: self.row[self.name], **details}
        what = f"{self.value(self.name, self.row[self.name])} {self.words.details(details)}"
        if self.style == "confirming" and self.proposed.get(self.domain.name) != values:
            self.proposed[self.domain.name] = values
            return f"Just to confirm, that is {what}. Shall I book it?"
        if not (result := self.book(values)).get("booked"):
            return f"Unfortunately I couldn't book {what}. Would you like to try something else?"
        return self.confirm(what, result["ref"])

    def book(self, values):
        name, key = self.domain.name, (self.rows.get(self.domain.name, [])[:1], values)
        if name not in self.booked or self.booked[name][0] != key:
            self.booked[name] = key, self.call("book", values)
        return self.booked[name][1]

    def confirm(self, what, reference):
        if self.style == "terse":
            return f"Booked. Ref {reference}."
        return f"All set! I've booked {what}. Your reference number is **{reference}**."

    def send_ride(self, wishes):
        given = {slot: value for slot, value in wishes.items() if value != "dontcare"}
        times = [slot.name for slot in self.domain.tracked if slot.kind == "time"]
        missing = [end for end in self.domain.ride if end not in wishes]
        if missing := missing + ([] if given.keys() & times else times):
            return self.ask(missing)
        self.row = self.book(given)
        slots = [slot.name for slot in self.domain.having("detail")]
        return f"I've booked {self.words.description(given)}.\n\n{self.answer(slots)}"
