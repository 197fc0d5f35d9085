import json
import runpy
from pathlib import Path

from multiwoz_gym import load_world

EXAMPLES = Path(__file__).parents[2] / "examples"
convert = runpy.run_path(str(EXAMPLES / "sgd_worlds.py"))["main"]


def test_the_example_world_opens():
    campsite = load_world(EXAMPLES / "campsites/campsites.toml").domains["campsite"]
    found = campsite.search({"setting": "coast", "pitch": "tent", "price": "14"})
    assert [campsite.row(number)["name"] for number in found] == ["Gull Point"]


def test_a_folder_in_the_schema_guided_layout_becomes_worlds(tmp_path):
    slots = ["inn_name", "city", "has_wifi", "phone"]
    find = {"name": "Find", "is_transactional": False, "required_slots": ["city"]}
    book = {"name": "Book", "is_transactional": True, "required_slots": ["inn_name", "date"]}
    rest = {"optional_slots": {"has_wifi": "dontcare"}, "result_slots": slots}
    service = {
        "service_name": "Inns_1",
        "slots": [{"name": name, "possible_values": []} for name in [*slots, "date"]],
        "intents": [find | rest, book | rest],
    }
    row = dict(zip(slots, ["Mill", "Ely", "True", "+44 1"], strict=True))
    frame = {"service": "Inns_1", "service_call": {"method": "Find"}, "service_results": [row] * 2}
    (train := tmp_path / "sgd/train").mkdir(parents=True)
    (train / "schema.json").write_text(json.dumps([service]))
    (train / "dialogues_001.json").write_text(json.dumps([{"turns": [{"frames": [frame]}]}]))
    convert(tmp_path / "sgd", tmp_path / "out")
    inn = load_world(tmp_path / "out/Inns_1/world.toml").domains["Inns_1"]
    assert [slot.role for slot in inn.slots] == ["name", "search", "search", "detail", "booking"]
    assert (inn.size, inn.row(0), inn.required) == (1, row | {"has_wifi": "yes"}, ("city",))


def test_each_schema_guided_service_with_a_search_becomes_a_world(shared, tmp_path):
    convert(shared / "worlds/sgd.zip", tmp_path)
    domains = {
        path.name: load_world(path / "world.toml").domains[path.name] for path in tmp_path.iterdir()
    }
    assert len(domains) == 32
    unbooked = {name for name, domain in domains.items() if not domain.booking}
    assert unbooked == {"Flights_2", "Flights_3", "Movies_2", "Travel_1", "Weather_1"}
