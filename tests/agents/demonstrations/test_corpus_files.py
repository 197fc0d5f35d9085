import hashlib
import json
import os
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from multiwoz_agents.demonstrations import corpus, vectorise
from multiwoz_agents.demonstrations.corpus import read_corpus
from multiwoz_gym import InputError


def zipped(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"data/{name}.json", content)
    return path


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.encode("utf-8-sig"), id="byte-order mark"),
        pytest.param(lambda text: text.encode("utf-16"), id="UTF-16"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode(), id="Windows line ends"),
        pytest.param(lambda text: text.replace('"3"', "3").encode(), id="numbers"),
        pytest.param(lambda text: text.replace('"3"', "3.0").encode(), id="decimal numbers"),
        pytest.param(
            lambda text: text.replace('at": "09:15', 'at": "9:15').encode(), id="short times"
        ),
        pytest.param(
            lambda text: (
                text.replace('"train"', '"Train"')
                .replace('"speaker": "user"', '"Speaker": "USER "')
                .replace('"day": "monday"', '"Day": " Monday"')
                .encode()
            ),
            id="case and spaces",
        ),
    ],
)
def test_a_file_as_users_save_it_reads_like_the_clean_one(save, dialogues, corpus_file, tmp_path):
    clean = json.dumps(dialogues, indent=1, ensure_ascii=False)
    path = tmp_path / "mes données.JSON"
    path.write_bytes(save(clean))
    assert path.read_bytes() != clean.encode()
    assert read_corpus(path) == read_corpus(corpus_file)


def test_a_windows_code_page_is_refused_with_the_mend(dialogues, tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(dialogues, ensure_ascii=False), "cp1252")
    with pytest.raises(InputError, match="JSON in UTF-8"):
        read_corpus(tmp_path / "old.json")


def test_an_archive_reads_like_the_bare_list(corpus_file, tmp_path):
    archive = zipped(tmp_path / "data.zip", ontology="{}", dialogues=corpus_file.read_bytes())
    assert read_corpus(archive) == read_corpus(corpus_file)
    assert {name: len(split) for name, split in read_corpus(archive).items()} == {
        "train": 20,
        "validation": 10,
        "test": 5,
    }


def test_a_state_may_leave_out_or_reorder_its_slots(dialogues, corpus_file, write_corpus):
    for turn in dialogues[0]["turns"][::2]:
        filled = [pair for pair in turn["state"]["train"].items() if pair[1]]
        turn["state"] = {"train": dict(reversed(filled))}
    sparse = read_corpus(write_corpus(dialogues, "sparse.json"))
    assert json.dumps(sparse) == json.dumps(read_corpus(corpus_file))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([], "is empty"),
        ({"PMUL0001.json": {"goal": {}, "log": []}}, "original format"),
        ([{"dialogue_id": "PMUL0001.json", "services": [], "turns": []}], "original format"),
        ([{"dataset": "sgd", "data_split": "train", "turns": []}], "from the data set 'sgd'"),
        ({"learning_rate": 1}, "does not hold a list"),
        ([{"turns": []}], "Dialogue 1 .* lacks 'data_split'"),
        ([{"data_split": "train", "turns": []}], "no system turn"),
        (["hello"], "'hello' stands where an object should"),
    ],
)
def test_the_wrong_file_gets_its_cause_and_the_mend(content, cause, write_corpus):
    with pytest.raises(InputError, match=f"{cause}.*unified format"):
        read_corpus(write_corpus(content))


def test_a_misspelt_slot_is_named(dialogues, write_corpus):
    dialogues[3]["turns"][0]["state"]["train"]["leaveat"] = "10:00"
    with pytest.raises(InputError, match=r"Dialogue 4 .* no slot 'leaveat'"):
        read_corpus(write_corpus(dialogues))


def test_an_unknown_intent_is_named(dialogues, write_corpus):
    dialogues[0]["turns"][1]["dialogue_acts"]["binary"][0]["intent"] = "ask"
    with pytest.raises(InputError, match="no intent 'ask'"):
        read_corpus(write_corpus(dialogues))


def test_missing_empty_and_cut_off_files_are_told_apart(corpus_file, tmp_path):
    whole = zipped(tmp_path / "data.zip", dialogues=corpus_file.read_bytes()).read_bytes()
    contents = {
        "is empty": b"",
        "neither a whole zip archive nor JSON in UTF-8": whole[:-40],
        "is damaged": whole[:80] + bytes(40) + whole[120:],
        "original format": zipped(tmp_path / "old.zip", data="{}").read_bytes(),
        "has no dialogues.json": zipped(tmp_path / "other.zip", notes="{}").read_bytes(),
    }
    for cause, content in contents.items():
        (tmp_path / "broken.zip").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            read_corpus(tmp_path / "broken.zip")
    with pytest.raises(InputError, match="does not exist"):
        read_corpus(tmp_path / "absent.zip")


def test_an_archive_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    archive = zipped(tmp_path / "data.zip", dialogues=" " * 3 * 2**20)
    monkeypatch.setattr(corpus, "MAX_UNPACKED_BYTES", 2**20)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(InputError, match="take 3 MiB, and the limit is 1 MiB"):
        read_corpus(archive)


def places(node):
    keys = list(node) if isinstance(node, dict) else range(len(node))
    for key in keys:
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data(), wrong=st.sampled_from([None, 7, "", "?:", [], [1], {}, {"a": 1}]))
def test_any_wrong_field_is_refused_clearly_or_vectorises(data, wrong, dialogues, write_corpus):
    damaged = json.loads(json.dumps(dialogues[:1]))
    node, key = data.draw(st.sampled_from(list(places(damaged))))
    node[key] = wrong
    try:
        (split,) = read_corpus(write_corpus(damaged)).values()
    except InputError as error:
        assert "Dialogue 1" in str(error)
    else:
        assert len(vectorise(split)) == 2


@pytest.fixture
def hub(corpus_file, tmp_path):
    """A stand-in for the Hugging Face Hub that holds the corpus."""
    pytest.importorskip("huggingface_hub")
    content = zipped(tmp_path / "data.zip", dialogues=corpus_file.read_bytes()).read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.server.requests.append(self.command)
            known = self.path == "/datasets/ConvLab/multiwoz21/resolve/main/data.zip"
            self.send_response(200 if known and self.server.working else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.working = [], True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def read_from(hub, tmp_path):
    """In a new process, since the Hub's client reads its address when it is imported."""
    inherited = {name: value for name, value in os.environ.items() if "HF_" not in name}
    address = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "127.0.0.1"}
    private = {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_DISABLE_TELEMETRY": "1"}
    code = f"from {read_corpus.__module__} import read_corpus; print(*read_corpus('multiwoz21'))"
    return subprocess.run(
        [sys.executable, "-c", code],
        env=inherited | address | private,
        capture_output=True,
        text=True,
    )


def test_the_corpus_is_downloaded_once(hub, tmp_path):
    assert read_from(hub, tmp_path).stdout == "train validation test\n"
    assert "GET" in hub.requests
    hub.requests.clear()
    assert read_from(hub, tmp_path).stdout == "train validation test\n"
    assert hub.requests == []


def test_a_failed_download_says_what_to_do(hub, tmp_path):
    hub.working = False
    message = read_from(hub, tmp_path).stderr.splitlines()[-1]
    assert "InputError: Can't download data.zip" in message
    assert "give its path" in message
