"""The closed set of values that a goal on the compiled engine can hold."""

from functools import cache

from multiwoz_gym.cambridge.codes import NUMBERS
from multiwoz_gym.cambridge.database import column_values
from multiwoz_gym.cambridge.goal_statistics import goal_values
from multiwoz_gym.cambridge.goal_values import TIME_SLOTS

# The cuisines that MultiWOZ's users ask for in a `fail_info`, and that Cambridge lacks.
_UNSERVED_FOODS = """
afghan, afternoon tea, australasian, australian, austrian, barbeque, basque, belgian, bistro,
brazilian, canapes, cantonese, caribbean, catalan, christmas, corsica, creative, crossover, cuban,
danish, eastern european, english, eritrean, fusion, german, greek, halal, hungarian, indonesian,
irish, jamaican, kosher, latin american, light bites, malaysian, middle eastern, modern american,
modern eclectic, modern global, molecular gastronomy, moroccan, new zealand, north african,
north indian, northern european, panasian, persian, polish, polynesian, romanian, russian,
scandinavian, scottish, singaporean, south african, south indian, sri lankan, steakhouse, swedish,
swiss, the americas, traditional, tuscan, unusual, vegetarian, venetian, welsh, world
"""
_TIMES = [f"{h:0{digits}}:{m:02}" for digits in (2, 1) for h in range(25) for m in range(60)]


@cache
def representable_values(domain: str, slot: str) -> dict[str, None]:
    """Return the values that a slot can be given, in a fixed order."""
    values = ["dontcare", *goal_values(domain, slot), *column_values(domain, slot)]
    if slot in TIME_SLOTS:
        values += _TIMES
    elif slot in ("people", "stay", "stars"):
        values += NUMBERS
    elif slot == "food":
        values += map(str.strip, _UNSERVED_FOODS.split(","))
    elif domain == "taxi" and slot in ("departure", "destination"):
        values += goal_values("taxi", "departure") + goal_values("taxi", "destination")
        for place in ("attraction", "hotel", "restaurant"):
            values += representable_values(place, "name")
    return dict.fromkeys(values)
