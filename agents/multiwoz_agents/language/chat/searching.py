"""Searching a topic, and saying what was found. Every statement is made from the table's cells."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

from multiwoz_agents.language.chat.tables import ANY, Wish
from multiwoz_agents.language.chat.topics import Order, Question, Request, Topic, ranked
from multiwoz_gym.domain.acts import ActName
from multiwoz_gym.domain.world import World
from multiwoz_gym.english import Context, listed, say

PAGE = 5
"""The most entities that are named at once."""
WHICH = Question("which", "Which one would you like?")
CHANGE = Question("search", "What would you like to change?")
_MOST_TRAITS = 3
_URGING = {"recommend", "indifferent", "describe", "name"}


class Search:
    """One turn's work on a topic. What it says is added to `sentences`."""

    def __init__(self, world: World, topic: Topic, request: Request, sentences: list[str]) -> None:
        self._world, self._say = world, sentences.append
        self.topic, self.table, self.request = topic, topic.table, request
        self.subjects: list[int] = []
        """The rows that the line's questions are about, if it names any."""
        self.is_new = False
        """Whether the wishes changed."""

    def update(self) -> None:
        """Take the line's wishes in."""
        topic, table, request = self.topic, self.table, self.request
        name, before = table.name_slot, dict(topic.wishes)
        self._fill_in()
        if order := request.order:
            is_several, pair = "several" in request.signals, list(dict.fromkeys(topic.offered[-2:]))
            topic.is_shortlist &= is_several or (order.is_comparative and topic.focus is None)
            if is_several and order.is_comparative and (topic.listed or pair)[1:]:
                topic.listed, topic.is_shortlist = topic.listed or pair, True
        named = topic.listed if len(topic.listed) > 1 and -2 not in request.picks else topic.offered
        rows = [named[place] for place in request.picks if -len(named) <= place < len(named)]
        if len(rows) < len(request.picks):
            request.doubt = Question("which", "Sorry, which one do you mean?")
        rows += request.rows
        groups = [self._named(wish) for wish in request.names]
        self.subjects = list(dict.fromkeys(rows + [row for group in groups for row in group]))
        if len(groups) + len(rows) > 1:
            topic.order = None
            topic.listed, topic.is_shortlist = self.subjects[: 2 * PAGE], True
            return
        if self.subjects and "aside" in request.signals and topic.wants_booking:
            return  # A question about another entity leaves the booking as it is.
        is_found = bool(self.subjects) and {*self.subjects} <= {*topic.matches()}
        is_found &= bool(rows) or (name not in topic.wishes and len(self.subjects) == 1)
        if (groups or rows) and not is_found:
            names = {*map(table.name_of, self.subjects)} or request.names[0].values
            kept = {slot: wish for slot, wish in topic.wishes.items() if slot in table.required}
            topic.wishes, topic.order = kept | {name: table.columns[name].wish(names)}, None
        elif name in topic.wishes and not topic.wishes[name].phrase and not self.subjects:
            is_narrowed = request.wishes and table.matches(topic.wishes | request.wishes)
            is_open = len(topic.matches()) > 1
            if request.searches and not (is_narrowed or (is_open and not request.wishes)):
                del topic.wishes[name]
        for slot, wish in request.wishes.items():
            self._wish(slot, wish)
        if request.order:
            self._reorder(request.order)
        if request.wishes and self.subjects:
            matches = set(topic.matches())
            self.subjects = [row for row in self.subjects if row in matches]
        if len(self.subjects) == 1:
            pair = [*topic.offered[-1:], *self.subjects]
            if not request.picks and len({*pair}) == 2 and self.subjects[0] not in topic.listed:
                topic.listed, topic.is_shortlist = pair, True  # "Both" now means these.
            topic.settle_on(self.subjects[0])
            topic.unmet = []
        self.is_new = topic.wishes != before or bool(request.order)
        if self.is_new and not self.subjects:
            topic.seen, topic.unmet = set(), []
            topic.is_shortlist &= bool(request.order) and not request.wishes
            topic.listed = topic.listed if topic.is_shortlist else []

    def _fill_in(self) -> None:
        """Complete "and the Swan?", "I need one that does" and "one like it"."""
        topic, table, request = self.topic, self.table, self.request
        if "likewise" in request.signals and not request.inquires:
            request.asks, request.checks = [*topic.inquiry.asks], {**topic.inquiry.checks}
        if "insisting" in request.signals:
            request.wishes = topic.inquiry.checks | request.wishes
        if "similar" in request.signals and topic.focus is not None and not table.required:
            for slot in table.kinds:
                own = table.columns[slot].wish([table.cell(topic.focus, slot)])
                request.wishes.setdefault(slot, own)
        topic.inquiry = Request(asks=[*request.asks], checks={**request.checks})

    def _wish(self, slot: str, wish: Wish) -> None:
        """Take a wish, and drop the earlier ones that it overrules."""
        topic, table, column = self.topic, self.table, self.table.columns[slot]
        wish, signals = column.narrowed(topic.wishes.pop(slot, ANY), wish), self.request.signals
        for other in topic.wishes.keys() - self.request.wishes.keys() - {table.name_slot}:
            own, old = table.columns[other], topic.wishes[other]
            is_rival = column.scale not in ("", "time") and own.scale == column.scale
            is_rival |= {column, own} == {*table.route} and old.values == wish.values
            is_rival |= "correction" in signals and old.limit == wish.limit
            is_fresh = "count" in signals or not table.matches({other: old, slot: wish})
            if is_rival or (is_fresh and wish.values and table.are_nested(slot, other)):
                del topic.wishes[other]
        topic.wishes[slot] = wish
        if topic.order and table.columns[topic.order.slot].scale == column.scale != "":
            topic.order = None

    def _named(self, name: Wish) -> list[int]:
        """The rows that a name means, given the line's wishes and what was under discussion."""
        topic, table = self.topic, self.table
        wishes = self.request.wishes if len(self.request.names) == 1 else {}
        rows = table.matches({**wishes, table.name_slot: name})
        exact = [row for row in rows if table.cell(row, table.name_slot) == name.value]
        in_sight = [row for row in rows if row in topic.listed or row == topic.focus]
        if (len(in_sight) == 1 and not exact) or {*exact} & {*in_sight}:
            return [row for row in in_sight if row in exact] or in_sight
        matches = set(topic.matches())
        return [row for row in rows if row in matches] or rows

    def _reorder(self, order: Order) -> None:
        topic, table = self.topic, self.table
        column = table.columns[order.slot]
        size = math.nan if topic.focus is None else table.size(topic.focus, order.slot)
        is_step = order.is_comparative and not (
            "several" in self.request.signals or math.isnan(size)
        )
        topic.order = order._replace(is_comparative=False)
        if is_step or not order.sign:
            for slot in list(topic.wishes):
                is_rival = slot == order.slot or table.columns[slot].scale == column.scale != ""
                if is_rival and slot not in self.request.wishes:
                    del topic.wishes[slot]
        if is_step and topic.focus is not None and order.slot not in self.request.wishes:
            amount = table.cell(topic.focus, order.slot).partition(" a ")[0]
            relation = "more than" if order.sign > 0 else "less than"
            topic.wishes[order.slot] = column.bound(relation, size, amount)
            topic.order = None if column.is_time else topic.order
            topic.is_shortlist = False

    def run(self, acts: Sequence[ActName]) -> Question | None:
        """Say what was found, and return a question if no entity is settled on."""
        topic, table, request, signals = self.topic, self.table, self.request, self.request.signals
        rows = topic.matches()
        if "values" in signals and request.asks and ("list" in signals or not request.searches):
            return self._list_values(rows)
        if topic.is_shortlist and (request.order or len(self.subjects) > 1) and not request.wishes:
            return self._compare(topic.listed)
        if not rows:
            return self._closest()
        if len(self.subjects) > 1:
            return self._list(self.subjects, f"There are {len(self.subjects)} with that name")
        if self.subjects:
            is_settled = topic.wants_booking and (self.subjects[0], "") in topic.told
            if not (request.inquires or "describe" in signals or is_settled):
                self._offer(self.subjects[0], acts, "inform")
            return None
        for slot in table.required:
            if slot not in topic.wishes and len({table.cell(row, slot) for row in rows}) > 1:
                return self.ask(slot)
        if "compare" in signals and topic.listed:
            return self._compare(topic.listed)
        if "list" in signals or ("several" in signals and request.wishes and not request.order):
            fresh = [row for row in rows if row not in topic.seen] if topic.listed else rows
            return self._list(fresh or rows, self._count(rows), is_more=0 < len(fresh) < len(rows))
        if "other" in signals and topic.focus is not None:
            topic.seen.add(topic.focus)
            pair = [row for row in topic.listed if row != topic.focus and len(topic.listed) == 2]
            if others := pair or [row for row in rows if row not in topic.seen]:
                self._offer(others[0], acts)
                return None
            self._say(f"I have no other {table.description(topic.wishes, True)}.")
            return CHANGE
        is_repeated = request.wishes and not topic.wants_booking
        if "count" in signals or self.is_new or is_repeated or topic.focus is None:
            return self._present(rows, acts)
        if "recommend" in signals:
            self._offer(topic.focus, acts)
        return None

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
        table, wishes = self.table, dict(self.topic.wishes)
        for slot in table.required:
            if slot not in wishes and len(values := self._values(rows, slot)) == 1:
                wishes[slot] = table.columns[slot].wish(values)
        if len(rows) == 1:
            return f"I have one {table.description(wishes).partition(' ')[2]}"
        return f"I have {len(rows):,} {table.description(wishes, True)}"

    def _present(self, rows: list[int], acts: Sequence[ActName]) -> Question | None:
        """The agent decides whether to ask, and how many to name."""
        topic, table, request, name = self.topic, self.table, self.request, self.table.name_slot
        if topic.focus not in rows or topic.order or table.journey or table.domain.nearest:
            topic.focus = None
        if not (table.domain.needs_name or topic.wishes):
            topic.focus = rows[0] if len(rows) == 1 else None
            shared = [s for s in table.columns if s not in (*table.differences(rows), name)]
            facts = [table.columns[s].words.statement(table.cell(0, s)) for s in shared]
            self._say(f"For the {table.words.noun}, {listed(facts)}.")
            request.asks = []
            return self.ask(table.name_slot) if table.domain.size > 1 else None
        self._say(f"{self._count(rows)}.")
        is_urged = request.inquires or bool(topic.wants_booking and not table.journey)
        is_urged |= bool(topic.order or request.signals & _URGING)
        has_time = bool(topic.wishes.keys() & {*table.journey}) or topic.order is not None
        wanted = [act.slot for act in acts if act.intent == "request"]
        wanted = table.journey[: not has_time] + [s for s in wanted if s not in table.journey]
        done = {*topic.wishes, *topic.asked - {*table.journey}}
        open_slots = {column.name for column in table.searched} - done
        asked = [slot for slot in wanted if slot in open_slots and self._values(rows, slot)[1:]]
        named = [act for act in acts if act.slot == name and act.intent != "request"]
        may_ask = len(topic.asked - {*table.required}) < _MOST_TRAITS
        if asked and may_ask and not is_urged and (table.journey or not named):
            topic.focus = None
            return self.ask(asked[0])
        if topic.order and topic.order.sign and len(rows) > 1:
            self._say_extreme(rows, topic.order)
        self._offer(rows[0] if topic.focus is None else topic.focus, acts)
        more = max((int(act.number) for act in named if act.number.isdigit()), default=1) - 1
        if others := [row for row in rows if row != topic.focus][: more * (not topic.order)]:
            self._say(f"I also have {listed(map(table.title, others))}.")
            topic.listed = [rows[0] if topic.focus is None else topic.focus, *others]
        return None

    def _say_extreme(self, rows: list[int], order: Order) -> None:
        table, column = self.table, self.table.columns[order.slot]
        sizes = [table.size(row, order.slot) for row in rows]
        if math.isnan(sizes[0]):
            return self._say(f"I don't know the {column.label} of any of them.")
        ends = ("earliest", "latest") if column.is_time else ("lowest", "highest")
        ties, unknown = sizes.count(sizes[0]), sum(map(math.isnan, sizes))
        who = f"{ties} of them share" if ties > 1 else f"{table.called(rows[0])} has"
        caveat = f" that I know, but for {unknown} it is unknown" * bool(unknown)
        return self._say(f"{who} the {ends[order.sign > 0]} {column.label}{caveat}.")

    def _offer(self, row: int, acts: Sequence[ActName], intent: str = "recommend") -> None:
        """Name a row, with what the wishes leave unsaid and what the agent tells unasked."""
        topic, table, request = self.topic, self.table, self.request
        topic.settle_on(row)
        topic.seen.add(row)
        said = () if self.subjects else {*topic.wishes, *table.required}
        traits = [c.name for c in table.searched if c.words.describes and c.name not in said]
        traits += [c.name for c in table.searched if c.words.place == "noun"]
        bounds = [column.name for column in table.searched if column.slot.role != "search"]
        slots = topic.shown + ([] if table.domain.needs_name else [*table.columns])
        if (row, "") not in topic.told or self.subjects:
            slots += [s for s in (*traits[:_MOST_TRAITS], *bounds[:2]) if table.cell(row, s)]
        slots += table.identity(row) if self.subjects else []
        unasked = [act.slot for act in acts if act.intent in ("inform", "recommend")]
        unasked = [s for s in unasked if s in table.columns and s not in topic.wishes]
        slots += [s for s in unasked if table.cell(row, s) and (row, s) not in topic.told]
        if request.order or not (request.checks or "several" in request.signals):
            slots, request.asks = slots + request.asks, []
        self._tell(row, slots, intent)

    def _tell(self, row: int, slots: list[str], intent: str, is_known: bool = False) -> None:
        table = self.table
        own = [slot for slot in dict.fromkeys(slots) if not table.columns[slot].is_booking]
        acts = [[intent, table.name, table.name_slot, table.cell(row, table.name_slot)]]
        acts += [[intent, table.name, s, table.cell(row, s)] for s in own if s != table.name_slot]
        context = Context(table.name, names={table.name: acts[0][3]} if intent == "inform" else {})
        if is_known and len(acts) > 1 and not self.subjects and (row, "") in self.topic.told:
            del acts[0]
        self._say(say(self._world, "system", acts, context=context))
        self.topic.told.update((row, slot) for slot in ("", *own))

    def answer(self) -> None:
        """Answer the line's questions about one entity or several."""
        topic, table, request = self.topic, self.table, self.request
        rows = self.subjects or ([] if topic.focus is None else [topic.focus])
        is_plural = "several" in request.signals or ("plural" in request.signals and not rows)
        if is_plural and not (self.subjects or request.order):
            matches = topic.matches()
            rows = topic.listed or (matches if 1 < len(matches) <= PAGE else topic.offered[-2:])
        slots = [s for s in (*request.asks, *request.checks) if not table.columns[s].is_booking]
        if "describe" in request.signals and not slots:
            slots = [s for s in table.columns if len(rows) == 1 and table.cell(rows[0], s)]
        if not rows or not (slots or "name" in request.signals):
            return
        cells = [(table.cell(r, s), wish) for r in rows for s, wish in request.checks.items()]
        verdicts = {cell in wish.values if cell else None for cell, wish in cells}
        # That a loose category has one value doesn't rule out what another value says.
        texts = [c for s in request.checks if (c := table.columns[s]).slot.kind == "text"]
        is_exact = all(column.sizes or column.words.describes for column in texts)
        is_plain = all(wish.value and " or " not in wish.value for wish in request.checks.values())
        is_plain &= "yes or no" in request.signals
        if is_plain and (verdicts == {True} or (verdicts == {False} and is_exact)):
            self._say("Yes." if True in verdicts else "No.")
        if len(rows) == 1:
            self._tell(rows[0], slots, "inform", is_known=True)
            party = topic.details.get(table.party.name, "1") if table.party else "1"
            is_for_many = ("for many" in request.signals or party != "1") and not table.nights
            if is_for_many and any(
                c.name in slots and c.is_numeric for c in table.on_scale("price")
            ):
                self._say("That is for one.")
        else:
            topic.listed = rows = rows[: 2 * PAGE]
            self._say(f"I have {listed(table.title(row, slots) for row in rows)}.")

    def _list(self, rows: list[int], lead: str, is_more: bool = False) -> Question | None:
        topic, table, request = self.topic, self.table, self.request
        shown = rows[: PAGE + (len(rows) == PAGE + 1)]
        slots = [*request.asks, *request.checks, *topic.shown]
        slots += [s for s in table.differences(shown) if table.columns[s] in table.searched][:1]
        slots += table.differences(shown)[:2] if self.subjects else []
        titles = (table.title(r, slots + table.identity(r) * (not table.required)) for r in shown)
        link = f". The first {len(shown)} are" if len(shown) < len(rows) else ":"
        self._say(f"{lead}{'. Next are' if is_more else link} {listed(titles)}.")
        topic.listed, topic.is_shortlist, request.asks, request.checks = shown, False, [], {}
        topic.seen.update(shown)
        topic.focus = shown[0] if len(shown) == 1 else None
        return WHICH if len(shown) > 1 else None

    def _list_values(self, rows: list[int]) -> Question:
        column = self.table.columns[self.request.asks[0]]
        wishes = {slot: wish for slot, wish in self.topic.wishes.items() if slot != column.name}
        rows = self.table.matches(wishes) or list(range(self.table.domain.size))
        values = column.values if column.is_booking else self._values(rows, column.name)
        words = [column.words.amount(value) for value in values[: 5 * PAGE]]
        words += [f"{len(values) - len(words):,} others"] * (len(values) > len(words))
        self._say(f"For the {column.label}, I have {listed(words or ['nothing'])}.")
        self.request.asks = []
        return Question("slot", "Which would you like?", (column.name,))

    def _compare(self, rows: list[int]) -> Question | None:
        topic, table, request = self.topic, self.table, self.request
        slots = [*request.asks, *request.checks] or table.differences(rows)[: PAGE + 1]
        if order := request.order:
            rows, slots = ranked(table, rows, order), [order.slot, *request.asks]
        self._say(f"I have {listed(table.title(row, slots) for row in rows)}.")
        request.asks, request.checks, topic.listed, topic.focus = [], {}, rows, None
        if order and order.sign:
            self._say_extreme(rows, order)
            if table.size(rows[0], order.slot) != table.size(rows[1], order.slot):
                topic.focus = rows[0]
                return None
        return WHICH

    def _closest(self) -> Question:
        """Say that nothing matches, and suggest what fails the fewest and the oldest wishes."""
        topic, table = self.topic, self.table
        wishes = {slot: wish for slot, wish in topic.wishes.items() if wish is not ANY}
        kinds = [s for s in wishes if table.columns[s].words.place and not table.columns[s].scale]
        loose, kept = [s for s in wishes if s not in table.required], {*kinds, table.name_slot}
        choices = [some for size in (1, 2, 3) for some in combinations(loose, size)]
        topic.focus, topic.listed, self.request.asks, self.request.checks = None, [], [], {}
        self._say(f"I don't know of any {table.description(wishes, True)}.")
        for unmet in sorted(choices, key=lambda some: len(kept.intersection(some))):
            others = {slot: wish for slot, wish in wishes.items() if slot not in unmet}
            if rows := table.matches(others):
                break
        else:
            return CHANGE
        column, wish = table.columns[unmet[0]], wishes[unmet[0]]
        if unknown := sum(not table.cell(row, column.name) for row in rows):
            count = f"{len(rows)} {table.description(others, len(rows) > 1).removeprefix('a ')}"
            some = "all" if unknown == len(rows) else unknown
            self._say(f"I have {count}, and for {some} of them {column.words.topic()} is unknown.")
        sizes = [column.sizes[value] for value in wish.values if value in column.sizes]
        target = sum(sizes) / len(sizes) if sizes and math.isnan(wish.limit) else wish.limit
        rows = ranked(table, rows, topic.order) if topic.order else rows
        row, topic.unmet = ranked(table, rows, Order(column.name, target=target))[0], [*unmet]
        bounded = [slot for slot in wishes if table.columns[slot].is_numeric]
        self._say(f"The closest is {table.title(row, [*unmet, *bounded, *table.journey])}.")
        topic.settle_on(row)
        topic.told.add((row, ""))
        return Question("closest", "Would that do?")
