"""Translation between unified acts and the original `Domain-Intent` acts inside ConvLab.

ConvLab imports these three names from a script that its release leaves out.
"""

from functools import lru_cache
from typing import Any

from multiwoz_gym.cambridge.ontology import SLOTS

reverse_da_slot_name_map: dict[str, Any] = {
    "address": "Addr",
    "arrive by": "Arrive",
    "book day": "Day",
    "book people": "People",
    "book stay": "Stay",
    "book time": "Time",
    "departure": "Depart",
    "destination": "Dest",
    "duration": "Time",
    "entrance fee": "Fee",
    "leave at": "Leave",
    "open hours": "Open",
    "postcode": "Post",
    "price": "Ticket",
    "price range": "Price",
    "train id": "Id",
    "taxi": {"type": "Car", "phone": "Phone"},
}
_TWO_WORD_INTENTS = {"nobook": "NoBook", "nooffer": "NoOffer", "offerbook": "OfferBook"}


def original_slot(domain: str, slot: str) -> str:
    """Return a slot's short name in the original acts, such as `Addr`."""
    if domain == "taxi" and slot in reverse_da_slot_name_map["taxi"]:
        return reverse_da_slot_name_map["taxi"][slot]
    return reverse_da_slot_name_map.get(slot, slot.capitalize() or "none")


_UNIFIED_SLOTS = {
    (domain, original_slot(domain, slot).lower()): slot
    for domain, slots in SLOTS.items()
    for slot in slots
}


@lru_cache(maxsize=1024)
def _original_act(domain: str, intent: str, slot: str) -> tuple[str, str, str]:
    """An act's kind, its slot, and the value that stands for an empty one."""
    kind = f"{domain.capitalize()}-{_TWO_WORD_INTENTS.get(intent, intent.capitalize())}"
    return (
        f"general-{intent}" if domain == "general" else kind,
        original_slot(domain, slot),
        "?" if intent == "request" else "none",
    )


def reverse_da(dialogue_acts: dict[str, list[dict[str, str]]]) -> dict[str, list[list[str]]]:
    """Return unified acts in the original `Domain-Intent` form."""
    original: dict[str, list[list[str]]] = {}
    for acts in dialogue_acts.values():
        for act in acts:
            kind, slot, blank = _original_act(act["domain"], act["intent"], act["slot"])
            original.setdefault(kind, []).append([slot, act.get("value") or blank])
    return original


def normalize_domain_slot_value(domain: str, slot: str, value: str) -> tuple[str, str, str]:
    """Return the parts of an original act under their unified names.

    A slot that the domain lacks raises KeyError, and ConvLab then keeps the act as it was.
    """
    domain, slot = domain.lower(), slot.lower()
    slot = "" if slot == "none" else _UNIFIED_SLOTS[domain, slot]
    return domain, slot, "" if value in ("none", "?") else value
