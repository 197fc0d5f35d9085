"""Make a world of each service of the Schema-Guided Dialogue data set that has a search.

    python examples/sgd_worlds.py dstc8-schema-guided-dialogue sgd-worlds
    multiwoz-gym train --world sgd-worlds/Hotels_1/world.toml

The first argument is the data set's folder or a zip of it (Rastogi et al., 2020; CC BY-SA 4.0, as
the worlds then are). It has no tables, so a service's rows are those that its dialogues found.
"""

import csv
import json
import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from multiwoz_gym import World, load_world
from multiwoz_gym.worlds import save_world

Rows = list[dict[str, str]]

NAME = re.compile(r"(?!.*(station|airport|theater))\w+_name|title")
# Where no slot is a name. Any other such service numbers its rows, as trains do.
OTHER_NAMES = {"Banks": "account_type", "Hotels": "address", "Weather": "city"}
NOUNS = {"Banks": "account", "Buses": "bus", "Calendar": "event", "Media": "film", "Music": "song"}
NOUNS |= {"RentalCars": "car", "Services": "provider", "Travel": "sight", "Weather": "forecast"}
COUNT = re.compile(
    r"number_of_(?!beds|baths)\w+|\w+_(size|length)|num_passengers|passengers|travelers"
)


def files(source: Path, pattern: str) -> Iterator[Any]:
    if source.is_dir():
        yield from (json.loads(path.read_bytes()) for path in sorted(source.rglob(pattern)))
        return
    with zipfile.ZipFile(source) as archive:
        names = sorted(name for name in archive.namelist() if fnmatch(Path(name).name, pattern))
        yield from (json.loads(archive.read(name)) for name in names)


def booking_kind(slot: dict[str, Any], booked: Rows) -> str | list[str]:
    name = slot["name"]
    if COUNT.fullmatch(name):
        return "count"
    if name.endswith(("date", "time")):
        return "weekday" if name.endswith("date") else "time"
    return slot["possible_values"] or sorted({row[name] for row in booked if name in row})[:8]


def world(service: dict[str, Any], results: dict[str, Rows]) -> World | None:
    family, intents = service["service_name"].split("_")[0], service["intents"]
    by_use = sorted(intents, key=lambda intent: -len(results[intent["name"]]))
    search = next((intent for intent in by_use if not intent["is_transactional"]), None)
    transaction = next((intent for intent in by_use if intent["is_transactional"]), None)
    booked = results[transaction["name"]] if transaction else []
    if not search or not (rows := results[search["name"]] or booked):
        return None

    columns = [c for c in search["result_slots"] if any(c in row for row in rows)]
    # A search only echoes the number of people, so that belongs to the booking.
    columns = [column for column in columns if not COUNT.fullmatch(column)]
    name = next(filter(NAME.fullmatch, columns), OTHER_NAMES.get(family, "number"))
    asked = [*transaction["required_slots"], *transaction["optional_slots"]] if transaction else []
    details = [
        slot for slot in asked if slot not in search["result_slots"] or COUNT.fullmatch(slot)
    ]
    # A booking needs a detail, so one that has none takes a column that the user chooses.
    details = details or [s for s in asked if re.search("time|subtitle", s)][:1] or asked[-1:]
    kinds = {s["name"]: booking_kind(s, booked) for s in service["slots"] if s["name"] in details}
    columns = [column for column in columns if column not in details and column != name]

    table = dict.fromkeys(tuple(row.get(c, "") for c in (name, *columns)) for row in rows)
    wishes = [*search["required_slots"], *search["optional_slots"]]
    noun = NOUNS.get(family, family.lower().removesuffix("s"))
    entry = {
        "rows": "rows.csv",
        "noun": noun,
        "name": name,
        "search": [column for column in columns if column in wishes],
        "required": [column for column in columns if column in search["required_slots"]],
        "details": [column for column in columns if column not in wishes],
        **{f"booking.{slot}": kind for slot, kind in kinds.items() if kind},
    }
    with TemporaryDirectory() as folder:
        with open(f"{folder}/rows.csv", "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerow([name, *columns])
            for number, (own_name, *cells) in enumerate(table, start=1):
                csv.writer(file).writerow([own_name or f"{noun[0].upper()}{number:04}", *cells])
        lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in entry.items()]
        world_file = Path(folder, "world.toml")
        world_file.write_text("\n".join([f"[{service['service_name']}]", *lines]), "utf-8")
        return load_world(world_file)


def main(source: Path, out: Path) -> None:
    services = {s["service_name"]: s for schema in files(source, "schema.json") for s in schema}
    if not services:
        sys.exit(f"{source} holds no schema.json.")
    results: dict[str, dict[str, Rows]] = defaultdict(lambda: defaultdict(list))
    for dialogues in files(source, "dialogues_*.json"):
        for frame in (f for d in dialogues for turn in d["turns"] for f in turn["frames"]):
            if call := frame.get("service_call"):
                results[frame["service"]][call["method"]] += frame["service_results"]
    for name, service in sorted(services.items()):
        if made := world(service, results[name]):
            print(f"{save_world(made, out / name)}: {made.domains[name].size:,} rows")
        else:
            print(f"{name} has no search, or no dialogue that found anything.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
