"""Tiny models with random weights, whose few tokens are whole tool calls and replies."""

import json
import re
from pathlib import Path

import pytest

import multiwoz_gym
from multiwoz_agents.cli import main
from multiwoz_agents.text_agents import load_text_agent
from multiwoz_gym.text.toolbox import toolbox_of

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

SCHEMAS = toolbox_of(multiwoz_gym.load_world()).schemas()
POLICE = [{"police": {"info": {}, "reqt": ["phone"]}}]
PLAIN_TEMPLATE = "{% for m in messages %}{{ m.role }} {{ m.content }} <|im_end|> {% endfor %}"


def tagged(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def tiny_model(template, words, context=4096):
    """Return a model that can say `words` or end its message, and its tokenizer."""
    vocabulary = {word: at for at, word in enumerate(["<pad>", "<|im_end|>", "?", *words])}
    words_alone = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="?"))
    words_alone.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words_alone,
        eos_token="<|im_end|>",
        pad_token="<pad>",
        chat_template=template,
    )
    tokenizer.add_tokens(list(words))
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(vocabulary),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        max_position_embeddings=context,
        eos_token_id=1,
        pad_token_id=0,
    )
    return transformers.LlamaForCausalLM(config), tokenizer


def saved_and_loaded(model, tokenizer, folder, max_tokens, **settings):
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return load_text_agent(f"hf:{folder}", max_tokens=max_tokens, **settings)


@pytest.mark.parametrize("world", ["cambridge", "generated:3"])
def test_our_schemas_say_what_transformers_reads_from_a_rollouts_methods(world):
    rollout = multiwoz_gym.ToolRollout(world=world)
    schemas = json.dumps(toolbox_of(multiwoz_gym.load_world(world)).schemas())
    # A parameter's name can hold no hyphen.
    schemas = re.sub(r'"[\w-]+"(?=: {)', lambda name: name[0].replace("-", "_"), schemas)
    for ours in (schema["function"] for schema in json.loads(schemas)):
        theirs = transformers.utils.get_json_schema(getattr(rollout, ours["name"]))["function"]
        for described in theirs["parameters"]["properties"].values():
            described.pop("nullable", None)
        assert ours["description"] == theirs["description"]
        assert ours["parameters"] == {"required": [], **theirs["parameters"]}


def test_a_template_without_tools_is_told_of_them_in_plain_text():
    from multiwoz_agents.text_agents.hugging_face import chat_text

    _, tokenizer = tiny_model(PLAIN_TEMPLATE, [])
    call = {"function": {"name": "find_police", "arguments": {}}}
    messages = [{"role": role, "content": role[0]} for role in ("system", "user", "tool")]
    messages.insert(2, {"role": "assistant", "content": "", "tool_calls": [call]})
    text = chat_text(tokenizer, messages, SCHEMAS)
    assert "book_train(train_id, book_people)" in text
    assert 'assistant {"name": "find_police", "arguments": {}} <|im_end|> user t' in text
    tokenizer.chat_template = "{{ tools | tojson if tools }}{{ messages }}{{ messages[-1].role }}"
    assert chat_text(tokenizer, messages, SCHEMAS).endswith("]tool")


def test_a_saved_model_plays_alike_alone_and_in_batches_though_its_context_is_short(tmp_path):
    words = "assistant user phone police station need Can you the Thank"
    model, tokenizer = tiny_model(PLAIN_TEMPLATE, words.split(), context=350)
    for weights in model.parameters():
        torch.nn.init.normal_(weights)  # So that the reply depends on the whole prompt.
    agent = saved_and_loaded(model, tokenizer, tmp_path, max_tokens=3)
    alone, batched = (
        multiwoz_gym.evaluate_text(agent, 3, goals=POLICE, concurrency=size) for size in (1, 3)
    )
    assert alone.transcripts == batched.transcripts
    assert len({turn.text for each in alone.transcripts for turn in each.turns[1::2]}) > 1


def test_each_tagged_call_in_a_models_reply_is_run(tmp_path):
    model, tokenizer = tiny_model(PLAIN_TEMPLATE, [tagged("find_police")])
    model.generation_config.suppress_tokens = [0, 1, 2]
    agent = saved_and_loaded(model, tokenizer, tmp_path, max_tokens=2)
    summary = multiwoz_gym.evaluate_text(agent, 1).summary
    assert (summary["tool_calls"], summary["tool_errors"]) == (13, 3)


def test_sampling_can_draw_every_token(tmp_path):
    model, tokenizer = tiny_model(PLAIN_TEMPLATE, [f"w{number}" for number in range(200)])
    agent = saved_and_loaded(model, tokenizer, tmp_path, max_tokens=1, temperature=1.0)
    chat = [{"role": role, "content": "w1"} for role in ("system", "user")]
    assert len(set(map(str, agent.reply_to_all([chat] * 200, SCHEMAS)))) > 70


@pytest.mark.parametrize(("opening", "word"), [("", "<think>Hm"), ("<think>", "Hm")])
def test_a_thought_that_is_cut_off_is_not_heard(tmp_path, opening, word):
    model, tokenizer = tiny_model(PLAIN_TEMPLATE + opening, [word, "<think>"])
    model.generation_config.suppress_tokens = [0, 1, 2, 4]
    report = multiwoz_gym.evaluate_text(saved_and_loaded(model, tokenizer, tmp_path, 3), 1)
    assert {turn.text for turn in report.transcripts[0].turns[1::2]} == {""}
    assert report.summary["early_stops"] == {"length": 1}
    assert report.summary["tokens"]["completion_tokens"] == 3


@pytest.mark.parametrize(
    "rule",
    [
        "m.role == 'system' or (m.role == 'user') != loop.index is odd",
        "m.role == 'tool' and (m.tool_call_id or '') | length != 9",
    ],
)
def test_a_template_that_refuses_a_system_role_or_a_call_without_an_id_is_satisfied(tmp_path, rule):
    template = (
        "{{ tools | tojson if tools }}{% for m in messages %}{% if " + rule + " %}"
        "{{ raise_exception('No.') }}{% endif %}{{ m | tojson }}{% endfor %}"
    )
    model, tokenizer = tiny_model(template, [tagged("find_police")])
    model.generation_config.suppress_tokens = [0, 1, 2]
    agent = saved_and_loaded(model, tokenizer, tmp_path, max_tokens=1)
    assert multiwoz_gym.evaluate_text(agent, 1).summary["tool_calls"] == 13


@pytest.mark.parametrize("name", ["gemma", "gemma3", "mistral", "mistral_7b_v0_3", "mistral_nemo"])
def test_real_templates_show_the_tools_a_call_and_its_result(name):
    from multiwoz_agents.text_agents.hugging_face import chat_text

    folder = Path(pytest.importorskip("trl").__file__).parent / "chat_templates"
    _, tokenizer = tiny_model((folder / f"{name}.jinja").read_text(), [])
    tokenizer.bos_token, shown = "<pad>", []

    def agent(messages, tools):
        shown.append(chat_text(tokenizer, messages, tools))
        return tagged("find_police") if messages[-1]["role"] == "user" else "Hello."

    multiwoz_gym.evaluate_text(agent, 1, concurrency=1)
    assert all("book_taxi" in text and "01223358966" in text for text in shown[1:])


def test_a_journal_is_not_reused_once_the_folder_has_been_retrained(tmp_path):
    model, tokenizer = tiny_model(PLAIN_TEMPLATE, ["Hello"])

    def evaluate():
        agent = saved_and_loaded(model, tokenizer, tmp_path / "model", max_tokens=1)
        return multiwoz_gym.evaluate_text(agent, 1, journal=tmp_path / "journal.jsonl").rows

    assert evaluate() == evaluate()
    model.lm_head.weight.data[0, 0] += 1
    with pytest.raises(multiwoz_gym.InputError, match="in its agent"):
        evaluate()


def test_the_manuals_recipe_for_trls_sft_learns_the_replies_of_an_export(
    tmp_path, monkeypatch, capsys
):
    pytest.importorskip("trl")
    from trl.chat_template_utils import qwen3_chat_template

    manual = (Path(__file__).parents[3] / "docs/text-environment.md").read_text()
    recipe = next(code for code in re.findall(r"```py\n(.*?)```", manual, re.S) if "SFT" in code)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    main(["export", "chats", "chats.jsonl", "--dialogues", "2", "--domains", "police"])
    stated = int(re.search(r"([\d,]+) tokens", capsys.readouterr().out)[1].replace(",", ""))
    for part in tiny_model(qwen3_chat_template, ["find_police", "01223358966"]):
        part.save_pretrained("Qwen/Qwen3-0.6B")  # A folder of this name stands in for the model.
    quick = (
        "use_cpu=True, bf16=False, learning_rate=0.01, logging_steps=1, report_to=[], max_length"
    )
    exec(recipe.replace("max_length", quick), made := {})
    trainer = made["trainer"]
    batch = next(iter(trainer.get_train_dataloader()))
    assert 1024 < batch["input_ids"].shape[1] <= stated
    learned = trainer.processing_class.decode(batch["labels"][batch["labels"] >= 0])
    assert learned.count("find_police") == 2
    assert "01223358966" in learned
    losses = [log["loss"] for log in trainer.state.log_history if "loss" in log]
    assert losses[-1] < losses[0]


def test_trls_grpo_trains_on_the_tools(tmp_path):
    trl = pytest.importorskip("trl")
    from datasets import Dataset
    from trl.chat_template_utils import qwen2_5_chat_template

    right, wrong = (tagged("say_to_user", message=f"Call 0122335896{digit}.") for digit in "67")
    model, tokenizer = tiny_model(qwen2_5_chat_template, [right, wrong, tagged("find_police")])
    prompt = [{"role": "user", "content": ""}]
    before = model.lm_head.weight.detach().clone()
    trainer = trl.GRPOTrainer(
        model,
        processing_class=tokenizer,
        train_dataset=Dataset.from_list([{"prompt": prompt, "seed": seed} for seed in range(3)]),
        environment_factory=lambda: multiwoz_gym.ToolRollout(user="agenda", goals=POLICE),
        args=trl.GRPOConfig(
            str(tmp_path),
            max_steps=3,
            per_device_train_batch_size=8,
            num_generations=8,
            max_completion_length=64,
            max_tool_calling_iterations=4,
            learning_rate=0.01,
            logging_steps=1,
            save_strategy="no",
            report_to=[],
            use_cpu=True,
            bf16=False,
        ),
    )
    names = {tool.__name__ for tool in trainer.tools}
    assert names == {"say_to_user", *(schema["function"]["name"] for schema in SCHEMAS)}
    trainer.train()
    rewards = [log["reward"] for log in trainer.state.log_history if "reward" in log]
    assert 0 < sum(rewards) < len(rewards) == 3
    assert not torch.equal(before, model.lm_head.weight)
