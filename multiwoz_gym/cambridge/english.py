"""How Cambridge is spoken of: the fields of its slots and domains that only English reads."""

from typing import Any


def _split(phrases: str) -> tuple[str, ...]:
    return tuple(phrases.split(", "))


def _hints(phrases: dict[str, str]) -> dict[str, Any]:
    return {"hints": {value: _split(words) for value, words in phrases.items()}}


DOMAIN_WORDS: dict[str, dict[str, Any]] = {
    "attraction": {
        "noun": "attraction",
        "domain_words": _split(
            "sight, sightseeing, things to do, something to do, anything to do, stuff to do, "
            "what to do, there to do, to visit, things to see, something to see, places to go, "
            "places to see, worth seeing, tourist, activity, something fun, anything fun, bored, "
            "what can i do, what can we do, what should i see, what should we see, can i see, "
            "to go out, night out, place to go, somewhere to go, something interesting"
        ),
    },
    "hospital": {"domain_words": _split("addenbrookes, doctor, injured")},
    "hotel": {
        # A "hotel" is one type of them, and a guesthouse is the other.
        "noun": "place to stay",
        "books": "a room",
        "domain_words": _split(
            "accommodation, lodging, to stay, can stay, to sleep, to crash, a bed, motel, hostel"
        ),
    },
    "police": {
        "noun": "police station",
        "domain_words": _split("robbed, stolen, stole, mugged, theft"),
    },
    "restaurant": {
        "noun": "restaurant",
        "books": "a table",
        "domain_words": _split(
            "eat, eating, eatery, dine, dining, dinner, lunch, supper, meal, food, hungry, "
            "starving, a bite, cafe, grub, resto"
        ),
    },
    "taxi": {"domain_words": _split("cab, minicab, uber, a lift, a ride, pick me up, pick us up")},
    "train": {"books": "tickets", "domain_words": _split("rail, railway")},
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
_STATIONS = {
    "birmingham new street": "brum, bham",
    "cambridge": "cambs, cbg",
    "london kings cross": "kings x, kgx, ldn",
    "london liverpool street": "ldn",
}
_ENDS_OF_RIDES = {
    "addenbrookes hospital": "hospital",
    "cambridge train station": "station, train station, railway station, cambridge station",
    "parkside police station": "police station, police",
}
_AREAS = {side: f"{side}ern, {side} side" for side in ("north", "south", "east", "west")}
_AREAS["centre"] = "central, centrally, downtown, city centre, town centre, middle of town"
_FOODS = {
    "asian oriental": "asian, noodles",
    "british": "english, fish and chips, roast",
    "chinese": "dim sum, cantonese",
    "european": "european",
    "gastropub": "pub, pub food",
    "indian": "curry, tandoori, spicy",
    "italian": "pizza, pasta, pizzeria",
    "japanese": "sushi, ramen",
    "lebanese": "middle eastern",
    "mexican": "taco, burrito, spicy",
    "modern european": "european",
    "north american": "american, burger",
    "seafood": "fish",
    "spanish": "tapas",
    "thai": "spicy",
    "turkish": "kebab, middle eastern",
}
_PASTIMES = {
    "architecture": "architectural, church, old building, historic building",
    "boat": "boating, punt, punting, river trip, river tour",
    "cinema": "movie, film, movie theatre",
    "concerthall": "concert, live music, classical music, gig",
    "entertainment": "bowling",
    "multiple sports": "sport",
    "museum": "gallery, art gallery, exhibition, art",
    "nightclub": "club, clubbing, dancing, nightlife, disco",
    "park": "garden, green space, a walk, stroll, picnic",
    "swimmingpool": "pool, swim, swimming",
    "theatre": "theater, a play, a show",
}
_BY_CAR = "car park, to park, park the car, park my car, by car, have a car, my car, driving"
_HINTS: dict[tuple[str, str], dict[str, Any]] = {
    **{(place, "area"): _hints(_AREAS) for place in ("attraction", "hotel", "restaurant")},
    **{("taxi", end): _hints(_ENDS_OF_RIDES) for end in ("departure", "destination")},
    **{("train", end): _hints(_STATIONS) for end in ("departure", "destination")},
    ("attraction", "entrance fee"): {"slot_words": _split("entry, admission")},
    ("attraction", "type"): _hints(_PASTIMES),
    ("hospital", "department"): _hints({"emergency department": "a and e, emergency, casualty"}),
    ("hotel", "parking"): {"slot_words": _split(_BY_CAR)},
    ("hotel", "type"): _hints(
        {
            "guesthouse": "b and b, bnb, bed and breakfast",
            "hotel": "proper hotel, real hotel, actual hotel, normal hotel, be a hotel",
        }
    ),
    ("restaurant", "food"): _hints(_FOODS),
    ("taxi", "type"): {"slot_words": _split("vehicle")},
    ("train", "train id"): {"slot_words": _split("train number")},
}


def slot_words(domain: str, name: str) -> dict[str, Any]:
    """Return the fields that English reads of a slot, given the name that acts give it."""
    return _SLOTS[name] | _EXCEPTIONS.get((domain, name), {}) | _HINTS.get((domain, name), {})
