"""The numbers that stand for domains, intents, slots and the values that rules mention."""

from multiwoz_gym.domain import ontology
from multiwoz_gym.domain.goal_values import DAYS

DOMAIN_NAMES = (*ontology.DOMAINS, "general")
ATTRACTION, HOSPITAL, HOTEL, POLICE, RESTAURANT, TAXI, TRAIN, GENERAL = range(len(DOMAIN_NAMES))
NO_DOMAIN = -1

INTENT_NAMES = (
    *("inform", "request", "recommend", "select", "book", "offerbook", "nooffer", "nobook"),
    *("bye", "reqmore", "greet", "thank", "welcome"),
)
INFORM, REQUEST, RECOMMEND, SELECT, BOOK, OFFERBOOK, NOOFFER, NOBOOK, BYE, REQMORE = range(10)
THANK = INTENT_NAMES.index("thank")

# Slots go by their goal names, as they do for the user: a train's day and a booking's are one.
UNIFIED_SLOTS = {
    domain: {
        "none": "none",
        "NotBook": "NotBook",
        "ref": "ref",
        **{ontology.goal_name(domain, slot): slot for slot in ontology.SLOTS.get(domain, ())},
    }
    for domain in DOMAIN_NAMES
}
SLOT_NAMES = tuple(dict.fromkeys(slot for slots in UNIFIED_SLOTS.values() for slot in slots))
NO_SLOT, NOT_BOOK, REF, CHOICE = map(SLOT_NAMES.index, ("none", "NotBook", "ref", "choice"))
NAME, AREA, PRICE_RANGE = map(SLOT_NAMES.index, ("name", "area", "pricerange"))
DAY, PEOPLE, STAY, TIME = map(SLOT_NAMES.index, ("day", "people", "stay", "time"))
DEPARTURE, DESTINATION = map(SLOT_NAMES.index, ("departure", "destination"))
LEAVE_AT, ARRIVE_BY = map(SLOT_NAMES.index, ("leaveAt", "arriveBy"))
TRAIN_ID, DEPARTMENT = map(SLOT_NAMES.index, ("trainID", "department"))
BOOKING_DETAILS = (PEOPLE, DAY, STAY, TIME)

UNSURE_VALUES = ("?", "dontcare", "none", "no")
# Counts of matches go up to the number of trains.
COUNTS = tuple(map(str, range(3000)))
NUMBERS = COUNTS[:100]
SAME_AREAS = tuple(f"same area as the {domain}" for domain in ontology.DOMAINS)
SAME_PRICES = tuple(f"in the same price range as the {domain}" for domain in ontology.DOMAINS)
PLACES = tuple(f"the {domain}" for domain in ontology.DOMAINS)
# No rule depends on which taxi comes, so these stand in for it until acts are spelled out.
TAXI_ROW = {"car type": "some car", "phone": "00000000000"}

# The database and the goals add their strings after these.
FIRST_VALUES = (
    *("", *UNSURE_VALUES, "any", "not available", "the same", "the same day", "cambridge"),
    *("unknown", *COUNTS, *DAYS, *SAME_AREAS, *SAME_PRICES, *PLACES, *TAXI_ROW.values()),
)
EMPTY, UNKNOWN, DONTCARE, NONE, NO, ANY, NOT_AVAILABLE, THE_SAME, SAME_DAY, CAMBRIDGE = range(10)
NOT_KNOWN = FIRST_VALUES.index("unknown")
"""What `MultiWOZ-v1` says for a cell that the database doesn't know."""
# Each of these begins a run: add a number, a weekday or a domain.
ZERO, MONDAY, SAME_AREA_AS, SAME_PRICE_AS, THE_PLACE = (
    FIRST_VALUES.index(run[0]) for run in (NUMBERS, DAYS, SAME_AREAS, SAME_PRICES, PLACES)
)

# What the evaluator makes of a value that the system gives.
IGNORED, VALID, INVALID = range(3)
