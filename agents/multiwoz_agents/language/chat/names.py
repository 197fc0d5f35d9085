"""The ways in which people shorten the names of places."""

from collections import defaultdict
from functools import cache

from multiwoz_agents.language.chat.quantities import with_digits
from multiwoz_agents.language.chat.spelling import plain
from multiwoz_gym.cambridge.database import column_values

PLACE_DOMAINS = ("restaurant", "hotel", "attraction")

_JOINING = "a and at b by co de du el from j la of on the"
# Any number of these say only what kind of place it is, or where.
_GENERIC = """
    art arts bar bed boat breakfast cafe cambridge centre chinese church cinema city club coffee
    college country curry family food fun gallery galleries garden gardens good great guesthouse
    high hotel house kitchen little lodge museum nightclub noodle north old one outdoor park pizza
    pizzeria place play pool pools punting restaurant river street takeaway theatre time university
    burger tandoori luck book exhibition 2 7 12
"""
# One of these alone is likelier to be plain English than a name.
_ORDINARY = """
    abbey all alpha antiques arms ask autumn bangkok bistro brasserie bridge castle causeway charlie
    cherry chop classical contemporary copper corn county cow ditton don exchange express fen folk
    fusion golden gourmet green grill grounds hall hedges hinton history holiday holy home hong hut
    india inn jesus johns junction kettle king kings land learner lucky man marys milton missing
    moon oak palace parkside peoples pitch portraits press prince print queen rest rice riverside
    royal saint saints salsa schools science scott shop soul spice standard star steakhouse stop
    technology travellers tree ugly village water whale wine wok worth yard ali lan williams
    queens shanghai seoul sussex chan baba luca archaeology anthropology
"""
_NICKNAMES = {
    "the fitz": "the fitzwilliam museum",
    "botanical garden": "cambridge university botanic gardens",
    "botanical gardens": "cambridge university botanic gardens",
    "called the place": "the place",
    "the place nightclub": "the place",
    "the good luck": "the good luck chinese food takeaway",
    "good luck chinese": "the good luck chinese food takeaway",
    "a and b": "a and b guest house",
    "ask italian": "ask restaurant",
    "trinity": "trinity college",
    "queens": "queens' college",
    "museum of archaeology and anthropology": "museum of archaelogy and anthropology",
}


@cache
def places_by_phrase() -> dict[str, tuple[tuple[str, str], ...]]:
    """Return the domain and name of each place that a phrase may mean, the likeliest first."""
    joining, generic = set(_JOINING.split()), set(_GENERIC.split())
    unspecific = joining | generic | set(_ORDINARY.split())
    found, exact = defaultdict(list), {}
    for domain in PLACE_DOMAINS:
        for name in column_values(domain, "name"):
            words = with_digits(plain(name)).split()
            exact[" ".join(words)] = [(domain, name)]
            exact |= {nick: [(domain, name)] for nick, meant in _NICKNAMES.items() if meant == name}
            phrases = {nickname for nickname, meant in _NICKNAMES.items() if meant == name}
            for start in range(len(words)):
                for end in range(start + 1, len(words) + 1):
                    run = words[start:end]
                    whole = end == len(words) and words[:start] in ([], ["the"])
                    telling = set(run) - (unspecific if len(run) == 1 else joining | generic)
                    trimmed = joining.isdisjoint((run[0], run[-1]))
                    if (telling and trimmed) or (whole and len(run) > 1 and name != "the place"):
                        phrases.add(" ".join(run))
            for phrase in phrases:
                found[phrase].append((domain, name))
    return {
        phrase: tuple(sorted(exact.get(phrase, places), key=lambda place: len(place[1])))
        for phrase, places in found.items()
    }
