"""Numbers, times and the size of a party, rewritten in digits."""

import re

from multiwoz_gym.text.values import NUMBER_WORDS

_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_NUMBERS = {word: number for number, word in enumerate([*NUMBER_WORDS, *_TEENS.split()])}
_TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50}
_UNITS = "people|nights?|tickets|adults?|child|kid|stars?|days?|weeks?|guest|[ap]m|oclock|thirty"
_COMPANION = (
    "(?:wife|husband|partner|girlfriend|boyfriend|gf|bf|friend|mate|colleague|sister|brother|mum"
    "|mom|mother|dad|father|daughter|son|fiancee?|boss|niece|nephew|grandson|granddaughter|missus)"
)
_MEMBERS = (
    "(?:adults?|grown ups|kids?|child|children|friends?|mates|colleagues|coworkers|others|boys"
    "|girls|sons|daughters|teens|teenagers|grandchildren|grandkids|little ones|toddlers?|students)"
)
_ME = r"(?:me|myself|i)"
_MEMBER = (
    rf"(?:(?:my |our |the )?\d+ {_MEMBERS}|(?:my|our|a|1) (?:\w+ )?{_COMPANION}"
    rf"|the (?:missus|wife)|{_ME}"
    r"|(?:my|our|a|the) (?:child|kid|baby|toddler|teenager)|(?:her|him)(?=,| and)"
    r"|(?:my|our|her|his|both) (?:grand)?(?:parents|mothers))"
)
_TOGETHER = r"go|going|come|coming|travell?ing|visiting|dinner|lunch|stay|staying|eat|be|im|here"
_PARTY = re.compile(
    rf"\b(?:(?:{_TOGETHER}) with )?{_MEMBER}(?:(?:,? and |,? plus | ?\+ ?|,? ){_MEMBER})*\b"
)
_HOUR = r"(?<![\d:.])([01]?\d|2[0-4])"

# Each is applied in turn, after number words have become digits.
_REWRITES = (
    (r"\b(?:12 )?(?:noon|mid ?day)\b", "12:00pm"),
    (r"\b(?:a )?quarter of an hour\b", "15 minutes"),
    (r"\b(?:a )?half (?:an )?hour\b", "30 minutes"),
    (r"\b(?:an|one) hour\b", "1 hour"),
    (r"\bmidnight\b", "23:59"),
    (rf"{_HOUR}(?:[.h]| ?: ?)([0-5]\d)(?!\d)", r"\1:\2"),
    (rf"{_HOUR} ?(?:oclock|h|hrs|uhr)\b(?! (?:before|earl|later))", r"\1:00"),
    (r"(?<![\w:\u00a3$])([01]\d|2[0-3])([0-5][05])(?: ?hrs| hours)?\b", r"\1:\2"),
    (r"\b(at|by|after|before|around|the) (\d)([0-5]\d)(?!\d)", r"\1 \2:\3"),
    (rf"{_HOUR}([0-5]\d) ?([ap]m)\b", r"\1:\2\3"),
    (rf"\bhalf (?:past )?{_HOUR}\b(?::00)?", r"\1:30"),
    (rf"{_HOUR} and (?:a )?half\b", r"\1:30"),
    (r"\b(?:a )?quarter(?= (?:past|after|to|till) \d)", "15"),
    (rf"\b(5|10|15|20|25) (?:minutes )?(?:past|after) {_HOUR}\b(?::00)?", r"\2:0\1"),
    (r":0(\d\d)\b", r":\1"),
    (rf"{_HOUR} (00|15|20|30|40|45|50)\b(?![:.]\d| (?![ap]m)(?:{_UNITS}))", r"\1:\2"),
    (rf"{_HOUR}(?= ?(?:[ap]m|ish)\b| in the (?:morning|afternoon|evening)| at night)", r"\1:00"),
    (r"(\d+:\d\d) ?ish\b", r"around \1"),
    (r"(:\d\d) ([ap]m)\b", r"\1\2"),
    (r"(\d) ?\*", r"\1 stars "),
    (r"(pounds|quid|\u00a3\d+|much|costs?|price)((?: is it| is| for)?) a night", r"\1\2 per night"),
    (r"\b(?:a )?couple (?:of )?(?=nights|days|tickets|people)", "2 "),
    (
        (
            r"\b(?:a single|a|single|just the|only the) (?=night\b|tickets\b"
            r"|adult\b)(?!night (?:out|cl))"
        ),
        "1 ",
    ),
    (r"\b(\d)n\b", r"\1 nights"),
    (r"\b(\d)p\b", r"\1 people"),
    (r"\bovernight\b", "1 night"),
    (r"\b(?:a|1)(?: whole| full)? week\b(?! (?:on|from|today))", "7 nights"),
    (r"\b(?:a fortnight|2 weeks)\b", "14 nights"),
    (
        r"\b(?:an|1) (?:extra|additional) (night|people|tickets)|\banother (night|people)",
        r"1 more \1\2",
    ),
    (r"\b(\d+|one) more(?= (?:(?:is|are|will be) )?(?:join|com)\w+)", r"\1 more people"),
    (
        r"\b(\d+|one) (?:of us|people) (?:\w+ )?(?:(?:drop|pull)\w+ out|cant \w+)",
        r"\1 fewer people",
    ),
    (r"\bone(?= (?:more|fewer) people)", "1"),
    (
        rf"\b(?:my|our|a) {_COMPANION}(?:s| is| will be) (?:com|join)ing(?: us| too| as well)+",
        "1 more people",
    ),
    (r"\b(?:were|we are) (?:now |down to |up to )+(\d+)\b(?! people|:)", r"\1 people"),
    (r"\b(\d+) returns\b", r"\1 tickets"),
    (r"\b(?:both of us|us 2|we 2|a couple(?! of))\b", "2 people"),
    (r"\b(?:the |all )?(\d+) of us\b|\bthe (\d+) of them\b", r"\1\2 people"),
    (r"\b(?:cancel|remove|drop) (?:1|one of the|my \w+s) (tickets|night)s?\b", r"1 fewer \1"),
    (r"\b(?:party|family|group|total) of (\d+)\b(?! (?:nights?|days))(?: people)?", r"\1 people"),
    (rf"\b(?:we are|were|we will be|well be) (\d+)\b(?![:.]\d| (?:{_UNITS}|years))", r"\1 people"),
    (
        (
            r"\b(?:(?:just|only)(?: for)? (?:me|myself|her|him)|me only"
            r"|(?:^|(?<=, ))(?:for )?(?:me|myself)(?=\W*$|\.)|(?:just|only) the one(?=\W*$| please"
            r"| for me)|by myself|on my own|alone|solo)\b(?! and (?!i\b)|,? my| plus)"
        ),
        "1 people",
    ),
)


def with_digits(text: str) -> str:
    """Return a text with "half past seven" as `7:30`, and "my wife and I" as `2 people`.

    :param text: A line in its plain spelling.
    """
    words = "|".join(_NUMBERS)
    text = re.sub(rf"\b({'|'.join(_TENS)})(?: ({'|'.join(NUMBER_WORDS)}))?\b", _tens, text)
    text = re.sub(rf"\b(?!one\b)({words})(?=(?:ish)?\b)", lambda n: str(_NUMBERS[n[1]]), text)
    # "One" is more often a pronoun.
    counting = rf"\bone(?= (?:more |extra )?(?:{_UNITS}|[134][05])\b)|^one(?=\W*$|,| please)"
    text = re.sub(counting, "1", text)
    after = r"(?=\W*$|[,.]| (?:on|at|please|for|and|thanks|if)\b)"
    text = re.sub(
        rf"\b(?<!the )(for|just|only|at|by|after|around|half|past|quarter to|\d to) one{after}",
        r"\1 1",
        text,
    )
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
        text = re.sub(rf"\b(15) (?:to|till) {_HOUR}\b(?::00)?", _quarter_to, text)
    return _PARTY.sub(_party, text)


def _tens(found: re.Match[str]) -> str:
    return str(_TENS[found[1]] + _NUMBERS.get(found[2], 0))


def _quarter_to(found: re.Match[str]) -> str:
    return f"{int(found[2]) - 1 or 12}:45"


def _party(found: re.Match[str]) -> str:
    """Add a party up, if the words say who all of it are."""
    members = re.findall(rf"\b{_MEMBER}\b", found[0])
    if re.match(
        r",? (?:and|plus) (?:my|our|her|his|both|some|their) ", found.string[found.end() :]
    ):
        return found[0]
    has_me = any(re.fullmatch(_ME, member) for member in members)
    if has_me and (
        all(re.fullmatch(_ME, member) for member in members)
        or not re.search(r"and|plus|\+", found[0])
    ):
        return found[0]
    with_me = not has_me and " with " in found[0] and "adult" not in found[0]
    only_children = re.search(
        r"kid|child|boys|girls|teen|little|toddler|sons|daughters", members[0]
    )
    if not (has_me or "adult" in found[0] or (with_me and not only_children)):
        return found[0]
    sizes = [
        int(number[0])
        if (number := re.search(r"\d+", member))
        else 1 + bool(re.search("parents|mothers", member))
        for member in members
    ]
    verb = found[0].split()[0] + " as " if with_me else ""
    return f"{verb}a party of {sum(sizes) + with_me} people"
