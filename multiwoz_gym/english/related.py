"""Everyday words that stand for one another. A slot whose label has one is cued by the rest."""

# The words before a colon call for those after it, too, but not the other way round.
_GROUPS = """
address: located, situated, location, street, road
age: old
area, district, region, neighbourhood, neighborhood: part of town, side of town, location, located
arrival, arrive: arrives, arriving, arr, gets in, get in, getting in, reaches, lands, landing
brand, maker, manufacturer, make: made by
capacity: holds, seats, fits, accommodates
closing: closes, close
day, date, weekday
departure, depart, leave, origin: departs, departing, dep, leaves, leaving, pick up, pickup
destination: arrives, arriving, drop off, going, bound
duration, travel time, journey time: takes, take, lasts, lasting, long
food, cuisine: serves, serving
kids, children
memory, ram
opening, open: opens
people, person, persons, guest, guests, passenger, passengers, adult, adults: party, ticket, seat
platform, operating system: runs
phone, telephone: tel, call, contact, reach, reached, ring, dial, number
postcode, postal code, zip, zip code
price, cost, fare, fee, rate, rent: priced, costing, charge, admission, entry, pricing
price, cost: budget, spend, how much
price, cost: pricey, costly, affordable, inexpensive, bargain, luxury, upscale, upmarket
processor, cpu: chip
quantity, qty: unit, item
rating: rated
reference: ref, confirmation, booking number, booking code, booking id, reservation number
start: starts, starting, begins
type, kind, category
website, site, url, web
weight: weighs, weighing
wifi, internet, wireless
"""
RELATED: dict[str, tuple[str, ...]] = {}
for _line in _GROUPS.strip().splitlines():
    for _word in _line.partition(":")[0].split(", "):
        RELATED[_word] = (*RELATED.get(_word, ()), *_line.replace(":", ",").split(", "))

SIMILAR_VALUES = {
    "cheap": ("inexpensive", "budget friendly", "low cost", "low priced"),
    "moderate": ("mid priced", "mid range", "reasonably priced"),
    "expensive": ("high end", "upscale", "upmarket", "pricey", "pricey side"),
}

CURRENCIES = {"£": "pound", "gbp": "pound", "€": "euro", "eur": "euro", "$": "dollar"}
CURRENCIES |= {"usd": "dollar", "¥": "yen", "quid": "pound"}
_UNITS = CURRENCIES | {"min": "minute", "hr": "hour", "kilo": "kg", "kilogram": "kg"}
_UNITS |= {"kilometre": "km", "kilometer": "km", "percent": "%", "yr": "year", "★": "star"}
_UNITS |= dict.fromkeys(RELATED["people"], "people") | {"\u2b50": "star", "of you": "people"}
_UNITS |= {"gig": "gb", "gigabyte": "gb"}


def unit_of(word: str) -> str:
    """Return the one spelling of a unit in lower case, such as `pound` for `£` or `pounds`."""
    return _UNITS.get(word) or _UNITS.get(one := word.removesuffix("s") or word, one)
