"""Domains and slots, and the two sets of names that ConvLab has for slots.

Acts and belief states use the *unified* names (`price range`, `book day`). Goals and the database
use MultiWOZ's original ones (`pricerange`, `day`), here called *goal* names.
"""

DOMAINS = ("attraction", "hospital", "hotel", "police", "restaurant", "taxi", "train")
DATABASE_DOMAINS = ("restaurant", "hotel", "attraction", "train", "hospital", "police")

# In the order of the observation's bits.
BELIEF_SLOTS = {
    "attraction": ("type", "name", "area"),
    "hospital": ("department",),
    "hotel": (
        *("name", "area", "parking", "price range", "stars", "internet", "type"),
        *("book stay", "book day", "book people"),
    ),
    "restaurant": ("food", "price range", "name", "area", "book time", "book day", "book people"),
    "taxi": ("leave at", "destination", "departure", "arrive by"),
    "train": ("leave at", "destination", "day", "arrive by", "departure", "book people"),
}

_CONTACT = ("address", "phone", "postcode")
_UNTRACKED_SLOTS = {
    "attraction": (*_CONTACT, "entrance fee", "open hours", "choice"),
    "hospital": _CONTACT,
    "hotel": (*_CONTACT, "ref", "choice"),
    "police": (*_CONTACT, "name"),
    "restaurant": (*_CONTACT, "ref", "choice"),
    "taxi": ("phone", "type"),
    "train": ("duration", "price", "train id", "ref", "choice"),
}
SLOTS = {domain: BELIEF_SLOTS.get(domain, ()) + _UNTRACKED_SLOTS[domain] for domain in DOMAINS}

_GOAL_NAMES = {
    "arrive by": "arriveBy",
    "leave at": "leaveAt",
    "price range": "pricerange",
    "train id": "trainID",
}


def goal_name(domain: str, slot: str) -> str:
    """Return what goals and the database call a slot."""
    if (domain, slot) == ("taxi", "type"):
        return "car type"
    return _GOAL_NAMES.get(slot, slot.removeprefix("book "))


_KEYS = dict.fromkeys(goal_name(domain, slot) for domain in DOMAINS for slot in SLOTS[domain])
OWN_SLOTS = tuple(key for key in _KEYS if key not in ("ref", "choice"))
"""The goal names of all slots but those that every world has. Domains share them."""
# No rule depends on which taxi comes, so these stand in for it until acts are spelled out.
TAXI_ROW = {"car type": "some car", "phone": "00000000000"}
