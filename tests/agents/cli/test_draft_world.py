import pytest

from multiwoz_agents.cli import main
from multiwoz_gym import load_world

TABLE = 'name,"a ""b"" # c",ref,price\\,x\nCafé,red,1,$3,\nMill,red,2,$4,\nInn,blue,3,$5,\n'


@pytest.mark.parametrize("out", [None, "elsewhere/draft.toml"])
def test_the_draft_is_the_world_of_the_bare_table(tmp_path, monkeypatch, out):
    monkeypatch.chdir(tmp_path)
    (table := tmp_path / "my [old] inns.v2.csv").write_text(TABLE, "utf-8")
    main(["draft-world", table.name, *(["--out", out] if out else [])])
    assert load_world(out or "my [old] inns.v2.toml").hash == load_world(table).hash


def test_the_draft_keeps_numbered_rows_and_a_journey(tmp_path):
    (table := tmp_path / "ferries.csv").write_text("leaves,arrives\n9:00,11:00\n23:00,1:00\n")
    main(["draft-world", str(table)])
    assert load_world(tmp_path / "ferries.toml") == load_world(table)


def test_a_users_file_is_never_overwritten(tmp_path):
    (tmp_path / "inns.csv").write_text(TABLE, "utf-8")
    (tmp_path / "inns.toml").write_text("mine")
    with pytest.raises(SystemExit, match="already exists"):
        main(["draft-world", str(tmp_path / "inns.csv")])
    assert (tmp_path / "inns.toml").read_text() == "mine"


def test_the_draft_keeps_the_encoding(tmp_path):
    (tmp_path / "inns.csv").write_text(TABLE, "cp1252")
    main(["draft-world", str(tmp_path / "inns.csv"), "--encoding", "cp1252"])
    assert load_world(tmp_path / "inns.toml").domains["inns"].row(0)["name"] == "Café"


def test_the_draft_of_a_table_that_is_too_wide_names_what_it_leaves_out(tmp_path):
    rows = [",".join(f"{start}{n}" for n in range(40)) for start in "cxy"]
    (tmp_path / "wide.csv").write_text("\n".join(rows))
    with pytest.warns(UserWarning, match="up to 32 columns.*'c39'"):
        bare = load_world(tmp_path / "wide.csv")
    main(["draft-world", str(tmp_path / "wide.csv")])
    assert len(load_world(tmp_path / "wide.toml").domains["wide"].columns) == 32
    assert load_world(tmp_path / "wide.toml") == bare
    assert '"c39"]' in (tmp_path / "wide.toml").read_text()
