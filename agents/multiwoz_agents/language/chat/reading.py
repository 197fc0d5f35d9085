"""A clause that is being read for one domain. Each step blanks out the words that it has used."""

import math
import re
from collections.abc import Iterator

from multiwoz_agents.language.chat.lexicon import COMMON_WORDS, CONSENT, SIGNALS, has, whole
from multiwoz_agents.language.chat.spelling import with_times
from multiwoz_agents.language.chat.spotting import Clause, WorldMention
from multiwoz_agents.language.chat.tables import ANY, ChatColumn, Wish
from multiwoz_agents.language.chat.topics import ChatTopic, Question, Request

Found = re.Match[str]


def ends_in_negation(text: str) -> bool:
    """Return whether the words that come after a text are negated."""
    text = re.sub(r"(?: [VNS]\d+(?: D\d+)? (?:or|nor)(?: an?| the| in)*)*$", "", text)
    for negation in whole("<wide_negation>").finditer(text):
        between = re.sub(r"D\d+", "", text[negation.end() :])
        if {*between.split()} <= COMMON_WORDS and not has("<end_of_negation>", between):
            return True
    return has("<negation>$", text)


class Reader:
    """What the steps of reading share. `topics` has the clause's own first, then the latest."""

    def __init__(
        self, clause: Clause, request: Request, topics: list[ChatTopic], asked: Question | None
    ) -> None:
        topic, *self.others = topics
        self.request, self.topic, self.table = request, topic, topic.table
        self.asked = [self.table.columns[slot] for slot in asked.slots] if asked else []
        self.mentions, text = clause.mentions, clause.text(self.table.name)
        for token in re.findall(r"\bone (S\d+)", text):
            if any(column.slot.kind == "count" for column in self.columns(token)):
                text = text.replace(f"one {token}", f"1 {token}")
        self.original = self.text = with_times(text) if self.table.times else text
        self.words = words = clause.text(self.table.name, spelled="SX")
        self.signals = {name for name, pattern in SIGNALS.items() if has(pattern, words)}
        self.signals -= {"book"} if "decline" in self.signals else set()
        self.signals -= {s for s in ("list", "book") if not has(SIGNALS[s], text)}  # In a label.
        self.signals -= {"count"} if has(r"how many (?:S\d+|.*<pronoun>)", text) else set()
        self.is_question = has("<question>|<telling>", words)
        self.is_question |= clause.mark == "?" and has("<tag_question>", text)
        self.is_question |= bool(topic.read_back) and has("<condition>", words)
        self.is_question &= not has("<request>", words) and not has(CONSENT["yes"], words)
        is_yes_or_no = self.is_question and not has("wh\\w+|how", words)
        is_about_one = topic.focus is not None and bool(is_yes_or_no or topic.wants_booking)
        self.is_check = (is_about_one or has("<about_one>", words)) and self.is_question
        self.is_check &= not has("<about_any>", words) and "back" not in self.signals
        self.is_indifferent = has("<indifference>", text) and not self.is_question
        self.is_current, self.is_choosing = bool(asked), bool(asked and asked.kind == "which")
        self.given: set[str] = set()
        self.relations = dict.fromkeys(self.asked, asked.relation if asked else "")
        if self.is_question:
            self.signals -= {"book", "amend", "cancel", "more"}
            self.signals |= {"question"} | ({"several"} if has("<several>", words) else set())
            self.signals |= {"yes or no"} if is_yes_or_no else set()
        elif re.match(rf"{CONSENT['no']}\b|i mean", words):
            request.entities.clear()  # The name before was only an echo: "The Swan?! No, ..."

    def take(self, pattern: str) -> Iterator[Found]:
        """Yield the matches among the words that are left."""
        return whole(pattern).finditer(self.text)

    def use(self, found: Found) -> None:
        """Blank out a match."""
        blank = re.sub(r"\S", "_", found[0])
        self.text = self.text[: found.start()] + blank + self.text[found.end() :]

    def before(self, found: Found) -> str:
        """Return the words before a match."""
        return self.original[: found.start()].strip()

    def after(self, found: Found) -> str:
        """Return the words after a match."""
        return self.original[found.end() :].strip()

    def around(self, found: Found) -> str:
        """Return the clause with `_` for a match."""
        return f"{self.before(found)} _ {self.after(found)}".strip()

    def is_negated(self, found: Found) -> bool:
        """Return whether a match is what the person does not want."""
        words = self.spelled(found[0])
        is_detail = words[0].isdigit() or any(words in c.values for c in self.table.details)
        if is_detail and self.topic.read_back and self.before(found) == "no":
            return False  # "No Friday" corrects a read-back.
        is_rejected = has("^(?:D\\d+ )?<rejection>", self.after(found))
        return is_rejected or ends_in_negation(self.before(found))

    def mention(self, token: str) -> WorldMention:
        """Return the mention that a token such as `V2` stands for."""
        return self.mentions[int(token[1:])]

    def spelled(self, text: str) -> str:
        """Return a text with its mentions as words."""
        return re.sub(r"\b[A-Z]\d+", lambda token: self.mention(token[0]).words, text)

    def columns(self, text: str | None) -> list[ChatColumn]:
        """Return the columns that the tokens such as `S2` in a text may name."""
        mentions = map(self.mention, re.findall(r"S\d+", text or ""))
        return [self.table.columns[s] for own in mentions for s in own.slots(self.table.name, "S")]

    def wish(self, column: ChatColumn, wish: Wish) -> None:
        """Note a wish. It joins an earlier one of the line for the same column, or replaces it."""
        own, old = self.request.wishes, self.request.wishes.get(column.name, ANY)
        is_option = column.name in self.given and has("or|and|either", self.original)
        self.given.add(column.name)
        is_reason = column.is_yes_no and column.name in self.request.asks
        if self.is_check or is_reason:
            return self.request.asks.append(column.name)  # "Is it cheap?" asks for the price.
        if not math.isnan(old.limit + wish.limit) and old.values & wish.values:
            phrases = [each.phrase or column.words.wish(each.value) for each in (old, wish)]
            wish = old._replace(values=old.values & wish.values, phrase=" and ".join(phrases))
        elif is_option and old.values and not (wish.is_negated or wish is ANY):
            wish = column.wish(old.values | wish.values)
        return own.update({column.name: column.narrowed(old, wish)})

    def give(self, column: ChatColumn, value: str, is_negated: bool = False) -> None:
        """Note a plain value, for a booking or for a search."""
        self.request.mentioned.add(value)
        details, name = self.request.details, column.name
        if not (column.is_booking or self.table.ride):
            self.wish(column, column.wish([value], is_negated))
        elif is_negated:
            if details.get(name, self.topic.details.get(name)) == value:
                details[name] = ""
        elif not (self.is_check or (self.is_question and not self.table.ride)):
            # Two values that are both meant are for two bookings, or are a choice. So it asks.
            names = [each for each in self.mentions if each.slots(self.table.name, "N")]
            is_joined = name in self.given and has("and|or", self.original)
            is_second = is_joined or (names[1:] and not self.table.ride)
            details[name] = "" if is_second and details.get(name, value) != value else value
        self.given.add(column.name)

    def end_of_route(self, found: Found) -> ChatColumn:
        """Return whether a place is where a journey starts or where it ends."""
        (start, end), before = self.table.route, self.spelled(self.before(found))
        if has("<going_to>", before):
            return end
        if has("<coming_from>", before) or (has("^to", self.after(found)) and found[0] != "there"):
            return start
        for column in self.table.route if re.fullmatch(r"V\d+", found[0]) else ():
            values = self.mention(found[0]).slots(self.table.name)[column.name]
            if values < self.topic.wishes.get(column.name, ANY).values:
                return column  # It narrows an end that had several.
        known = {*self.given, *self.topic.wishes, *self.topic.details}
        ends = (c for c in (*self.asked, end, start) if c in (start, end) and c.name not in known)
        return next(ends, end)
