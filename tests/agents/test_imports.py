"""The lowest parts of the package import each other in one direction."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import multiwoz_agents

PACKAGE = Path(multiwoz_agents.__file__).parent


def imported_names(file):
    """Imports inside functions and those for type checkers count too."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_loading_runs_and_settings_are_in_no_circle():
    imports = defaultdict(set)
    for file in PACKAGE.rglob("*.py"):
        part = file.relative_to(PACKAGE).with_suffix("").parts[0]
        ours = [name for name in imported_names(file) if name.startswith("multiwoz_agents.")]
        imports[part] |= {name.split(".")[1] for name in ours} - {part}
    reached, waiting = {}, ["loading", "runs", "settings"]
    while waiting:
        part = waiting.pop()
        reached[part] = imports[part]
        waiting += imports[part] - reached.keys()
    order = list(TopologicalSorter(reached).static_order())  # A circle raises CycleError.
    assert order.index("settings") < order.index("runs") < order.index("loading")
