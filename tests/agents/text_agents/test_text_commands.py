import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from multiwoz_agents.cli import main
from multiwoz_agents.text_agents import load_text_agent
from multiwoz_gym.text.calls import read_call

KEY = "sk-made-up-for-this-test"


class ScriptedServer(BaseHTTPRequestHandler):
    """The script behind OpenAI's API. `server.status_of` says which requests fail."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        status = self.server.status_of(len(self.server.requests))
        answer = {"error": {"message": f"Down, for {self.headers['Authorization']}"}}
        if status == 200:
            answer = {"choices": [{"message": self.message(request)}]}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def message(self, request):
        reply = self.server.script(request["messages"], request["tools"])
        if not (call := read_call(reply)):
            return {"role": "assistant", "content": reply}
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        calls = [{"id": "x", "type": "function", "function": function}]
        return {"role": "assistant", "content": None, "tool_calls": calls}

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedServer) as own:
        own.requests, own.script = [], load_text_agent("script")
        url = f"http://127.0.0.1:{own.server_port}/v1"
        own.command = ["evaluate", "openai:desk", "--base-url", url, "--dialogues", "4", "--json"]
        threading.Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
        yield own
        own.shutdown()


def scores(capsys, *command):
    main(list(map(str, command)))
    result = json.loads(capsys.readouterr().out)
    return {name: result[name] for name in ("served", "turns", "tool_calls", "tool_errors")}


def test_a_server_that_falters_scores_as_its_agent_does(server, capsys):
    server.status_of = lambda number: {2: 429, 5: 500}.get(number, 200)
    direct = scores(capsys, "evaluate", "script", "--dialogues", 4, "--json")
    assert scores(capsys, *server.command) == direct
    assert direct["served"] == 1
    messages = max((request["messages"] for request in server.requests), key=len)
    calls = [call for message in messages for call in message.get("tool_calls", ())]
    assert [c["id"] for c in calls] == [m["tool_call_id"] for m in messages if m["role"] == "tool"]
    assert {type(call["function"]["arguments"]) for call in calls} == {str}


def test_an_outage_ends_the_run_and_it_goes_on_later_without_a_key_stored(server, tmp_path, capsys):
    journal, transcripts = tmp_path / "journal.jsonl", tmp_path / "dialogues.html"
    command = [*server.command, "--concurrency", "1", "--journal", str(journal)]
    server.status_of = lambda number: 503 if journal.read_text() else 200
    with pytest.raises(SystemExit, match="gave no reply") as stop:
        main(command)
    assert len(journal.read_text().splitlines()) == 1
    server.status_of, opening = lambda number: 200, server.requests[0]
    assert scores(capsys, *command, "--transcripts", transcripts)["served"] == 1
    assert server.requests.count(opening) == 1
    assert KEY not in f"{stop.value} {journal.read_text()} {transcripts.read_text()}"


def test_a_function_of_ones_own_is_scored_and_its_text_stays_text(tmp_path, monkeypatch, capsys):
    (tmp_path / "own_desk.py").write_text("def reply(messages, tools):\n    return '<b>Hi</b>'\n")
    monkeypatch.syspath_prepend(tmp_path)
    options = ["--env", "MultiWOZText-v1", "--dialogues", "2", "--trials", "2"]
    main(["evaluate", "own_desk:reply", *options, "--transcripts", str(tmp_path / "all.html")])
    assert "pass^2" in capsys.readouterr().out
    assert "&lt;b&gt;Hi" in (tmp_path / "all.html").read_text()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("evaluate script --error-rate 0.1", "doesn't apply"),
        ("evaluate script --env MultiWOZ-v1", "drop --env"),
        ("evaluate script --temperature 1", "takes no temperature"),
        ("evaluate rules --trials 2", "only applies"),
        ("evaluate rules --env MultiWOZText-v1", "no text agent"),
        ("export chats unwritten.jsonl --demos x", "only applies"),
    ],
)
def test_options_that_cannot_apply_are_refused(command, cause):
    with pytest.raises(SystemExit, match=cause):
        main(command.split())


def test_exported_chats_load_as_a_data_set_and_replace_no_file(tmp_path):
    path = tmp_path / "chats.jsonl"
    main(["export", "chats", str(path), "--dialogues", "5"])
    chats = list(map(json.loads, path.read_text().splitlines()))
    assert [chat["messages"][-1]["role"] for chat in chats] == ["assistant"] * 5
    with pytest.raises(SystemExit, match="already exists"):
        main(["export", "chats", str(path)])
    datasets = pytest.importorskip("datasets")
    loaded = datasets.Dataset.from_json(str(path), cache_dir=str(tmp_path / "cache"))
    assert list(loaded) == chats
