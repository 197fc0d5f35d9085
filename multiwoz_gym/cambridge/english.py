"""How Cambridge is spoken of: the fields of its slots and domains that only English reads."""

from typing import Any

DOMAIN_WORDS: dict[str, dict[str, Any]] = {
    "attraction": {"noun": "attraction"},
    # A "hotel" is one type of them, and a guesthouse is the other.
    "hotel": {"noun": "place to stay", "books": "a room"},
    "police": {"noun": "police station"},
    "restaurant": {"noun": "restaurant", "books": "a table"},
    "train": {"books": "tickets"},
}

_ATTRACTIONS = {
    "architecture": "place of architecture",
    "boat": "boat attraction",
    "concerthall": "concert hall",
    "entertainment": "entertainment venue",
    "multiple sports": "multiple sports venue",
    "swimmingpool": "swimming pool",
}
_FOODS_OF_NO_PLACE = (
    "barbeque, bistro, creative, crossover, fusion, gastropub, halal, international, "
    "kosher, light bites, modern eclectic, modern global, seafood, steakhouse, traditional, "
    "unusual, vegetarian, world"
)
_SLOTS: dict[str, dict[str, Any]] = {
    "address": {"label": "address", "capitals": "words"},
    "area": {"label": "area", "phrase": "in the {}", "question": "Which part of town suits you?"},
    "arrive by": {
        "label": "arrival time",
        "phrase": "arriving by {}",
        "fact": "arrives at {}",
        "question": "When do you need to arrive?",
    },
    "book day": {"label": "day", "question": "Which day is the booking for?"},
    "book people": {"label": "number of people", "question": "How many people is it for?"},
    "book stay": {"label": "number of nights", "question": "How many nights will you stay?"},
    "book time": {"label": "time"},
    "day": {"label": "day", "question": "Which day will you travel?"},
    "department": {
        "label": "department",
        "phrase": "with the {} department",
        "question": "Which department do you need?",
    },
    "departure": {
        "label": "place of departure",
        "phrase": "from {}",
        "question": "Where are you leaving from?",
        "capitals": "words",
    },
    "destination": {
        "label": "destination",
        "question": "Where are you going?",
        "capitals": "words",
    },
    "duration": {"label": "travel time", "fact": "takes {}"},
    "entrance fee": {"label": "entrance fee"},
    "food": {
        "label": "type of food",
        "phrase": "{} {noun}",
        "spoken": {food: food for food in _FOODS_OF_NO_PLACE.split(", ")},
        "capitals": "words",
    },
    "internet": {"label": "free wifi"},
    "leave at": {
        "label": "departure time",
        "phrase": "leaving after {}",
        "fact": "leaves at {}",
        "question": "When would you like to leave?",
    },
    "name": {"label": "name", "capitals": "words", "spoken": {"adc theatre": "ADC Theatre"}},
    "open hours": {"label": "opening hours"},
    "parking": {"label": "free parking"},
    "phone": {"label": "phone number"},
    "postcode": {"label": "postcode", "capitals": "all"},
    "price": {"label": "price", "fact": "costs {}"},
    "price range": {
        "label": "price range",
        "phrase": "{} {noun}",
        "spoken": {"moderate": "moderately priced"},
    },
    "stars": {"label": "star rating", "unit": "stars"},
    "train id": {"label": "train ID"},
    "type": {"label": "type of place", "phrase": "a {}"},
}
_EXCEPTIONS: dict[tuple[str, str], dict[str, Any]] = {
    ("attraction", "type"): {"label": "type of attraction", "spoken": _ATTRACTIONS},
    ("taxi", "arrive by"): {"fact": "arrives by {}"},
    ("taxi", "leave at"): {"phrase": "leaving at {}"},
    ("taxi", "type"): {
        "label": "type of car",
        "phrase": "",
        "fact": "is a {}",
        "spoken": {"bmw": "BMW"},
        "capitals": "words",
    },
}


def slot_words(domain: str, name: str) -> dict[str, Any]:
    """Return the fields that English reads of a slot, given the name that acts give it."""
    return _SLOTS[name] | _EXCEPTIONS.get((domain, name), {})
