"""The simulated user's turns in English. Each wording says its act and nothing more."""

from collections.abc import Sequence
from itertools import groupby

from multiwoz_gym.domain.acts import Act
from multiwoz_gym.seeds import Stream

_GENERAL = {
    "thank": ("Thank you.", "Great, thanks.", "Thanks, that helps."),
    "bye": ("That is all. Goodbye.", "I need nothing else. Bye.", "Goodbye."),
}
_SOUGHT = {
    "attraction": ("an attraction", "a place to visit"),
    "hospital": ("the hospital",),
    "hotel": ("a place to stay", "somewhere to stay"),
    "police": ("the police station",),
    "restaurant": ("a restaurant", "a place to eat"),
    "taxi": ("a taxi",),
    "train": ("a train",),
}
_OPENINGS = ("I am looking for {}.", "I need {}.", "Can you help me find {}?", "I would like {}.")
_REMINDERS = ("I need {}.", "I would like {}.", "I want {}.")
_BOOKINGS = {
    "hotel": ("Please book a room {}.", "I would like to book it {}.", "Can you book rooms {}?"),
    "restaurant": ("Please book a table {}.", "I would like a table {}.", "Can you book it {}?"),
    "train": ("Please book the train {}.", "I need tickets {}.", "Can you book seats {}?"),
}
# In the order in which a sentence has them. A key with a value stands before its slot's own.
_PHRASES = {
    "name": ("called {}", "named {}"),
    "department": ("with the {} department",),
    "type": ("{}",),
    "food": ("that serves {} food", "serving {} food"),
    "area": ("in the {}", "in the {} of town"),
    "price range": ("in the {} price range",),
    "stars": ("with {} stars", "with a {} star rating"),
    "parking=no": ("with no parking", "without parking"),
    "parking": ("with free parking", "with parking"),
    "internet=no": ("with no internet", "without wifi"),
    "internet": ("with free wifi", "with internet"),
    "departure": ("from {}", "departing from {}"),
    "destination": ("to {}", "going to {}"),
    "day": ("on {}",),
    "leave at": ("leaving after {}", "that leaves after {}"),
    "arrive by": ("arriving by {}", "that arrives by {}"),
    "book people=1": ("for 1 person",),
    "book people": ("for {} people",),
    "book stay=1": ("for 1 night",),
    "book stay": ("for {} nights",),
    "book day": ("on {}",),
    "book time": ("at {}",),
}
_PLACE_OF_SLOT = {slot: place for place, slot in enumerate(_PHRASES)}
_KINDS = {
    "boat": "boat attraction",
    "architecture": "architecture attraction",
    "concerthall": "concert hall",
    "entertainment": "entertainment attraction",
    "multiple sports": "multiple sports attraction",
    "swimmingpool": "swimming pool",
}
SLOT_WORDS = {
    "arrive by": "arrival time",
    "book day": "day",
    "book people": "number of people",
    "book stay": "number of nights",
    "book time": "time",
    "duration": "travel time",
    "food": "type of food",
    "leave at": "departure time",
    "departure": "place of departure",
    "phone": "phone number",
    "ref": "reference number",
    "stars": "star rating",
    "train id": "train ID",
}
"""What a slot is called in a sentence, where that is not its name."""
_QUESTIONS = ("Can I get the {}?", "Could you tell me the {}?", "Please give me the {}.")
_FACILITY_QUESTIONS = ("Does it have {}?", "Do they offer {}?")
_INDIFFERENCE = ("I don't care about the {}.", "The {} doesn't matter.")
_ANY_ONE = ("Any of them will do. Which do you recommend?", "Please pick one for me.")


def user_words(acts: Sequence[Act], topic: str | None, draws: Stream) -> str:
    """Return a turn of the user's in English. It need not name its last `topic` again."""
    sentences = []
    for domain, own in groupby(acts, lambda act: act[1]):
        if domain == "general":
            sentences += [draws.choice(_GENERAL[intent]) for intent, *_ in own]
        else:
            sentences += _about(domain, list(own), domain != topic, draws)
            topic = domain
    return " ".join(sentences)


def listed(words: Sequence[str]) -> str:
    """Return words as a list in a sentence: `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _about(domain: str, acts: list[Act], is_new: bool, draws: Stream) -> list[str]:
    informs = {slot: value for intent, _, slot, value in acts if intent == "inform"}
    indifferent = [slot for slot, value in informs.items() if value == "dontcare"]
    values = {s: v for s, v in informs.items() if s in _PHRASES and s not in indifferent}
    details = {slot: values.pop(slot) for slot in list(values) if slot.startswith("book ")}
    sentences = []
    if values or "" in informs:
        sentences.append(_wish(domain, values, is_new, draws))
    elif is_new:
        sentences.append(f"Now about the {'accommodation' if domain == 'hotel' else domain}.")
    if details:
        sentences.append(draws.choice(_BOOKINGS[domain]).format(_phrases(details, draws)))
    if indifferent:
        words = " or the ".join(SLOT_WORDS.get(slot, slot) for slot in indifferent)
        sentences.append(draws.choice(_INDIFFERENCE).format(words))
    if "choice" in informs:
        sentences.append(draws.choice(_ANY_ONE))
    sentences += _questions(domain, [act[2] for act in acts if act[0] == "request"], draws)
    return sentences


def _wish(domain: str, values: dict[str, str], is_new: bool, draws: Stream) -> str:
    sought = draws.choice(_SOUGHT[domain])
    if kind := values.pop("type", None):
        kind = _KINDS.get(kind, kind)
        sought = f"{'an' if kind[0] in 'aeiou' else 'a'} {kind}"
    if "name" in values and not is_new and not kind:
        return f"I am interested in {values.pop('name')} {_phrases(values, draws)}".strip() + "."
    wish = f"{sought} {_phrases(values, draws)}".strip()
    return draws.choice(_OPENINGS if is_new else _REMINDERS).format(wish)


def _phrases(values: dict[str, str], draws: Stream) -> str:
    return " ".join(
        draws.choice(_PHRASES.get(f"{slot}={values[slot]}", _PHRASES[slot])).format(values[slot])
        for slot in sorted(values, key=_PLACE_OF_SLOT.__getitem__)
    )


def _questions(domain: str, slots: list[str], draws: Stream) -> list[str]:
    facilities = [slot for slot in slots if slot in ("parking", "internet")]
    names = {**SLOT_WORDS, "type": "car type" if domain == "taxi" else "type of place"}
    others = [names.get(slot, slot) for slot in slots if slot not in facilities]
    asked = ((_QUESTIONS, others), (_FACILITY_QUESTIONS, facilities))
    return [draws.choice(wordings).format(listed(words)) for wordings, words in asked if words]
