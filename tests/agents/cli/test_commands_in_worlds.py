"""Every command that plays dialogues takes a world, and names it in what it writes."""

import csv
import io
import json
import shutil

import pytest

pytest.importorskip("sb3_contrib")

from multiwoz_agents.cli.play import _allowed, parse_action
from multiwoz_gym import load_world

TINY = "steps=256", "num_envs=16", "checkpoints=1", "dev_dialogues=10", "demo_dialogues=20"
CONVLAB_SCORES = "strict", "inform_f1", "inform f1", "complete"


@pytest.fixture
def train(cli, tmp_path):
    def run(name, *options):
        flags = [f"--{setting}" for setting in (*TINY, "test_dialogues=0")]
        cli("train", *flags, "--out", tmp_path / name, *options)
        return tmp_path / name

    return run


@pytest.fixture
def awkward(tmp_path):
    """A world whose names would be commands to a terminal, a browser or a spreadsheet."""
    rows = [
        (f"<script>[bold]\x1b[2J{n}", f"=1+{n % 2}\x07", f"x\ny{n % 3}", n, n) for n in range(12)
    ]
    with (tmp_path / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("Name", "Kind, or\x1bsort", "a b", "a_b", "<i>"), *rows])
    path = tmp_path / "=<b>|odd.toml"
    path.write_text(
        '["<b>[red]\\u001b Odd"]\nrows = "rows.csv"\nname = "Name"\n'
        'search = ["Kind, or\\u001bsort", "a b"]\ndetails = ["a_b", "<i>"]\n'
    )
    return path


def edit(table):
    table.write_text(table.read_text().replace("red", "pink"))


def test_a_run_is_played_in_its_world_and_an_edit_is_told(cli, train, bikes):
    run, before = train("run", "--world", bikes), load_world(bikes).hash
    for command in (("evaluate", run), ("compare", "serving", run)):
        shown = cli(*command, "--dialogues", 20)
        assert before in shown and "bikes.csv" in shown and "edited" not in shown
        assert not any(score in shown for score in CONVLAB_SCORES)
    assert "the world bikes.csv" in cli("play", run)
    edit(bikes)
    with pytest.warns(UserWarning, match="has been edited"):
        assert "before it was edited" in " ".join(cli("evaluate", run, "--dialogues", 5).split())
        result = json.loads(cli("evaluate", run, "--dialogues", 5, "--json"))
    assert (result["trained_world_hash"], result["world_hash"]) == (before, load_world(bikes).hash)
    with pytest.raises(SystemExit, match="about Cambridge"):
        cli("evaluate", "serving", "--world", bikes, "--demos", "multiwoz21")


def test_compare_takes_groups_of_one_world_and_refuses_two(cli, train, bikes, tmp_path):
    for seed in (0, 1):
        train(f"group/{seed}", "--world", bikes, "--seed", seed)
    result = json.loads(cli("compare", tmp_path / "group", "random", "--dialogues", 20, "--json"))
    assert (result["a"]["seeds"], result["b"]["world_hash"]) == (2, load_world(bikes).hash)
    assert "served" in result["differences"] and "strict_success" not in result["differences"]
    with pytest.raises(SystemExit, match="two worlds"):
        cli("compare", tmp_path / "group", train("other", "--world", "generated:1"))
    edit(bikes)
    train("group/2", "--world", bikes, "--seed", 2)
    with pytest.raises(SystemExit, match="differ in more than their seeds"):
        cli("compare", tmp_path / "group", "random")


def test_a_sweep_varies_the_world_and_trains_again_after_an_edit(cli, bikes, tmp_path):
    (file := bikes.with_suffix(".toml")).write_text(
        '[bike]\nrows = "bikes.csv"\nname = "name"\nsearch = ["colour"]'
    )

    def sweep():
        options = "--seeds", 0, "--dialogues", 5, "--workers", 1, "--out", tmp_path / "sweep"
        shown = cli("sweep", *TINY, f"world={file},generated:1", "--preset", "short", *options)
        assert load_world(file).hash in shown and "strict" not in shown
        return len(list(tmp_path.glob("sweep/runs/*/scores.json")))

    assert [sweep(), sweep()] == [2, 2]
    edit(bikes)
    assert sweep() == 3
    cli("curves", tmp_path / "sweep", "--table", tmp_path / "curves.csv")
    first = next(csv.DictReader(io.StringIO((tmp_path / "curves.csv").read_text())))
    assert "served" in first
    assert first["environment"] == f"MultiWOZ-v1, the world bikes.toml ({load_world(file).hash})"


def test_a_minari_export_names_and_recovers_its_world(cli, bikes, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    monkeypatch.chdir(bikes.parent)
    options = "--agent", "serving", "--world", bikes.name, "--dialogues", 3
    cli("export", "minari", "ours/bikes-v0", *options)
    monkeypatch.chdir(tmp_path)
    dataset, world = minari.load_dataset("ours/bikes-v0"), load_world(bikes)
    assert dataset.storage.metadata["world_hash"] == world.hash
    assert dataset.recover_environment().unwrapped.world == world
    assert dataset[0].actions.shape[1] == len(world.action_names)


def test_an_imitation_export_of_a_run_names_its_world(cli, train, bikes, tmp_path):
    serialize = pytest.importorskip("imitation.data.serialize")
    run, folder = train("run", "--world", bikes), tmp_path / "export"
    cli("export", "imitation", folder, "--agent", run, "--dialogues", 3)
    record = json.loads((folder / "world.json").read_bytes())
    assert record["world_hash"] == load_world(bikes).hash
    assert serialize.load(folder)[0].obs.shape[1] == len(record["observation_names"])


def test_a_person_plays_a_world_by_its_own_acts(cli, bikes, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("? recommend\nbikes-recommend-name\nquit\n"))
    shown = cli("play", "--world", bikes, "--seed", 0, "--words")
    assert "`? bikes`" in shown and "hotel" not in shown
    assert "bikes-recommend(name=Rider" in shown and shown.count("Rider") >= 2


def test_every_act_of_an_awkward_world_can_be_typed(awkward):
    world = load_world(awkward)
    legal = world.action_space().sample() >= 0
    chosen = [parse_action(name, legal, world).nonzero()[0] for name in _allowed(legal, world)]
    assert [bit for (bit,) in chosen] == list(range(len(legal)))


def test_a_cell_stays_text_wherever_it_is_shown(cli, train, awkward, tmp_path, monkeypatch):
    run = train("run", "--world", awkward)
    monkeypatch.setattr("sys.stdin", io.StringIO("?\n" + "\n" * 20))
    shown = [
        cli("play", "--world", awkward, "--seed", 0, "--words"),
        cli("play", "serving", "--world", awkward, "--seed", 0, "--words"),
        cli("evaluate", run, "--dialogues", 5, "--transcripts", tmp_path / "page.html"),
    ]
    assert all("[red]\\x1b" in text and text.replace("\n", "").isprintable() for text in shown)
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b&gt;" in page and not any(tag in page for tag in ("<b>", "<i>", "<script>"))
    monkeypatch.chdir(tmp_path)
    shutil.move(run, "@run")
    assert "<" not in cli("curves", "@run")
    cli("curves", "@run", "--table", "table.csv", "--plot", "plot.svg")
    with open("table.csv", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)
