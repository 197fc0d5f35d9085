"""Every class and function that the reference shows has a docstring with all its parameters."""

import re
from pathlib import Path

import pytest

griffe = pytest.importorskip("griffe")
yaml = pytest.importorskip("yaml")

ROOT = Path(__file__).parents[2]
ENTRIES = re.findall(
    r"^::: (\S+)\n((?: .*\n)*)", (ROOT / "docs" / "reference.md").read_text("utf-8"), re.MULTILINE
)
PARAMETERS_LEFT_OUT = ("Tools", "env_method", "part", "script")


@pytest.fixture(scope="module")
def packages():
    loader = griffe.GriffeLoader(search_paths=[ROOT, ROOT / "agents"], allow_inspection=False)
    for package in ("multiwoz_gym", "multiwoz_agents"):
        loader.load(package)
    return loader.modules_collection


def shown(item, members=None, filters=("!^_",)):
    """The classes and functions that mkdocstrings lists for an entry."""
    if item.is_class or item.is_function:
        yield item
    if item.is_class or item.is_module:
        for name, member in item.all_members.items():
            if members is not None:
                is_listed = name in members
            else:
                is_own = name not in item.imports or name in (item.exports or ())
                is_listed = is_own and not any(re.search(each[1:], name) for each in filters)
            # mkdocstrings passes over a name that it can't trace, such as one bound in a tuple.
            if is_listed and member.kind.value in ("class", "function"):
                yield from shown(member, filters=filters)


def undocumented(item):
    if item.docstring is None:
        return ["a docstring"]
    signature = item.members.get("__init__") if item.is_class else item
    # A dataclass has no `__init__` in the source, and documents its fields instead.
    if signature is None or not signature.lineno or item.name in PARAMETERS_LEFT_OUT:
        return []
    # The tools' docstrings are in Google's style.
    sections = [
        s for way in ("sphinx", "google") for s in item.docstring.parse(way, warnings=False)
    ]
    told = {p.name.lstrip("*") for s in sections if s.kind.value == "parameters" for p in s.value}
    return [p.name for p in signature.parameters if p.name not in {*told, "self", "cls", "_"}]


@pytest.mark.parametrize(("path", "written"), ENTRIES, ids=[path for path, _ in ENTRIES])
def test_what_an_entry_shows_is_documented(packages, path, written):
    options = (yaml.safe_load(written) or {}).get("options", {})
    items = list(shown(packages[path], options.get("members"), options.get("filters", ["!^_"])))
    assert items
    assert {item.path: lacks for item in items if (lacks := undocumented(item))} == {}
