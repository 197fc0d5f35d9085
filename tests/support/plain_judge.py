"""The manual's definition of "served", written again from a transcript and the world's cells.

It shares no code with the judge, so that each checks the other.
"""

LOST = "an entity that the table doesn't have"


def same(one, other):
    def plain(value):
        text = " ".join(value.lower().split()).lstrip("0") if ":" in value[:3] else value.lower()
        return "unknown" if text in ("", "?", "not available") else text

    return plain(one) == plain(other)


def size(value):
    if same(value, "unknown"):
        return None
    hours, colon, minutes = value.partition(":")
    return int(hours) * 60 + int(minutes) if colon else float(value)


def room(domain, row, key, bound):
    """How far a row is inside a bound, or None if it isn't."""
    cell = size(domain.cells[key][row])
    if cell is None:
        return None
    inside = size(bound) - cell if domain.columns[key].role == "at_most" else cell - size(bound)
    return inside if inside >= 0 else None


def right_rows(domain, info):
    """The rows that meet some wishes, the best first."""
    rows, bounds = range(domain.size), []
    for key, wish in info.items():
        if domain.columns[key].role in ("at_most", "at_least"):
            rows = [row for row in rows if room(domain, row, key, wish) is not None]
            bounds.append(key)
        else:
            rows = [row for row in rows if same(domain.cells[key][row], wish)]
    if domain.journey and domain.journey[1] in info:
        starts, ends = ([size(cell) for cell in domain.cells[key]] for key in domain.journey)
        rows = [r for r in rows if starts[r] is None or ends[r] is None or starts[r] <= ends[r]]
    if not (domain.nearest and bounds):
        return list(rows)
    keys = list(domain.columns)
    key = min(bounds, key=lambda key: (domain.columns[key].role != "at_most", keys.index(key)))
    rooms = {row: room(domain, row, key, info[key]) for row in rows}
    nearest = sorted(set(rooms.values()))[: domain.nearest]
    return sorted((row for row in rows if rooms[row] in nearest), key=rooms.get)


class Thread:
    """What has happened in one domain."""

    def __init__(self, domain, wishes):
        self.domain, self.wishes = domain, wishes
        self.info = wishes["info"] if wishes else {}
        self.right = right_rows(domain, self.info)
        self.name_key = domain.having("name")[0].key
        self.named, self.belief = set(), {}
        self.offer, self.told = None, {}
        self.booking, self.is_on_booking = None, False

    def row_called(self, name):
        route = [k for k in self.domain.required if self.domain.columns[k].role == "search"]
        rows = [
            row
            for row, cell in enumerate(self.domain.cells[self.name_key])
            if same(cell, name)
            and all(same(self.domain.cells[k][row], self.info[k]) for k in route if k in self.info)
        ]
        return next((row for row in self.right if row in rows), rows[0] if rows else LOST)

    def is_true(self, row, slot, value):
        return slot not in self.domain.cells or same(self.domain.cells[slot][row], value)

    def turn_to(self, row):
        self.is_on_booking = bool(self.booking) and row == self.booking["row"]
        if not self.is_on_booking and row != self.offer:
            carried = self.told if self.offer is None and row != LOST else {}
            self.told = {s: v for s, v in carried.items() if self.is_true(row, s, v)}
            self.offer = row

    def tell(self, slot, value):
        (self.booking["told"] if self.is_on_booking else self.told)[slot] = value

    def hear_user(self, acts, heard):
        for intent, _, slot, value in acts:
            if (intent, slot) == ("inform", self.name_key) and value != "dontcare":
                self.named.add(row := self.row_called(value))
                self.turn_to(row)
                self.tell(slot, value)
        self.belief |= {slot: value for intent, _, slot, value in heard if intent == "inform"}

    def hear_system(self, acts):
        for reference in (value for intent, _, _, value in acts if intent == "book"):
            self.turn_to(row := int(reference))
            told = self.booking["told"] if self.is_on_booking else self.told
            self.booking = {"row": row, "told": told, "details": dict(self.belief)}
            self.booking |= {"reference": reference, "told reference": None}
            if not self.is_on_booking:
                self.offer, self.told, self.is_on_booking = LOST, {}, True
        stated = [act[2:] for act in acts if act[0] in ("inform", "recommend", "offerbook")]
        rows = [self.row_called(value) for slot, value in stated if slot == self.name_key]
        self.named.update(rows)
        if rows:
            self.turn_to(rows[0])
        for slot, value in dict(reversed(stated)).items():
            if slot == self.domain.reference_slot:
                self.booking["told reference"] = value
            else:
                self.tell(slot, value)

    def is_served(self):
        if not self.wishes or bool(self.booking) != ("book" in self.wishes):
            return not self.wishes and not self.booking
        row, told = (
            (self.booking["row"], self.booking["told"]) if self.booking else (self.offer, self.told)
        )
        if row not in self.right or row not in self.named:
            return False
        if not all(self.is_true(row, slot, value) for slot, value in told.items()):
            return False
        if not set(self.wishes.get("reqt", ())) <= {*told, self.name_key}:
            return False
        return not self.booking or (
            self.booking["told reference"] == self.booking["reference"]
            and all(
                self.booking["details"][f"book {k}"] == v for k, v in self.wishes["book"].items()
            )
        )


def is_served(transcript):
    for name, domain in transcript.world.domains.items():
        thread = Thread(domain, transcript.goal.get(name))
        for turn in transcript.turns:
            said, heard = (
                [act for act in acts if act[1] == name]
                for acts in (turn.acts, turn.acts if turn.heard is None else turn.heard)
            )
            thread.hear_user(said, heard) if turn.speaker == "user" else thread.hear_system(said)
        if not thread.is_served():
            return False
    return "the user lost its patience and left" not in transcript.faults
