"""A bare table gives a sensible world."""

import pytest

from multiwoz_gym import InputError, load_world


def roles(world):
    (domain,) = world.domains.values()
    return {slot.key: slot.role for slot in domain.slots}


def drafted(folder, columns, stem="things"):
    rows = [columns, *([str(cell(n)) for cell in columns.values()] for n in range(40))]
    (folder / f"{stem}.csv").write_text("\n".join(map("\t".join, rows)), "utf-8")
    return load_world(folder / f"{stem}.csv")


def test_each_column_gets_the_role_that_a_person_would_give_it(tmp_path):
    columns = {
        "id": (lambda n: n, "detail"),
        "ownerId": (lambda n: n % 3, "detail"),
        "host name": (lambda n: f"Host {n % 20}", "detail"),
        "hotel_name": (lambda n: f"Hotel {n // 2}", "name"),
        "city": (lambda n: f"Town {n % 30}", "search"),
        "board": (lambda n: ("half", "full")[n % 2], "search"),
        "has phone": (lambda n: n % 2, "search"),
        "floor": (lambda n: n % 4, "search"),
        "pricePerNight": (lambda n: 50 + n, "at_most"),
        "breakfast": (lambda n: f"€{n}", "at_most"),
        "rating": (lambda n: n / 8, "at_least"),
        "arrives": (lambda n: f"10:{n:02}", "at_most"),
        "leaves": (lambda n: f"9:{n:02}", "at_least"),
        "closes at": (lambda n: ("22:00", "1:00")[n % 2], "detail"),
        "room": (lambda n: 100 + n, "detail"),
        "bedrooms": (lambda n: n % 4, "at_least"),
        "phone": (lambda n: 5550100 + n % 3, "detail"),
        "zip": (lambda n: f"0123{n % 3}", "detail"),
        "latitude": (lambda n: 52 + n % 3, "detail"),
        "about": (lambda n: f"A long and winding account of hotel number {n % 3}", "detail"),
        "country": (lambda n: "Wales", "detail"),
        "empty": (lambda n: "", None),
    }
    world = drafted(tmp_path, {title: cell for title, (cell, _) in columns.items()}, "hotels")
    assert roles(world) == {title: role for title, (_, role) in columns.items() if role}


@pytest.mark.parametrize(
    ("titles", "name"),
    [
        (["sku", "email", "thing", "kind"], "thing"),
        (["sku", "email", "dish", "kind"], "dish"),
        (["email", "sku", "kind"], "sku"),
        (["kind"], "kind"),
        (["sku", "address", "kind"], "address"),
        (["city", "description", "kind"], "listing"),
        (["Listing", "kind"], "Listing"),
    ],
)
def test_the_name_is_words_where_there_are_any_and_else_an_id(tmp_path, titles, name):
    cells = {"sku": "AB{}".format, "email": "to{}@x.example".format, "kind": lambda n: "ab"[n % 2]}
    cells |= {"city": lambda n: f"Town {n % 25}", "Listing": str}
    world = drafted(tmp_path, {title: cells.get(title, "Soup {}".format) for title in titles})
    assert roles(world)[name] == "name"


@pytest.mark.parametrize(
    ("stem", "domain", "noun"),
    [
        ("laptops", "laptops", "laptop"),
        ("Night-Buses (2)", "Night-Buses (2)", "night bus"),
        ("city_libraries", "city_libraries", "city library"),
        ("movies", "movies", "movie"),
        ("laptop_data_v2", "laptop_data_v2", "laptop"),
        ("Sheet1", "Sheet1", "item"),
        ("general", "general_", "general"),
    ],
)
def test_the_domain_is_the_files_stem(tmp_path, stem, domain, noun):
    assert drafted(tmp_path, {"name": str}, stem).domains[domain].noun == noun


def test_a_flight_that_lands_after_midnight_is_not_an_early_one(tmp_path):
    (tmp_path / "flights.csv").write_text("flight,departs,arrives\nA1,7:00,9:00\nB2,23:00,1:00\n")
    found = load_world(tmp_path / "flights.csv").matches("flights", {"arrives": "10:00"})
    assert [row["flight"] for row in found] == ["A1"]


@pytest.mark.parametrize("sign", ["", "£"])
def test_a_price_in_words_is_read_with_a_warning(tmp_path, sign):
    (tmp_path / "fairs.csv").write_text(f"name,price\nA,Free\nB,{sign}5\nC,TBC\nD,{sign}9\n")
    with pytest.warns(UserWarning, match="reads 'Free' as 0, 'TBC' as unknown"):
        world = load_world(tmp_path / "fairs.csv")
    assert [row["name"] for row in world.matches("fairs", {"price": "5"})] == ["A", "B"]


def test_free_among_times_is_refused(tmp_path):
    (tmp_path / "fairs.csv").write_text("name,starts\nA,9:00\nB,Free\n")
    (tmp_path / "w.toml").write_text('[fair]\nrows="fairs.csv"\nname="name"\nat_least=["starts"]')
    with pytest.warns(UserWarning, match="Free"), pytest.raises(InputError, match="not a time"):
        load_world(tmp_path / "w.toml")


def test_a_faulty_cell_does_not_turn_a_price_into_text(tmp_path):
    with pytest.raises(InputError, match="row 5, column 'price'"):
        drafted(tmp_path, {"name": str, "price": lambda n: "#DIV/0!" if n == 3 else n})


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("laptops", {"id": "detail", "family": "search", "price": "at_most", "design": "detail"}),
        ("airports", {"iata": "detail", "state": "search", "latitude": "detail"}),
        ("sf_restaurants", {"phone": "detail", "food": "search", "allowedforkids": "search"}),
    ],
)
def test_real_tables(shared, table, expected):
    found = roles(load_world(shared / f"worlds/{table}.csv"))
    assert found.items() >= {"name": "name", **expected}.items()
