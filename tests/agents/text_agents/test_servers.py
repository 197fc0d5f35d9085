"""The script behind OpenAI's API, dressed in what real servers send."""

import json
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from multiwoz_agents.cli import main
from multiwoz_agents.text_agents import load_text_agent
from multiwoz_gym.text.calls import read_call

KEY = "sk-made-up-for-this-test"
THOUGHT = "Is it the Nirala, on 01223000000? Or is nothing free? " * 100
USAGE = {"prompt_tokens": 100, "completion_tokens": 10}


class Handler(BaseHTTPRequestHandler):
    """`server.answer` turns a request and the script's message into a status and a body."""

    def do_GET(self):
        self.send(200, {"data": [{"id": self.server.model, "created": len(self.server.requests)}]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        reply = self.server.script(request["messages"], request["tools"])
        message = {"role": "assistant", "content": reply}
        if call := read_call(reply):
            arguments = json.dumps(call.arguments, separators=(",", ":"))
            function = {"name": call.name, "arguments": arguments}
            calls = [{"id": f"id{len(self.server.requests)}", "function": function}]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
        self.send(*self.server.answer(request, message))

    def send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


def completion(message, reason="stop", usage=USAGE):
    return 200, {"choices": [{"message": message, "finish_reason": reason}], "usage": usage}


def error(status, message="Down.", **fields):
    return status, {"error": {"message": f"{message} For {KEY}", **fields}}


@pytest.fixture
def start_server(monkeypatch, tmp_path):
    pytest.importorskip("openai")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    started = []

    def start():
        started.append(own := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        own.requests, own.script, own.model = [], load_text_agent("script"), "desk"
        own.answer = lambda request, message: completion(message)
        own.options = ["--base-url", f"http://127.0.0.1:{own.server_port}/v1", "--dialogues", "4"]
        own.command = ["evaluate", "openai:desk", *own.options]
        threading.Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
        return own

    yield start
    for own in started:
        own.shutdown()
        own.server_close()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def result(capsys):
    def run(*command):
        main([*map(str, command), "--json"])
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def scores_as_the_script(server, result):
    def check(*options):
        ours = result(*server.command, *options)
        script = result("evaluate", "script", "--dialogues", 4)
        names = ("served", "turns", "tool_calls", "tool_errors", "false_statements")
        assert [ours[name] for name in names] == [script[name] for name in names]
        assert ours["served"] == 1
        return ours

    return check


def as_text(message):
    if "tool_calls" not in message:
        return message["content"]
    return f"<tool_call>\n{json.dumps(message['tool_calls'][0]['function'])}\n</tool_call>"


def as_parts(message):
    words = message["content"] or ""
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}
    return [thinking, *({"type": "text", "text": text} for text in (words[:9], words[9:]))]


DRESSES = {
    "a thought": lambda m: {**m, "content": f"<think>{THOUGHT}</think>\n{m['content'] or ''}"},
    "a thought, unopened": lambda m: {**m, "content": f"{THOUGHT}</think>{m['content'] or ''}"},
    "an empty thought, a call": lambda m: {"content": f"<think>\n</think>\n\n{as_text(m)}"},
    "words, a call": lambda m: {"content": "Let me check. " * ("tool_calls" in m) + as_text(m)},
    "parts": lambda m: {**m, "content": as_parts(m)},
}


@pytest.mark.parametrize("dress", DRESSES)
def test_the_same_answers_get_the_same_score(server, scores_as_the_script, dress):
    server.answer = lambda request, message: completion(DRESSES[dress](message))
    scores_as_the_script()


def test_messages_go_back_as_they_came_with_their_call_ids(server, scores_as_the_script):
    sent = []

    def answer(request, message):
        messages = request["messages"]
        ids = [call["id"] for each in messages for call in each.get("tool_calls", ())]
        if ids != [each["tool_call_id"] for each in messages if each["role"] == "tool"] or any(
            each["role"] == "assistant" and each not in sent for each in messages
        ):
            return error(400, "A signature is missing.")
        for call in message.get("tool_calls", ()):
            call["extra_content"] = {"google": {"thought_signature": call["id"]}}
        sent.append({**message, "reasoning_content": THOUGHT})
        return completion({**sent[-1], "refusal": None, "annotations": []})

    server.answer = answer
    scores_as_the_script()


def test_calls_made_together_go_back_together_and_bad_arguments_as_json(server, result):
    functions = [{"name": "find_police", "arguments": text} for text in ("{}", '{"cut')]
    calls = [{"id": f"id{at}", "function": function} for at, function in enumerate(functions)]
    server.script = lambda *_: "Goodbye."
    server.answer = lambda request, message: completion(
        {"tool_calls": calls} if len(request["messages"]) == 2 else message
    )
    assert result(*server.command)["tool_errors"] == 1
    _, _, called, *results = next(r["messages"] for r in server.requests if len(r["messages"]) > 2)
    assert [call["function"]["arguments"] for call in called["tool_calls"]] == ["{}", "{}"]
    assert [each["tool_call_id"] for each in results] == ["id0", "id1"]


OUTAGES = [
    error(429),
    error(500),
    error(200),
    completion({"content": "I recomm"}, "error"),
    completion({"content": ""}, "insufficient_system_resource"),
]


def test_a_server_that_falters_scores_as_its_agent_does(server, scores_as_the_script):
    def answer(request, message):
        turn, phase = divmod(len(server.requests), 3)
        return completion(message) if phase else OUTAGES[turn % len(OUTAGES)]

    server.answer = answer
    scores_as_the_script("--concurrency", 1)


@pytest.mark.parametrize("outage", OUTAGES[1:4])
def test_an_outage_ends_the_run_and_it_goes_on_without_a_key_stored(
    server, result, tmp_path, outage
):
    journal, transcripts = tmp_path / "journal.jsonl", tmp_path / "dialogues.html"
    command = [*server.command, "--concurrency", "1", "--journal", str(journal)]
    server.answer = lambda request, message: outage if journal.read_text() else completion(message)
    with pytest.raises(SystemExit, match="gave no reply") as stop:
        main(command)
    assert len(journal.read_text().splitlines()) == 1
    server.answer, opening = lambda request, message: completion(message), server.requests[0]
    assert result(*command, "--transcripts", transcripts)["served"] == 1
    assert server.requests.count(opening) == 1
    assert KEY not in f"{stop.value} {journal.read_text()} {transcripts.read_text()}"


@pytest.mark.parametrize(
    ("reason", "answer"),
    [
        ("length", completion({"content": "<think>The phone is"}, "length")),
        ("length", completion({"content": "Well, now"}, "length")),
        ("content_filter", completion({"content": None}, "content_filter")),
        ("content_filter", error(400, "The prompt was filtered.", code="content_filter")),
        ("refusal", completion({"content": None, "refusal": "I can't help with that."})),
        ("context_length", error(400, "Too much.", code="context_length_exceeded")),
        ("context_length", error(400, "This model's maximum context length is 4096 tokens.")),
        ("context_length", error(400, "Too much.", type="exceed_context_size_error")),
        ("context_length", error(200, "prompt is too long: 9000 tokens > 8192 maximum")),
    ],
)
def test_an_early_stop_fails_its_dialogue_under_its_own_name(
    server, result, capsys, reason, answer
):
    server.answer = lambda request, message: (
        answer
        if request["messages"][1] == server.requests[0]["messages"][1]
        else completion(message)
    )
    summary = result(*server.command)
    assert summary["served"] == 0.75
    assert [f"[{reason}]" in cause for cause in summary["failures"]] == [True]
    assert summary["early_stops"] == {reason: 1}
    main(server.command)
    assert "In 1 of 4 dialogues" in capsys.readouterr().out


def test_tokens_are_counted_and_extra_fields_are_passed_on(server, result):
    summary = result(*server.command, "--extra-body", '{"top_k": 5}')
    assert {request["top_k"] for request in server.requests} == {5}
    assert summary["tokens"] == {kind: n * len(server.requests) for kind, n in USAGE.items()}
    for bad, cause in (("top_k=5", "JSON object"), ('{"stream": true}', "can't set 'stream'")):
        with pytest.raises(SystemExit, match=cause):
            main([*server.command, "--extra-body", bad])


@pytest.mark.parametrize(
    "otherwise",
    [
        completion({"content": "Blah."}, usage={"completion_tokens": 21}),
        error(422, "Extra inputs are not permitted: max_completion_tokens"),
    ],
)
def test_a_token_limit_holds_on_a_server_that_knows_only_its_old_name(
    server, scores_as_the_script, otherwise
):
    server.answer = lambda request, m: completion(m) if "max_tokens" in request else otherwise
    scores_as_the_script("--max-tokens", 20)


def test_a_token_limit_that_cannot_be_made_to_hold_ends_the_run(server):
    with pytest.raises(SystemExit, match="ignores the limit of 9 tokens"):
        main([*server.command, "--max-tokens", "9"])


def test_a_journal_is_not_reused_for_the_same_name_on_another_server(start_server, tmp_path):
    first, second = start_server(), start_server()
    journal = ["--journal", str(tmp_path / "journal.jsonl")]
    main([*first.command, *journal])
    first.model = "other-weights.gguf"
    for changed in (first, second):
        with pytest.raises(SystemExit, match="differs from this evaluation in its agent"):
            main([*changed.command, *journal])
    main([*second.command, *journal, "--same-agent"])
    assert second.requests == []


def test_a_stopped_export_goes_on_and_holds_no_thoughts(server, tmp_path):
    ours, scripts = tmp_path / "ours.jsonl", tmp_path / "scripts.jsonl"
    command = ["export", "chats", str(ours), "--agent", "openai:desk", *server.options]

    def thinking(request, message):
        return completion(DRESSES["a thought"](message))

    def down_after_one_dialogue(*asked):
        has_one = any(file.stat().st_size for file in tmp_path.glob("ours*"))
        return error(503) if has_one else thinking(*asked)

    server.answer = down_after_one_dialogue
    with pytest.raises(SystemExit, match="gave no reply"):
        main(command)
    server.answer, server.requests = thinking, []
    main(command)
    assert sum(len(request["messages"]) == 2 for request in server.requests) < 4
    main(["export", "chats", str(scripts), "--dialogues", "4"])
    assert ours.read_text() == scripts.read_text()
    assert set(tmp_path.iterdir()) == {ours, scripts}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_run_on_a_silent_server_and_names_the_journal(server, tmp_path, number):
    is_silent, has_finished = threading.Event(), threading.Event()

    def answer(request, message):
        if any(file.stat().st_size for file in tmp_path.glob("multiwoz-gym-*.jsonl")):
            is_silent.set()
            has_finished.wait()
        return completion(message)

    server.answer = answer
    server.handle_error = lambda *_: None  # Its last answers go to a process that has ended.
    # A shell's background job, such as these tests may be, starts with Ctrl-C ignored.
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from multiwoz_agents.cli import main; main()"
    )
    command = [sys.executable, "-c", code, *server.command, "--concurrency", "2"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    try:
        assert is_silent.wait(300)
        process.send_signal(number)
        _, said = process.communicate(timeout=60)
    finally:
        process.kill()
        has_finished.set()
    assert process.returncode == 128 + number
    assert str(next(tmp_path.glob("multiwoz-gym-*.jsonl"))) in said
