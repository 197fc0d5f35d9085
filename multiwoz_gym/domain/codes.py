"""The numbers that stand for domains, intents, slots and the values that rules mention."""

from functools import lru_cache

from multiwoz_gym.domain.schema import Slot
from multiwoz_gym.domain.world import MAX_DOMAINS, World

GENERAL, NO_DOMAIN = MAX_DOMAINS, -1

INTENT_NAMES = (
    *("inform", "request", "recommend", "select", "book", "offerbook", "nooffer", "nobook"),
    *("bye", "reqmore", "greet", "thank", "welcome"),
)
INFORM, REQUEST, RECOMMEND, SELECT, BOOK, OFFERBOOK, NOOFFER, NOBOOK, BYE, REQMORE = range(10)
THANK = INTENT_NAMES.index("thank")

# Every domain has these. Its own slots follow.
NO_SLOT, NOT_BOOK, REF, CHOICE, FIRST_SLOT = range(5)

# Every world's values begin with these. The counts follow, from `ZERO` on.
COMMON_VALUES = ("", "?", "dontcare", "none", "no", "any", "not available", "unknown")
EMPTY, UNKNOWN, DONTCARE, NONE, NO, ANY, NOT_AVAILABLE, NOT_KNOWN, ZERO = range(9)


class Numbering:
    """The numbers of one world's domains and slots. The lists go by the domain's number."""

    def __init__(self, world: World) -> None:
        unused = [""] * (GENERAL - len(world.domains))
        self.domain_names = [*world.domains, *unused, "general"]
        self.slots: list[dict[int, Slot]] = [{} for _ in self.domain_names]
        self.slot_names = [{NO_SLOT: "none"} for _ in self.domain_names]
        self._codes = {("general", name): (GENERAL, NO_SLOT) for name in ("", "none")}
        for at, domain in enumerate(world.domains.values()):
            own = {FIRST_SLOT + world.slot_place(domain, slot): slot for slot in domain.slots}
            names = {NO_SLOT: domain.no_slot, NOT_BOOK: "NotBook", REF: domain.reference_slot}
            names |= {CHOICE: domain.count_slot} if domain.needs_name else {}
            names |= {number: slot.name for number, slot in own.items()}
            self.slots[at], self.slot_names[at] = own, names
            # Where no other slot is called so, a slot also goes by its key.
            keys = [(number, slot.key) for number, slot in own.items()]
            for number, name in [(NO_SLOT, ""), *keys, *names.items()]:
                self._codes[domain.name, name] = at, number

    def slot(self, domain: str, name: str) -> tuple[int, int]:
        """Return the numbers of a domain and of a slot, which is named as in an act."""
        return self._codes[domain, name]

    def spellings(self, domain: str) -> list[str]:
        """Return all that `slot` takes for the slots of a domain."""
        return [name for own, name in self._codes if own == domain]

    def act(self, intent: str, domain: str, slot: str) -> tuple[int, int, int] | None:
        """Return the numbers of an act's intent, domain and slot, or None if one is unknown."""
        codes = self._codes.get((domain, slot))
        return (_INTENTS[intent], *codes) if codes and intent in _INTENTS else None


_INTENTS = {name: number for number, name in enumerate(INTENT_NAMES)}
numbering = lru_cache(maxsize=16)(Numbering)
