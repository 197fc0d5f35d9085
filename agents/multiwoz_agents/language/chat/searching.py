"""Searching a topic, and saying what was found. Every statement is made from the table's cells."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

from multiwoz_agents.language.chat.tables import ANY, Wish
from multiwoz_agents.language.chat.topics import ChatTopic, Question, Ranking, Request
from multiwoz_gym import ActName, World
from multiwoz_gym.english import Context, listed, say

PAGE = 5  # The most entities that are named at once.
WHICH = Question("which", "Which one would you like?")
CHANGE = Question("search", "What would you like to change?")
_MOST_TRAITS = 3
_BROWSING = {"list", "count", "recommend"}


class Search:
    """One turn's work on a topic. What it says is added to `sentences`."""

    def __init__(
        self, world: World, topic: ChatTopic, request: Request, sentences: list[str]
    ) -> None:
        self._world, self._say = world, sentences.append
        self.topic, self.table, self.request = topic, topic.table, request
        self.is_aside = False  # A question about another entity leaves a booking as it is.
        self._subjects: list[int] = []  # The rows that the line itself is about.

    @property
    def _looks_further(self) -> bool:
        return self.request.searches or bool(self.request.signals & _BROWSING)

    def update(self) -> None:
        """Take the line's wishes in."""
        topic, table, request, signals = self.topic, self.table, self.request, self.request.signals
        name, before = table.name_slot, dict(topic.wishes)
        self._fill_in()
        self._check_rank()
        self._subjects = rows = self._meant()
        self.is_aside = bool(rows and "question" in signals and topic.wants_booking)
        if self.is_aside or (rows and not request.entities):
            return
        if rows:
            if not {*rows} <= {*table.matches(topic.wishes | {name: ANY})}:
                topic.wishes = {}
            topic.wishes[name] = table.columns[name].wish({table.cell(row, name) for row in rows})
            topic.order, topic.unmet = None, []
        elif self._looks_further and not topic.wishes.get(name, ANY).is_negated:
            is_narrowed = topic.matches()[1:] and table.matches(topic.wishes | request.wishes)
            # A party that is too large is told so, and is not moved elsewhere.
            is_party = all(table.columns[slot].holds_people for slot in request.wishes)
            is_kept = is_narrowed or (is_party and request.details and not request.order)
            if "other" in signals or not is_kept:
                topic.wishes.pop(name, None)
        for slot, wish in request.wishes.items():
            self._wish(slot, wish)
        if request.order and not rows:
            self._reorder(request.order)
        matches = set(topic.matches())
        self._subjects = [row for row in rows if row in matches]
        if not rows and (request.order or not request.wishes.items() <= before.items()):
            topic.seen, topic.unmet, topic.listed = set(), [], []

    def _fill_in(self) -> None:
        """Complete "and the Swan?", "I need one that does" and a party's size."""
        topic, table, request = self.topic, self.table, self.request
        is_unanswered = topic.focus is None and not topic.listed
        if not request.asks and ("likewise" in request.signals or is_unanswered):
            request.asks = [*topic.inquiry]
        details = topic.details if request.entities and not request.asks else request.details
        party = table.party and table.party.holds_people and details.get(table.party.name)
        for column in table.facts:
            if "insisting" in request.signals and column.is_yes_no and column.name in topic.inquiry:
                request.wishes.setdefault(column.name, column.wish(["yes"]))
            elif party and column.holds_people and column.sizes:
                request.wishes[column.name] = column.bound("at least", int(party), party)
        topic.inquiry = request.asks

    def _check_rank(self) -> None:
        """Answer "is that the lightest?", which asks for no other."""
        request, order = self.request, self.request.order
        is_check = "yes or no" in request.signals and not (request.wishes or request.entities[1:])
        if is_check and order and order.sign and not order.is_comparative:
            wishes = self.topic.wishes | {self.table.name_slot: ANY}
            if self.topic.focus is not None and (rows := self.table.matches(wishes)):
                self._say(f"I have {self.table.description(wishes, len(rows))}.")
                self._say_extreme(order.sorted(self.table, rows), order)
                request.asks, request.order = [*request.asks, order.slot], None

    def _meant(self) -> list[int]:
        """The rows that the line names, or that "both" and "which is lighter" are about."""
        topic, request, order = self.topic, self.request, self.request.order
        rows = list(dict.fromkeys(row for rows in request.entities for row in rows))
        is_comparing = bool(order and order.is_comparative)
        is_chosen = request.signals & {"amend", "book"} and "than" not in request.signals
        if is_comparing and len(rows) == 1 and not (is_chosen and rows != [topic.focus]):
            if "question" in request.signals and topic.focus is not None and [topic.focus] != rows:
                return [topic.focus, *rows]
            topic.focus = rows.pop()  # It is what another is to be lighter than.
            return rows
        is_plural = "several" in request.signals or (topic.focus is None and topic.listed[1:])
        is_about_several = (is_plural and (request.asks or order)) or "compare" in request.signals
        if rows or request.wishes or "list" in request.signals or not is_about_several:
            return rows
        matches = topic.matches()
        if order and not is_comparing and {*topic.listed} <= {*matches}:
            return []  # "The lightest" is among all matches.
        is_step = order and self.table.columns[order.slot].is_time and topic.focus is not None
        are_few = 1 < len(matches) <= PAGE and not is_step
        return topic.listed if topic.listed[1:] else matches * are_few

    def _wish(self, slot: str, wish: Wish) -> None:
        """Take a wish, and drop the earlier ones that it overrules."""
        topic, table, column = self.topic, self.table, self.table.columns[slot]
        wish = column.narrowed(topic.wishes.pop(slot, ANY), wish)
        for other in topic.wishes.keys() - self.request.wishes.keys():
            own, old = table.columns[other], topic.wishes[other]
            is_rival = column.scale not in ("", "time") and own.scale == column.scale
            is_rival |= "correction" in self.request.signals and old.limit == wish.limit
            if is_rival or ({column, own} == {*table.route} and old.values == wish.values):
                del topic.wishes[other]
        topic.wishes[slot] = wish
        if topic.order and table.columns[topic.order.slot].scale == column.scale != "":
            topic.order = None

    def _reorder(self, order: Ranking) -> None:
        """Rank the matches. "Lighter" is also a wish, for less weight than the focus has."""
        topic, table, request = self.topic, self.table, self.request
        column, amount = table.columns[order.slot], topic.value(table.columns[order.slot])
        is_step = order.is_comparative and topic.focus is not None and amount in column.sizes
        is_step &= not (order.slot in request.wishes or {"several", "question"} <= request.signals)
        rivals = {c.name for c in table.on_scale(column.scale) if column.scale} | {order.slot}
        wishes = {s: w for s, w in topic.wishes.items() if s not in rivals - request.wishes.keys()}
        if is_step:
            relation = "more than" if order.sign > 0 else "less than"
            said = amount.partition(" a ")[0]
            wishes[order.slot] = column.bound(relation, column.sizes[amount], said)
        if is_step and not (table.matches(wishes) or request.wishes):
            request.order = None
            self._say(f"I don't know of any {table.description(wishes)}.")
        else:
            topic.wishes = wishes if is_step or not order.sign else topic.wishes
            topic.order = None if is_step and column.is_time else order

    def run(self, acts: Sequence[ActName]) -> Question | None:
        """Say what was found or asked, and return a question if no entity is settled on."""
        topic, table, request, signals = self.topic, self.table, self.request, self.request.signals
        rows, subjects = topic.matches(), self._subjects
        if "values" in signals and request.asks and ("list" in signals or not request.searches):
            return self._list_values()
        if subjects[1:]:
            return self._compare(subjects)
        if subjects:
            topic.settle_on(subjects[0])
            return self._tell(subjects[0], acts, "inform")
        if topic.focus is not None and not self._looks_further:
            return self._tell(topic.focus, (), "")
        if not rows:
            return self._closest()
        for slot in table.required:
            if slot not in topic.wishes and self._values(rows, slot)[1:]:
                return self.ask(slot)
        if "list" in signals or ("several" in signals and request.wishes and not request.order):
            fresh = [row for row in rows if row not in topic.seen] * bool(topic.listed[PAGE - 1 :])
            shown = (fresh or rows)[: PAGE + (len(fresh or rows) == PAGE + 1)]
            link = f". The {'next' if fresh else 'first'} are" if shown != rows else ":"
            slots = [s for s in table.differences(shown)[:1] if table.columns[s] in table.searched]
            return self._list(shown, f"{self._count(rows)}{link}", slots)
        if "other" in signals and topic.focus is not None:
            others = [row for row in rows if row not in topic.seen and row != topic.focus]
            pair = [row for row in topic.listed if row != topic.focus and len(topic.listed) == 2]
            if others := pair * ("the other" in signals) or others:
                return self._tell(others[0], acts, "recommend")
            self._say(f"{self._count(rows)}, and I have named {'them all' if rows[1:] else 'it'}.")
            return CHANGE
        is_content = topic.wants_booking and not (request.order or signals & _BROWSING)
        if is_content and topic.focus is not None and topic.focus in rows:
            request.asks += [] if request.details else request.wishes  # It already meets them.
            return self._tell(topic.focus, (), "")
        return self._present(rows, acts)

    def ask(self, slot: str) -> Question:
        """Return the question for a slot, with its values if they are few."""
        column = self.table.columns[slot]
        self.topic.asked.add(slot)
        text = column.words.question()
        values = column.values if column.is_booking else self._values(self.topic.matches(), slot)
        if column.slot.kind == "text" and not column.slot.question and 1 < len(values) <= PAGE:
            text = f"{text[:-1]}: {listed(map(column.words.value, values), 'or')}?"
        return Question("slot", text, (slot,))

    def _values(self, rows: Iterable[int], slot: str) -> list[str]:
        counts = Counter(self.table.cell(row, slot) for row in rows)
        return [value for value, _ in counts.most_common() if value]

    def _count(self, rows: Sequence[int]) -> str:
        wishes = dict(self.topic.wishes)
        name = self.table.name_slot
        is_named = name in wishes and not wishes[name].is_negated and wishes[name] is not ANY
        for slot in [s for s in self.table.required if s not in wishes] + [name] * is_named:
            wishes[slot] = self.table.columns[slot].wish(self._values(rows, slot) or "?")
        return f"I have {self.table.description(wishes, len(rows))}"

    def _shown(self) -> list[str]:
        """The slots that tell matches apart: those ranked by, and those with a choice of values."""
        topic, order = self.topic, self.request.order or self.topic.order
        loose = [slot for slot, wish in topic.wishes.items() if len(wish.values) > 1 or wish.phrase]
        return [*self.request.asks, *loose, *([order.slot] if order else []), *self.table.journey]

    def _present(self, rows: list[int], acts: Sequence[ActName]) -> Question | None:
        """The agent decides whether to ask, and how many to name."""
        topic, table, request, name = self.topic, self.table, self.request, self.table.name_slot
        if not (table.domain.needs_name or topic.wishes) and rows[1:]:
            shared = [s for s in table.columns if s not in (*table.differences(rows), name)]
            facts = [table.columns[s].words.statement(table.cell(0, s)) for s in shared]
            self._say(f"For the {table.words.noun}, {listed(facts)}.")
            return self.ask(name)
        self._say(f"{self._count(rows)}.")
        is_ranked = topic.order or table.journey
        row = next((row for row in rows if row == topic.focus and not is_ranked), rows[0])
        is_urged = request.asks or topic.order or request.signals & {"recommend", "indifferent"}
        named = [act for act in acts if act.slot == name and act.intent != "request"]
        wanted = [act.slot for act in acts if act.intent == "request" and not named]
        settled = {*topic.wishes, *topic.asked, *table.journey}
        open_slots = {column.name for column in table.searched} - settled
        wanted = [s for s in wanted if not topic.wants_booking and len(topic.asked) < _MOST_TRAITS]
        if table.journey and rows[PAGE:] and topic.wishes.keys().isdisjoint(table.journey):
            wanted, open_slots = table.journey[:1], {*table.journey}
        for slot in () if is_urged else wanted:
            if slot in open_slots and self._values(rows, slot)[1:]:
                topic.focus = None
                return self.ask(slot)
        if request.order and topic.order and topic.order.sign and rows[1:]:
            self._say_extreme(rows, topic.order)
        topic.focus = topic.focus if request.order else None
        self._tell(row, acts, "recommend")
        more = max((int(act.number) for act in named if act.number.isdigit()), default=1) - 1
        if others := [other for other in rows if other != row][: more * (not topic.order)]:
            self._say(f"I also have {listed(map(table.title, others))}.")
            topic.listed = [row, *others]
        return None

    def _say_extreme(self, rows: list[int], order: Ranking) -> bool:
        """Name the first of some ranked rows, and return whether it is alone in its place."""
        column = self.table.columns[order.slot]
        sizes = self.table.sizes(order.slot)[rows].tolist()
        ends = ("earliest", "latest") if column.scale == "time" else ("lowest", "highest")
        ties, unknown = sizes.count(sizes[0]), sum(map(math.isnan, sizes))
        who = f"{ties} share" if ties > 1 else f"{self.table.called(rows[0])} has"
        caveat = f" that I know, but for {unknown} it is unknown" * bool(unknown)
        known = f"Of these, {who} the {ends[order.sign > 0]} {column.label}{caveat}."
        self._say(known if unknown < len(rows) else f"I don't know their {column.label}.")
        return ties == 1 and unknown < len(rows)

    def _tell(self, row: int, acts: Sequence[ActName], intent: str) -> Question | None:
        """Answer about a row. With an intent, add its traits and what the agent tells unasked."""
        topic, table, request = self.topic, self.table, self.request
        slots, known = [*request.asks], [c.name for c in table.facts if table.cell(row, c.name)]
        tells_all = "describe" in request.signals and not slots
        slots += known if tells_all or (intent and not table.domain.needs_name) else []
        if intent == "recommend" or (intent and not slots):
            said = () if self._subjects else {*topic.wishes, *table.required}
            traits = [c.name for c in table.searched if c.words.describes and c.name not in said]
            traits += [column.name for column in table.searched if column.words.place == "noun"]
            bounds = [column.name for column in table.searched if column.slot.role != "search"]
            unasked = [act.slot for act in acts if act.intent in ("inform", "recommend")]
            unasked = [s for s in unasked if s not in topic.wishes and (row, s) not in topic.told]
            slots += self._shown() + (table.identity(row) if self._subjects else [])
            slots += [s for s in (*traits[:_MOST_TRAITS], *bounds[:2], *unasked) if s in known]
        if intent == "recommend":
            topic.settle_on(row)
        slots = [slot for slot in slots if not table.columns[slot].is_booking]
        if slots or intent or "name" in request.signals:
            own = dict.fromkeys([table.name_slot, *slots])
            told = [[intent or "inform", table.name, s, table.cell(row, s)] for s in own]
            context = Context(table.name, names={table.name: told[0][3] * (intent != "recommend")})
            self._say(say(self._world, "system", told, context=context))
            topic.told.update((row, slot) for slot in own)
        asks_price = any("price" in table.columns[slot].names for slot in request.asks)
        if asks_price and "total" in request.signals:
            self._say("That is the listed price, and I can't work out a total.")
        return None

    def _list(self, rows: list[int], lead: str, slots: list[str]) -> Question | None:
        table, slots = self.table, slots + self._shown()
        titles = (table.title(r, slots + table.identity(r) * (not table.required)) for r in rows)
        self._say(f"{lead} {listed(titles)}.")
        self.topic.listed, self.topic.focus = rows, None if rows[1:] else rows[0]
        self.topic.seen.update(rows)
        return WHICH if rows[1:] else None

    def _compare(self, rows: list[int]) -> Question | None:
        topic, request, order = self.topic, self.request, self.request.order
        rows = order.sorted(self.table, rows) if order else rows
        count = 0 if request.asks or order else 2 if len(request.entities) == 1 else PAGE + 1
        lead = f"I have {len(rows)}, and the first are" if rows[2 * PAGE :] else "I have"
        self._list(rows[: 2 * PAGE], lead, self.table.differences(rows)[:count])
        if order and order.sign and self._say_extreme(rows, order):
            topic.focus = rows[0]
        return WHICH if topic.focus is None else None

    def _list_values(self) -> Question:
        column = self.table.columns[self.request.asks[0]]
        wishes = self.topic.wishes | {column.name: ANY, self.table.name_slot: ANY}
        wishes = wishes if self.table.matches(wishes) else {}
        values = self._values(self.table.matches(wishes), column.name)
        values = [*column.values] if column.is_booking else values
        words = [column.words.amount(value) for value in values[: 5 * PAGE]]
        words += [f"{len(values) - len(words):,} others"] * (len(values) > len(words))
        among = f"Among {self.table.description(wishes)}, the {column.label}"
        self._say(f"{among} can be {listed(words or ['unknown'], 'or')}.")
        return Question("slot", "Which would you like?", (column.name,))

    def _closest(self) -> Question:
        """Say that nothing matches, and suggest what fails the fewest and the oldest wishes."""
        topic, table = self.topic, self.table
        wishes = {slot: wish for slot, wish in topic.wishes.items() if wish is not ANY}
        kinds = [s for s in wishes if table.columns[s].words.place and not table.columns[s].scale]
        loose = [s for s in wishes if s not in table.required or table.columns[s] in table.days]
        loose = [s for s in loose if not (table.columns[s].holds_people and topic.wants_booking)]
        kept = {*kinds, table.name_slot, *table.required, *(c.name for c in table.route)}
        choices = [some for size in (1, 2, 3) for some in combinations(loose, size)]
        topic.focus, topic.listed = None, []
        self._say(f"I don't know of any {table.description(wishes)}.")
        choices.sort(key=lambda some: (len(kept & {*some}), len(self.request.wishes.keys() & some)))
        for unmet in choices:
            others = {slot: wish for slot, wish in wishes.items() if slot not in unmet}
            if rows := table.matches(others):
                break
        else:
            return CHANGE
        column, wish = table.columns[unmet[0]], wishes[unmet[0]]
        unknown = sum(not table.cell(row, column.name) for row in rows)
        sizes = [column.sizes[value] for value in wish.values if value in column.sizes]
        target = sum(sizes) / len(sizes) if sizes and math.isnan(wish.limit) else wish.limit
        rows = topic.order.sorted(table, rows) if topic.order else rows
        row, topic.unmet = Ranking(column.name, target=target).sorted(table, rows)[0], [*unmet]
        title, link = table.title(row, [*unmet, *self._shown()]), ", such as" if rows[1:] else ":"
        self._say(f"I do have {table.description(others, len(rows))}{link} {title}.")
        self._say(f"For {unknown} of them, {column.words.topic()} is unknown." * (unknown > 1))
        topic.settle_on(row)
        return Question("closest", "Would that do?", unmet)
