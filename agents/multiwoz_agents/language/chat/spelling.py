"""One plain spelling for a typed line: lower case, no shorthand, and typos mended."""

import difflib
import re
import string
import unicodedata
from collections import Counter
from functools import cache, lru_cache

from multiwoz_agents.language.chat import lexicon
from multiwoz_gym.cambridge.database import TABLES, column_values
from multiwoz_gym.text.utterances import tidy
from multiwoz_gym.words import mined_templates

_SHORTHAND = {
    "please": "pls|plz|plse|pleas|pse",
    "thanks": "thx|thnx|thanx|thks|tnx|ty|tysm|ta|cheers|thank (?:you|u)|thankyou|gracias|merci",
    "yes": "y|ye+s*|yea+h*|yep+|yup|ya|yah|yeh|aye|yse|ys|si|oui|ja|affirmative|\U0001f44d",
    "no": "no+pe?|nah|naw|noo+|^n$|negative",
    "ok": "o+k+a*y*|k+|oki|okey|alright|all right|okie",
    "you": "u",
    "the": "teh|hte|th",
    "not": "nto",
    "to": "2(?= (?:stay|eat|go|book|do|see|get|be|leave)\\b)",
    "one": (
        "(?:(?<=er )|(?<=that )|(?<=this )|(?<=which ))1(?= ?(?:[?.,]"
        "|$))(?<!after 1)(?<!number 1)(?<!make that 1)"
    ),
    "are": "r",
    "with": r"w(?=/| \w)",
    "without": "w/o",
    "and": "n(?= )|nd|adn",
    "for": "fr|fro|fo(?= )",
    "from": "frm|form|fom",
    "how": "hw",
    "what": "wat|wht|wot|waht",
    "whats": "wats|whts|wots|what is",
    "dont": "do not|dnt|don t",
    "doesnt": "does not|dosent|dosnt|doesent",
    "people": "ppl|pple|pax|persons?|peoples(?! portrait)|peeps|pers|guests|heads|passengers?",
    "nights": "nites?|nts|(?<=1 )nt|nigths?",
    "tickets": "tix|tkts?|seats?|ticket",
    "number": r"num|nr|nmbr|numbr|(?<=phone )no|(?<=ref )no",
    "address": "addr|addy|add?res+e?",
    "postcode": "post ?code|postal code|zip(?: ?code)?",
    "phone": "tel|ph|fone|telephone",
    "wifi": "wi ?-? ?fi|internet|wlan|wireless",
    "centre": "cent(?:er|ral|rally|rum)|ctr|ce?ntr|downtown",
    "restaurant": "restaurants|rest[aeou]*r[aeou]+nte?s?|resto|restaraunts?",
    "guesthouse": "guest ?-?houses?|bnb",
    "cambridge": "cambs|cbg|camb|cam(?! river)",
    "saint": r"st\.?(?= (?:john|mary|cath|barn))",
    "street": "st",
    "station": "stn",
    "stansted": "stanstead",
    "tomorrow": "tmrw|tmr|tomoz|tomm?orr?ow|2moro|tmw",
    "tonight": "2ni(?:te|ght)|tonite",
    "today": "2day",
    "monday": "mon|mondays",
    "tuesday": "tues?|tuesdays",
    "wednesday": "weds?(?! (?:like|love|prefer|rather|be|need|want|better|also|really))|wednesdays",
    "thursday": "thur?s?|thursdays",
    "friday": "fri|fridays",
    "saturday": "(?<!i )(?<!we )sat(?! nav| down)|saturdays",
    "sunday": "(?<!the )sun|sundays",
    "after": "aftr|aft",
    "before": "b4",
    "arrive": "arr",
    "depart": "dep",
    "moderate": "mod",
    "book": "bok|bk|buk|boook",
    "taxi": "taxy|txi|taksi|taxie",
    "leicester": "lester",
    "five": "fiev|fvie",
    "hotel": "htl|hotels|motel|hostel",
    "anything": "anythin|anythng",
    "nothing": "nothin|nuthin|nowt",
    "something": "smth|sth|somethin|somthing",
    "oclock": "o clock",
}
_SHORTHANDS = [
    (re.compile(rf"(?<!\w)(?:{short})(?!\w)"), word) for word, short in _SHORTHAND.items()
]
_KEYWORDS = """
    north south east west centre cheap expensive moderate moderately hotel guesthouse restaurant
    train taxi attraction museum college theatre cinema nightclub swimming parking wifi book booking
    reserve reservation cancel change people nights stars tickets table room address phone postcode
    reference number price leave leaving depart departing arrive arriving after before tomorrow
    tonight morning afternoon evening dinner lunch breakfast entrance hospital police station
    food free park another instead return please thanks matter recommend three seven eight
    architecture entertainment gallery accommodation confirm earlier later somewhere from
    four nine eleven twelve fifteen thirty forty half quarter
"""
# Each is one slip from a keyword, and too rare in the templates to be known from them.
_REAL_WORDS = """
    africa alexandra america architect asia attract attractive barking board brought caroline carry
    catherine chance charge cheat cheer christian christina christine claire clown colleague diver
    drowning eats eighth eighty expense expenses extensive funny georgia grain greet hospitality
    hovel hunting intentionally interaction korea lantern lather latter launch layer leather mights
    moaning mourning packing parting perking policy polite poll polo pride prime prize referee roses
    seen seventh seventy sever sheets sooth sought stairs stare statin stating steven tabled tablet
    tale terrain thee threw trading trail trainer vietnam winner plane
"""
_COMMON_COUNT = 4
_MIN_SIMILARITY = 0.82


def plain(text: str) -> str:
    """Return a text in lower case, without accents, apostrophes, hyphens in words or shorthand.

    :param text: A line that a person typed, or a name from the database.
    """
    text = unicodedata.normalize("NFKD", tidy(text).lower())
    text = "".join(letter for letter in text if not unicodedata.combining(letter))
    text = (
        re.sub(r"['\"]", "", text.replace("we'd", "we would"))
        .replace("&", " and ")
        .replace("@", " at ")
    )
    text = re.sub(r"-+>|\u2192", " to ", text)
    text = re.sub(r"(?<=[a-z])-(?=\w)|(?<=\w)-(?=[a-z])|(?<=[a-z])/(?!o\b)", " ", text)
    text = re.sub(r"\b([ap])\.m\b\.?", r"\1m", text)
    text = re.sub(r"\b(\d{1,2})(?=(?:ppl|pax|people|nights?|nts?|stars?|tix)\b)", r"\1 ", text)
    for short, word in _SHORTHANDS:
        text = short.sub(word, text)
    return " ".join(text.split())


def respell(line: str) -> str:
    """Return a line in its plain spelling, with slips in the words that matter mended.

    :param line: What a person typed.
    """
    return plain(re.sub(r"\b[a-z]{4,}\b", lambda word: _mended(word[0]), plain(line)))


def is_common(word: str) -> bool:
    """Return whether people often use a word in dialogues like these.

    :param word: A word in its plain spelling.
    """
    return word in _common_words()


@lru_cache(maxsize=2**12)
def _mended(word: str) -> str:
    keywords = _keywords()
    stem = re.sub("(?:s|ed|ing|ly)$", "", word)
    if any(
        is_common(form) or form in keywords for form in (word, stem, stem + "e") if len(form) > 3
    ):
        return word
    # People seldom mistype the first letter, and rhymes such as "mouth" differ in it.
    near = sorted(key for key in keywords if key[0] == word[0] and abs(len(key) - len(word)) < 4)
    slips = _slips(word)
    for keyword in near:
        # Too many words are one letter from a short one, so that must keep its letters.
        if (keyword in slips or keyword + "s" in slips) and (
            len(keyword) > 4 or set(keyword) == set(word)
        ):
            return keyword if keyword in slips else keyword + "s"
    close = difflib.get_close_matches(word, near, 1, _MIN_SIMILARITY) if len(word) > 6 else []
    return close[0] if close else word


def _slips(word: str) -> set[str]:
    """Return every spelling with one letter dropped, added, changed or swapped with the next."""
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    return {
        head + letter + tail[skipped:]
        for head, tail in cuts
        for letter in ("", *string.ascii_lowercase)
        for skipped in (0, 1)
    } | {head + tail[1::-1] + tail[2:] for head, tail in cuts}


@cache
def _keywords() -> frozenset[str]:
    columns = ("name", "food", "day", "departure", "department")
    cells = " ".join(
        cell for d in TABLES for column in columns for cell in column_values(d, column)
    )
    return frozenset([*_KEYWORDS.split(), *re.findall("[a-z]{4,}", plain(cells))])


@cache
def _common_words() -> frozenset[str]:
    text = " ".join(template.text for template in mined_templates()).lower()
    counts = Counter(re.findall("[a-z]+", re.sub(r" ?' ?| (?=n't)", "", text)))
    phrases = str([value for name, value in vars(lexicon).items() if name.isupper()])
    common = (word for word, count in counts.items() if count >= _COMMON_COUNT)
    return frozenset([*common, *_REAL_WORDS.split(), *_SHORTHAND, *re.findall("[a-z]+", phrases)])
