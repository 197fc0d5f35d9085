"""The replies of simulated training dialogues, which have a placeholder for each value."""

from collections.abc import Sequence
from itertools import groupby

from multiwoz_gym import Act
from multiwoz_gym.english import listed

_SENTENCES = {
    "name": "I recommend {}.",
    "department": "The hospital has the {} department.",
    "train id": "Train {} would suit you.",
    "leave at": "It leaves at {}.",
    "arrive by": "It arrives at {}.",
    "departure": "The train leaves from {}.",
    "destination": "The train goes to {}.",
    "day": "It runs on {}.",
    "area": "It is in the {}.",
    "food": "It serves {} food.",
    "price range": "It is in the {} price range.",
    "stars": "It has {} stars.",
    "type": "Its type is {}.",
    "parking": "It has {}.",
    "internet": "It has {}.",
    "choice": "I found {} matches.",
    "book people": "That is for {} people.",
    "book stay": "That is for {} nights.",
    "ref": "It is booked, and your reference is {}.",
}
_LABELS = {"phone": "phone number", "duration": "travel time", "open hours": "opening hours"}
_PLAIN = {
    "nooffer": "I am sorry, but I found no {} that matches your request.",
    "nobook": "I am sorry, the booking was unsuccessful. Would you like to try something else?",
    "offerbook": "Would you like me to book it?",
    "book": "",
    "reqmore": "Is there anything else I can help you with?",
    "greet": "Hello.",
    "welcome": "You are welcome.",
    "bye": "Goodbye.",
}
_QUESTIONS = {
    "area": "Which area would you like?",
    "department": "Which department do you need?",
    "entrance fee": "Does the entrance fee matter?",
    "food": "What type of food would you like?",
    "internet": "Do you need internet?",
    "name": "Do you know its name?",
    "parking": "Do you need parking?",
    "price range": "What price range would you like?",
    "stars": "How many stars would you like?",
    "type": "What type of {} would you like?",
    "departure": "Where are you departing from?",
    "destination": "What is your destination?",
    "day": "What day are you travelling?",
    "leave at": "What time would you like to leave?",
    "arrive by": "When would you like to arrive?",
    "book day": "What day would you like to book it for?",
    "book people": "How many people is it for?",
    "book stay": "How many nights will you stay?",
    "book time": "What time would you like the table?",
}


def system_words(acts: Sequence[Act]) -> str:
    parts = [(d, _about(d, list(own))) for d, own in groupby(acts, lambda act: act[1])]
    return " ".join(f"About the {d}: {text}" if len(parts) > 1 else text for d, text in parts)


def _about(domain: str, acts: list[Act]) -> str:
    sentences, facts = [], []
    for intent, _, slot, value in acts:
        if intent == "request":
            sentences.append(_QUESTIONS[slot].format(domain))
        elif intent != "inform":
            sentences.append(_PLAIN[intent].format(domain))
        elif (domain, slot) == ("taxi", "type"):
            sentences.append(f"Your taxi is a {value}.")
        elif wording := _SENTENCES.get(slot):
            sentences.append(wording.format(value))
        else:
            facts.append((len(sentences), f"the {_LABELS.get(slot, slot)} is {value}"))
    if facts:
        sentences.insert(facts[-1][0], f"T{listed([fact for _, fact in facts])[1:]}.")
    return " ".join(filter(None, sentences))
