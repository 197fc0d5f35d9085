"""The numbers of the domains, slots and values that ConvLab's own rules mention."""

from multiwoz_gym.cambridge import ontology
from multiwoz_gym.domain.codes import COMMON_VALUES
from multiwoz_gym.domain.values import DAYS

DOMAIN_NAMES = (*ontology.DOMAINS, "general")
ATTRACTION, HOSPITAL, HOTEL, POLICE, RESTAURANT, TAXI, TRAIN = range(len(ontology.DOMAINS))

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
SLOT_NAMES = ("none", "NotBook", "ref", "choice", *ontology.OWN_SLOTS)
NAME, AREA, PRICE_RANGE = map(SLOT_NAMES.index, ("name", "area", "pricerange"))
DAY, PEOPLE, STAY, TIME = map(SLOT_NAMES.index, ("day", "people", "stay", "time"))
DEPARTURE, DESTINATION = map(SLOT_NAMES.index, ("departure", "destination"))
LEAVE_AT, ARRIVE_BY = map(SLOT_NAMES.index, ("leaveAt", "arriveBy"))
BOOKING_DETAILS = (PEOPLE, DAY, STAY, TIME)

# Counts of matches go up to the number of trains.
COUNTS = tuple(map(str, range(3000)))
NUMBERS = COUNTS[:100]
SAME_AREAS = tuple(f"same area as the {domain}" for domain in ontology.DOMAINS)
SAME_PRICES = tuple(f"in the same price range as the {domain}" for domain in ontology.DOMAINS)
PLACES = tuple(f"the {domain}" for domain in ontology.DOMAINS)

# The database and the goals add their strings after these.
FIRST_VALUES = (
    *(*COMMON_VALUES, *COUNTS, "the same", "the same day", "cambridge"),
    *(*DAYS, *SAME_AREAS, *SAME_PRICES, *PLACES, *ontology.TAXI_ROW.values()),
)
THE_SAME, SAME_DAY, TOWN = map(FIRST_VALUES.index, ("the same", "the same day", "cambridge"))
# Each of these begins a run: add a weekday or a domain.
MONDAY, SAME_AREA_AS, SAME_PRICE_AS = (
    FIRST_VALUES.index(run[0]) for run in (DAYS, SAME_AREAS, SAME_PRICES)
)

# What the evaluator makes of a value that the system gives.
IGNORED, VALID, INVALID = range(3)
