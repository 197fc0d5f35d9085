"""Generated worlds are fixed by their seeds, and vary in all that a world file can say."""

import hashlib

from multiwoz_gym import load_world
from multiwoz_gym.worlds import save_world

WORLDS = [load_world(f"generated:{seed}") for seed in range(100)]
DOMAINS = [domain for world in WORLDS for domain in world.domains.values()]


def test_a_seed_fixes_its_world():
    hashes = [world.hash for world in WORLDS]
    assert len(set(hashes)) == len(hashes)
    assert hashlib.sha256("".join(hashes).encode()).hexdigest()[:16] == "b3c7204d18d7e880"
    assert WORLDS[7].source == "generated:7"


def test_a_world_file_can_say_each_of_them(tmp_path):
    for seed, world in enumerate(WORLDS[:40]):
        assert load_world(save_world(world, tmp_path / str(seed))).hash == world.hash


def test_they_vary():
    assert {len(world.domains) for world in WORLDS} >= {1, 2, 3, 7}
    sizes, widths = [d.size for d in DOMAINS], [len(d.columns) for d in DOMAINS]
    assert 20 <= min(sizes) < 25 and 1800 < max(sizes) <= 2000
    assert min(widths) <= 3 and max(widths) >= 24
    for holds in (
        lambda d: d.required,
        lambda d: d.nearest,
        lambda d: d.overnight.any(),
        lambda d: d.booking,
        lambda d: d.having("search"),
        lambda d: len(d.values(d.name_slot)) < d.size,
        lambda d: any("" in cells for cells in d.cells.values()),
        lambda d: "ref" in d.columns,
        lambda d: "choice" in d.columns,
        lambda d: any("-" in key for key in d.columns),
    ):
        assert {bool(holds(domain)) for domain in DOMAINS} == {True, False}
    assert {(slot.role, slot.kind) for domain in DOMAINS for slot in domain.slots} >= {
        *(("search", kind) for kind in ("text", "number", "yes-no")),
        *(("detail", kind) for kind in ("text", "number", "time", "yes-no")),
        *((role, kind) for role in ("at_most", "at_least") for kind in ("number", "time")),
        *(("booking", kind) for kind in ("text", "count", "time", "weekday")),
    }
