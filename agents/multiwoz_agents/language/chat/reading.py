"""From a clause to what it asks of one domain. Each step blanks out the words that it has used."""

import re
from collections.abc import Iterator, Sequence

from multiwoz_agents.language.chat.lexicon import (
    ADJECTIVES,
    COMMON_WORDS,
    CONSENT,
    SIGNALS,
    finds,
    has,
    whole,
)
from multiwoz_agents.language.chat.spelling import with_times
from multiwoz_agents.language.chat.spotting import Clause, Mention
from multiwoz_agents.language.chat.tables import ANY, Column, Wish
from multiwoz_agents.language.chat.topics import Order, Question, Request, Topic
from multiwoz_gym.domain.values import DAYS
from multiwoz_gym.english.grammar import singular

_ORDINALS = ("first|1st|former", "second|2nd", "third|3rd", "fourth|4th", "fifth|5th")


def ends_in_negation(text: str) -> bool:
    """Return whether the words that come after a text are negated."""
    text = re.sub(r"(?: [VNS]\d+(?: D\d+)? (?:or|nor)(?: an?| the| in)*)*$", "", text)
    for negation in finds("<wide_negation>", text):
        between = re.sub(r"D\d+", "", text[negation.end() :])
        if {*between.split()} <= COMMON_WORDS and not has("<end_of_negation>", between):
            return True
    return has("<negation>$", text)


class Reader:
    """The steps that need no numbers or places, and what all steps share.

    :param others: The other topics, the latest first.
    :param asked: The chat's last question, if it was about this topic.
    """

    def __init__(
        self,
        clause: Clause,
        request: Request,
        topic: Topic,
        others: Sequence[Topic],
        asked: Question | None,
    ) -> None:
        self.request, self.topic, self.table, self.others = request, topic, topic.table, others
        self.asked = [self.table.columns[slot] for slot in asked.slots] if asked else []
        self._mentions, text = clause.mentions, clause.text(self.table.name)
        self.original = self.text = with_times(text) if self.table.times else text
        self.words = words = clause.text(self.table.name, spelled="SX")
        self.signals = {name for name, pattern in SIGNALS.items() if has(pattern, words)}
        self.signals -= {"book"} if "decline" in self.signals else set()
        self.signals -= {"count"} if has(r"how many S\d+", text) else set()
        self.is_question = has("<question>|<telling>", words)
        self.is_question |= clause.mark == "?" and has(r"^(?:and |any )?(?:the )?[SX]\d+$", text)
        self.is_question &= not has("<request>", words) and not has(CONSENT["yes"], words)
        self.is_yes_or_no = self.is_question and not has("wh\\w+|how", words)
        is_about_one = has("<about_one>", words)
        is_about_one |= topic.focus is not None and bool(self.is_yes_or_no or topic.wants_booking)
        self.is_check = self.is_question and is_about_one and not has("<about_any>", words)
        self.is_check |= self.is_question and topic.is_shortlist and has("which", words)
        self.is_check &= "back" not in self.signals
        self.is_indifferent = has("<indifference>", text) and not self.is_question
        self.is_current = asked is not None
        self.is_choosing = asked is not None and asked.kind == "which" and bool(topic.listed)
        self.given: set[str] = set()
        if has(r"the (?!other)\w+er one", words) and len({*topic.listed, *topic.offered}) > 1:
            self.signals.add("several")
        if self.is_question:
            self.signals -= {"book", "amend", "cancel", "more"}
            self.signals |= {"question"} | ({"several"} if has("<several>", words) else set())
            self.signals |= {"yes or no"} if self.is_yes_or_no else set()
            self.signals |= {"plural"} if has("they|them|their", words) else set()
        elif re.match(rf"{CONSENT['no']}\b|i mean", words) and request.names:
            request.names.clear()  # The name before was only an echo: "The Swan?! No, ..."

    def take(self, pattern: str) -> Iterator[re.Match[str]]:
        """Yield the matches among the words that are left."""
        return finds(pattern, self.text)

    def use(self, found: re.Match[str], group: int | str = 0) -> None:
        """Blank out a match."""
        start, end = found.span(group)
        self.text = self.text[:start] + re.sub(r"\S", "_", found[group]) + self.text[end:]

    def before(self, found: re.Match[str]) -> str:
        """Return the words before a match."""
        return self.original[: found.start()].strip()

    def is_negated(self, found: re.Match[str]) -> bool:
        """Return whether a match is what the person does not want."""
        is_rejected = has("^(?:D\\d+ )?<rejection>", self.original[found.end() + 1 :])
        return is_rejected or ends_in_negation(self.before(found))

    def mention(self, token: str) -> Mention:
        """Return the mention that a token such as `V2` stands for."""
        return self._mentions[int(token[1:])]

    def spelled(self, text: str) -> str:
        """Return a text with its mentions as words."""
        return re.sub(r"\b[A-Z]\d+", lambda token: self.mention(token[0]).words, text)

    def columns(self, token: str | None) -> list[Column]:
        """Return the columns that a token such as `S2` may name."""
        meanings = self.mention(token).of(self.table.name, "S") if token else []
        return [self.table.columns[meaning.slot] for meaning in meanings]

    def wish(self, column: Column, wish: Wish) -> None:
        """Note a wish. It joins an earlier one of the line for the same column, or replaces it."""
        if not self.is_check and self.request.checks.get(column.name) == wish:
            return  # It is only the reason for the question.
        own = self.request.checks if self.is_check else self.request.wishes
        old = own.get(column.name, ANY)
        if old.limit == old.limit and wish.limit == wish.limit and old.values & wish.values:
            phrases = [each.phrase or column.words.wish(each.value) for each in (old, wish)]
            wish = old._replace(values=old.values & wish.values, phrase=" and ".join(phrases))
        elif (
            column.name in self.given
            and has("or|and|either", self.original)
            and old.values
            and wish.values
            and not wish.is_negated
        ):
            wish = column.wish(old.values | wish.values)
        own[column.name] = column.narrowed(old, wish)
        self.given.add(column.name)

    def give(self, column: Column, value: str, is_negated: bool = False) -> None:
        """Note a plain value, for a booking or for a search."""
        self.request.mentioned.add(value)
        self.signals |= {"for many"} if column is self.table.party and self.is_question else set()
        if not (column.is_booking or self.table.ride):
            self.wish(column, column.wish([value], is_negated))
        elif not (is_negated or self.is_check or (self.is_question and not self.table.ride)):
            self.request.details[column.name] = value
        self.given.add(column.name)

    def end_of_route(self, found: re.Match[str]) -> Column:
        """Return whether a place is where a journey starts or where it ends."""
        (start, end), before = self.table.route, self.before(found)
        if has("<going_to>", before):
            return end
        is_first = self.original[found.end() :].startswith(" to ") and not has("there", found[0])
        if is_first or has("<coming_from>", before):
            return start
        for column in self.table.route if re.fullmatch(r"V\d+", found[0]) else ():
            values = self.mention(found[0]).of(self.table.name)[0].values
            if {*values} < self.topic.wishes.get(column.name, ANY).values:
                return column  # It narrows an end that had several.
        known = {*self.given, *self.topic.wishes, *self.topic.details}
        open_ends = [
            c for c in (*self.asked, end, start) if c in (start, end) and c.name not in known
        ]
        return open_ends[0] if open_ends else end

    def read_comparisons(self) -> None:
        """Read "lighter", "the cheapest", "the best battery" and "a big drive"."""
        forms = "|".join(sorted(ADJECTIVES, key=len, reverse=True))
        for found in self.take(rf"(?<!at )({forms})(?: <link>)?(?: (S\d+))?"):
            degree, signs = ADJECTIVES[found[1]]
            after = self.original[found.end(1) :]
            if re.match(r"(?: than)? [£$€]? ?\d", after) or has(
                "<not_comparing>", self.before(found)
            ):
                continue
            if has("how$", self.before(found)):
                if own := [c.name for scale in signs for c in self.table.on_scale(scale)]:
                    self.request.asks += own[:1]
                    self.use(found, 1)
                continue
            earlier = re.search(r"(S\d+)(?: is| should be| must be)?$", self.before(found))
            named = [c for c in self.columns(found[2] or (earlier and earlier[1])) if c.sizes]
            if named:
                column = min(named, key=lambda column: column.is_numeric != bool(degree))
                sign = signs.get(column.scale, list(signs.values())[-1])
                is_cost = column.scale in ("price", "weight", "duration", "distance")
                sign *= (
                    -1
                    if is_cost and (signs.keys() == {"rating"} or found[1] in ("great", "decent"))
                    else 1
                )
            elif own := [(c, signs[scale]) for scale in signs for c in self.table.on_scale(scale)]:
                column, sign = own[0]
                if not degree and (found[1] in COMMON_WORDS or column.scale == "rating"):
                    continue
            else:
                if degree and "any" not in signs and "time" not in signs and not found[2]:
                    self.request.unknown.append(found[1])
                    self.signals |= {"recommend"} if found[1] == "best" else set()
                    self.use(found)
                continue
            if column.is_time and not degree and not has("too", self.words):
                continue
            self.use(found)
            sign *= -1 if self.is_negated(found) else 1
            names = whole(r"N\d+|it|he|she|that").findall(self.original)
            is_alone = len(names) == 1 and not has("which|or", self.words)
            if self.is_check and (not degree or is_alone):
                self.request.asks += [c.name for c in named or self.table.on_scale(column.scale)]
            elif degree or column.is_numeric:
                self.request.order = Order(column.name, sign, is_comparative=degree == 1)
                self.request.asks += [each.name for each in named if self.is_question]
            else:
                self.wish(column, column.wish(column.level(sign)))
            self.given.update(each.name for each in named)

    def read_values(self) -> None:
        """Give each value and name its column."""
        for found in self.take(r"([VN]\d+)"):
            mention = self.mention(found[1])
            meanings = {m.slot: m.values for m in mention.of(self.table.name, "VN")}
            beside = f"{self.before(found)[-16:]} {self.original[found.end() :][:8]}"
            hinted = [c for token in re.findall(r"S\d+", beside) for c in self.columns(token)]
            last = (self.before(found).removesuffix(" the").split() or [""])[-1]
            columns = [self.table.columns[slot] for slot in meanings]
            column = max(
                columns,
                key=lambda c: (
                    c in hinted,
                    c in self.asked,
                    c.preposition == last,
                    c.slot.role != "detail",
                    c.name != self.table.name_slot,
                ),
            )
            if self.table.route and {*self.table.route} <= {*columns}:
                column = self.end_of_route(found)
            values, is_negated = meanings[column.name], self.is_negated(found)
            self.request.mentioned.update(values)
            if column.is_booking:
                self.give(column, values[0], is_negated)
            elif self.is_indifferent and has("<dropping>", self.before(found)):
                is_one_of = {*values} < self.topic.wishes.get(column.name, ANY).values
                self.wish(column, column.wish(values, True) if is_one_of else ANY)
            elif column.is_key and not is_negated:
                self.request.rows += self.table.matches({column.name: column.wish(values)})
            elif column.name == self.table.name_slot and not is_negated:
                exact = [
                    v
                    for v in values
                    if re.sub(r"\W|^the ", "", v.lower()) == mention.words.replace(" ", "")
                ]
                self.request.names.append(
                    column.wish(values)._replace(value="".join(exact[:1]) or mention.words)
                )
                self.signals |= {"aside"} if self.is_question else set()
            else:
                self.wish(column, column.wish(values, is_negated))
            self.use(found)

    def read_slots(self) -> None:
        """Read the columns that are mentioned with no value."""
        self.signals -= {"list"} if has(r"how many|what time", self.words) else set()
        for found in self.take(r"S\d+"):
            columns = self.columns(found[0])
            self.use(found)
            yes_no = [column for column in columns if column.slot.kind == "yes-no"]
            if self.is_indifferent:
                for column in columns:
                    if not (column.is_booking or self.table.ride or column.name in self.given):
                        self.wish(column, ANY)
            elif yes_no:
                is_negated = self.is_negated(found) and not self.is_check
                self.give(yes_no[0], "no" if is_negated else "yes")
            elif not {column.name for column in columns} & self.given:
                self.request.asks += [column.name for column in columns]
                words, before = self.spelled(found[0]), self.before(found)
                is_open = self.topic.focus is None or "list" in self.signals
                is_open &= has("what|which|list", before) and not self.is_check
                is_plural = words != columns[0].label == singular(words) and self.is_question
                if is_open or (is_plural and not has("<about_one>", self.words)):
                    self.signals.add("values")
        if self.is_question and has("when|what time", self.words):
            self.request.asks += [
                c.name for c in self.table.columns.values() if c.is_time or c.is_about("opening")
            ]
        if has("(?:what|which|list) type", self.words) and not self.request.asks:
            kinds = [c.name for c in self.table.columns.values() if "type" in c.label]
            self.request.asks += kinds or self.table.kinds
            self.signals |= {"values"} if "list" in self.signals else set()
        if self.is_question and has("where|who", self.words) and not self.request.asks:
            self.signals.add("describe")
        if self.is_indifferent and not self.given:
            self.signals.add("indifferent")

    def read_answer(self) -> None:
        """Read a place in a list, and a bare word that only the last question explains."""
        for place, words in (
            *enumerate(_ORDINALS),
            (-1, "last|latter"),
            (-2, "previous|original|one earlier"),
        ):
            for found in self.take(
                f"(?<![DV]\\d )(?:{words})<after_ordinal>|(?:number|option) {place + 1}"
            ):
                if self.table.journey and has(r"(?:first|last) D\d+", self.original):
                    self.request.order = Order(self.table.journey[0], 1 if place else -1)
                elif self.topic.listed or self.topic.offered:
                    self.request.picks.append(place)
                self.use(found)
        if self.is_choosing and (
            number := re.fullmatch(r"(?:the )?([1-9])(?: please)?", self.original)
        ):
            self.request.picks.append(int(number[1]) - 1)
        for column in self.asked[: not self.given and not self.is_question]:
            words = re.sub(r"^(?:an?|in|the) | please$", "", self.spelled(self.original))
            value = (
                self.table.domain.read(column.slot, words) if column.slot.kind == "text" else None
            )
            stems = {word[:5] for word in self.text.split() if word not in COMMON_WORDS}
            alike = [v for v in column.values[:50] if len(v) > 4 and v[:5].lower() in stems]
            value = value or (alike[0] if len(alike) == 1 and column.is_booking else None)
            if value and value != ANY.value:
                self.give(column, value)
                self.text = ""

    def read_unknown(self, world_name: str) -> None:
        """Note the words that are left where a wish would stand."""
        known = {*DAYS, world_name, *" ".join(c.label for c in self.table.columns.values()).split()}
        left = [w for w in self.text.split() if re.match(r"[^\W\d_DSVN]", w)]
        content = [w for w in left if w not in COMMON_WORDS and self.spelled(w) not in known]
        word = f"(?:{'|'.join(map(re.escape, content))})"
        # Beside a wish, any noun or adjective may be another.
        is_wishing = has(r"[DV]\d+", self.original) and not has("<statement>", self.words)
        for found in self.take(rf"{word}(?: (?:and |or )?{word})*") if content else ():
            before, after = self.before(found), self.original[found.end() + 1 :]
            is_wish = has(r"<before_wish>$|(?:[VS]\d+ (?:and|or)|^and)(?: an?)?$", before)
            is_short = len(self.original.split()) < 3 and not has("^(?:ill|well)", before)
            is_wish |= is_short or has("^<after_wish>", after)
            if self.table.route and has("to$|from$|at(?: the)?$", before):
                is_wish = not has("<infinitive>|at(?: the)?$", before)
            elif re.fullmatch(r"X\d+", found[0]):
                is_wish &= not has("(?:for|about|book|need|want)(?: an?| the)?$", before)
            else:
                is_wish |= is_wishing and not found[0].endswith(("ly", "ing", "ed"))
            is_own = has("my$|our$", before) or (has("how$", before) and self.request.asks)
            if (is_wish or self.is_question) and not is_own:
                self._look_up(found)

    def _look_up(self, found: re.Match[str]) -> None:
        """Free text, such as a description, may mention what no column is about."""
        words, is_negated = self.spelled(found[0]), self.is_negated(found)
        texts = [c for c in self.table.columns.values() if c.slot.role == "detail"]
        is_place = has("(?:on|in|at|near)(?: the)?$", self.before(found))
        texts = [c for c in texts if not c.is_numeric and (is_place or not c.is_about("address"))]
        for column in texts if len(words) > 2 else ():
            patterns = [re.compile(rf"(?i)\b{re.escape(word)}s?\b") for word in words.split()]
            if met := {v for v in column.values if all(each.search(v) for each in patterns)}:
                verb = "does not mention" if is_negated else "mentions"
                values = frozenset({*column.values} - met if is_negated else met)
                self.wish(column, Wish(values, "", f'whose {column.label} {verb} "{words}"'))
                return
        self.request.unknown.append(words)
