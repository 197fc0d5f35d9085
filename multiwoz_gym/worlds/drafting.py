"""The world that a bare table suggests, going by its columns' titles and cells."""

import math
import re
import warnings
from pathlib import Path

from multiwoz_gym.domain.values import magnitude
from multiwoz_gym.domain.world import MAX_COLUMNS, RESERVED_DOMAINS
from multiwoz_gym.worlds.cells import CURRENCY, common_unit, is_amount, known_cells, typed
from multiwoz_gym.worlds.tables import TableFile
from multiwoz_gym.worlds.world_file import LISTING, Entry, as_toml, toml_key


def _words(text: str) -> re.Pattern[str]:
    """A pattern for any of some words, in which a star stands for the rest of a word."""
    words = "|".join(text.replace("*", r"\w*").replace("_", " ").split(","))
    return re.compile(rf"\b(?:{words})s?\b")


_NAME = _words("*name,title,model,product,item,nom,nombre,nome,naam,titel,titre")
_ID = _words(
    "id,uuid,guid,sku,isbn*,ean,upc,vin,key$,index$,serial,ref,reference,number$,no$,nr$,"
    "(user|item|product|train|row)id,unnamed"
)
_CONTACT = _words(
    "*phone,tel,fax,mobile$,*mail,url,link,web*,image,photo,addr*,street,post_?code,postal,zip*,"
    "plz,lat,latitude,lon,lng,^long$,longitude,^[xy]$,coord*,geo,geom*,created,updated,timestamp"
)
_PROSE = _words("desc,description,note,comment,remark,summary,overview,^review,synopsis,bio")
_COST = _words("*price*,*cost,fare,rent,fee,charge,msrp,tuition,*preis,prix,precio,prezzo")
_LESS_IS_BETTER = _words(
    "weight,distance,mileage,duration,*time,minute,calorie,deposit,delay,stop,transfer,emission,"
    "age_rating"
)
_MORE_IS_BETTER = _words(
    "*rating,star,*score,points,capacity,battery*,bed*,bath*,rooms,seats,sleep,guest,*memory,ram,"
    "storage,speed,*power,hp,mpg,per_gallon,range,size,area(?! code),sqft,sqm,year$,warranty,"
    "salary,carat"
)
_DEPARTURE = _words("dep,depart*,leav*,start*,begin*")
_ARRIVAL = _words("arr,arriv*,end*,finish*")
_LATEST_TIME = _words("arr,arriv*,end*,finish*,open*,check_?in,duration,length,runtime")
_CLOSING_TIME = _words("clos*,until,till,last")
_CATEGORY = _words(
    "city,town,state,country,region,area,district,neighbo*,origin,destination,departure,from,to,"
    "brand,make,manufacturer,category,type,genre,cuisine,food,colou?r,author,artist,director,day,"
    "size,style,class,level,family,platform,location,language,format,material"
)
_FILING = re.compile(r"( ?\b(v?\d+|data(set)?|sheet\d*|export|final|list|my))+$")
_NO_NAME = -99


def _spaced(title: str) -> str:
    """`pricePerNight` or `price_per_night` as `price per night`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", title))).lower()


def domain_name(table: Path) -> str:
    return table.stem + "_" * (table.stem in RESERVED_DOMAINS)


def _noun(table: Path) -> str:
    """The singular of a file's stem."""
    words = _FILING.sub("", _spaced(table.stem)) or "item"
    if re.search(r"(ss|\bbus|sh|ch|x)es$", words):
        return words[:-2]
    if re.search(r"(?<!mov)(?<!\bser)(?<!spec)(?<!cook)(?<!\b\w)ies$", words):
        return words[:-3] + "y"
    return re.sub(r"(?<=\w\w)(?<![sui])(?<!\bserie)(?<!specie)(?<!\bnew)s$", "", words)


def _is_prose(title: str, values: list[str]) -> bool:
    sample = values[:200]
    return bool(_PROSE.search(title)) or sum(map(len, sample)) > 32 * len(sample)


def _is_mostly_amounts(values: list[str]) -> bool:
    return len(values) > 3 and sum(map(is_amount, values)) >= 0.75 * len(values)


def _has_words(values: list[str]) -> bool:
    sample = values[:200]
    return 2 * sum(bool(re.search(r"[^\W\d_]{2}", value)) for value in sample) > len(sample)


def _fitness_as_name(table: TableFile, column: str, values: list[str]) -> tuple[int, float]:
    """Words are better than an id. A category, a measure or a description is no name at all."""
    title, cells, noun = _spaced(column), table.columns[column], _noun(table.path)
    variety, is_whole = len(values) / len(cells), "" not in cells
    is_code = _ID.search(title) or title.endswith("code")
    is_wordy = _has_words(values) and not (is_code or _CONTACT.search(title))
    is_label = is_whole and is_wordy and not _is_prose(title, values)
    ranks = (
        title in ("name", f"{noun} name"),
        is_wordy and title in ("title", noun) and variety > 0.3,
        is_whole and (_NAME.search if is_wordy else _NAME.fullmatch)(title) and variety > 0.3,
        is_label and variety > 0.8,
        is_whole and title.endswith("address") and "mail" not in title and variety > 0.8,
        is_whole and (is_code or title == noun) and variety > 0.1,
        is_label and not _CATEGORY.search(title) and variety > 0.5,
        len(table.columns) == 1 or title == LISTING,
    )
    return next((-rank for rank, holds in enumerate(ranks) if holds), _NO_NAME), round(variety, 1)


def _role(table: TableFile, column: str, values: list[str]) -> tuple[str, str]:
    """The key under which a column is listed, and the reason."""
    title, rows = _spaced(column), len(table.row_numbers)
    if len(values) < 2:
        return "details", "it has only one value"
    if _ID.search(title):
        return "details", "an id"
    kind = typed(table, column).kind
    if kind == "yes-no":
        return "search", "yes or no"
    if kind == "time" and not _CONTACT.search(title):
        times = filter(None, typed(table, column).respelled.values())
        if _CLOSING_TIME.search(title) and min(map(magnitude, times)) < 6 * 60:
            return "details", "a bound would take its times after midnight for early ones"
        return "at_most" if _LATEST_TIME.search(title) else "at_least", "times"
    unit = common_unit(values)
    # A price with a few faulty cells is a bound too, so that loading names them.
    is_cost = _COST.search(title) and (unit is not None or _is_mostly_amounts(values))
    if is_cost or CURRENCY.search(unit or ""):
        return "at_least" if "salary" in title else "at_most", "amounts of money"
    if _CONTACT.search(title):
        return "details", "a contact or a position"
    if unit == "" and (_LESS_IS_BETTER.search(title) or _MORE_IS_BETTER.search(title)):
        return "at_most" if _LESS_IS_BETTER.search(title) else "at_least", "numbers"
    if _is_prose(title, values):
        return "details", "free text"
    is_wordy, count = _has_words(values), f"{len(values):,} values"
    most = min(rows * (0.75 if rows < 20 else 0.5), 3 * math.sqrt(rows) if is_wordy else 8)
    if _COST.search(title) and len(values) > 5:
        return "details", "as a bound it would need numbers of one unit in every cell"
    if len(values) <= most or (kind == "text" and _CATEGORY.search(title)):
        return "search", count
    return "details", count


def _draft(table: TableFile) -> tuple[Entry, dict[str, str], list[str]]:
    """The entry, the reason for each column's role, and the columns that are one too many."""
    known = {column: known_cells(cells) for column, cells in table.columns.items()}
    fitness = {column: _fitness_as_name(table, column, known[column]) for column in known}
    name = max(known, key=fitness.__getitem__)
    name = LISTING if fitness[name][0] == _NO_NAME else name
    others = [c for c in known if known[c] and c not in (name, table.untitled)]
    roles = {column: _role(table, column, known[column]) for column in others}
    by_need = sorted(roles, key=lambda c: (roles[c][0] == "details", roles[c][0] == "search"))
    surplus = by_need[MAX_COLUMNS - 1 :]
    entry: Entry = {"noun": _noun(table.path), "name": name}
    for column, (key, _) in roles.items():
        if column not in surplus:
            entry.setdefault(key, []).append(column)
    times = [column for column in roles if roles[column][1] == "times" and column not in surplus]
    ends = [[c for c in times if end.search(_spaced(c))] for end in (_DEPARTURE, _ARRIVAL)]
    if all(ends) and ends[0][0] != ends[1][0]:
        entry["journey"] = [ends[0][0], ends[1][0]]
    return entry, {column: reason for column, (_, reason) in roles.items()}, surplus


def draft_entry(table: TableFile) -> Entry:
    """Return what a world file would say of a table."""
    entry, _, surplus = _draft(table)
    if surplus:
        warnings.warn(
            f"{table.path}: a domain has up to {MAX_COLUMNS} columns, so these are left out: "
            f"{surplus}. To choose others, edit the file that `multiwoz-gym draft-world` writes.",
            stacklevel=1,
        )
    return entry


_EXPLANATIONS = {
    "search": "Users wish for one of these columns' values.",
    "at_most": "They give an upper bound for these, which hold numbers or times.",
    "at_least": "They give a lower bound for these.",
    "details": "They only ask about these.",
}
_OPTIONAL_KEYS = """
# Every search gives these columns, and an offer must wait for them.
required = []

# To let users book, give each detail of a booking a kind or a list of options.
# booking = { day = "weekday", at = "time", people = "count", seat = ["aisle", "window"] }

# These put the dialogues into better English, and name columns that are text whatever they hold.
# labels = { ram = "memory" }
# units = { weight = "kg" }
# synonyms = { area = { center = "centre" } }
# text = ["floor"]
"""


def draft_text(table: TableFile, rows: str, encoding: str = "") -> str:
    """Return a world file with comments, given the table's path from that file."""
    entry, reasons, surplus = _draft(table)
    name = entry["name"]
    naming = "The column by which one is offered."
    if name not in table.columns:
        naming = "No column looks like a name, so the rows are numbered."
    lines = [
        "# Each column's role is a guess from its title and its cells. Move those that are wrong.",
        f"[{toml_key(domain_name(table.path))}]",
        f"rows = {as_toml(rows)}  # {len(table.row_numbers):,} rows, "
        f"from row {table.row_numbers[0]} of the file on.",
        *[f"encoding = {as_toml(encoding)}"] * bool(encoding),
        f"noun = {as_toml(entry['noun'])}  # What English calls one of them.",
        f"name = {as_toml(name)}  # {naming}",
    ]
    for key, explanation in _EXPLANATIONS.items():
        lines += ["", f"# {explanation}", f"{key} = ["]
        lines += [f"    {as_toml(c)},  # {reasons[c]}" for c in entry.get(key, ())]
        lines += ["]"]
    if "journey" in entry:
        lines += ["", "# One that ends after midnight meets no bound on its end."]
        lines += [f"journey = {as_toml(entry['journey'])}"]
    if ignored := [c for c in table.columns if c != name and c not in reasons] + surplus:
        lines += ["", f"# These are empty, untitled, or beyond the limit of {MAX_COLUMNS} columns:"]
        lines += [f"# {as_toml(ignored)}"]
    return "\n".join([*lines, _OPTIONAL_KEYS])
