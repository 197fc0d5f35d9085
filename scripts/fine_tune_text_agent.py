"""Fine-tune a small chat model on exported chats, briefly enough for a CPU.

python scripts/fine_tune_text_agent.py chats.jsonl tuned/
"""

import json
from pathlib import Path
from typing import Any

import torch
import tyro
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments, set_seed

from multiwoz_agents.outputs import check_new
from multiwoz_agents.text_agents.hugging_face import as_plain_text

# ChatML without the system prompt, which is the same in every chat and would take 40% of the time.
TEMPLATE = (
    "{% for message in messages if message.role != 'system' %}"
    "{{ '<|im_start|>' + message.role + '\n' }}"
    "{% if message.role == 'assistant' %}"
    "{% generation %}{{ message.content + '<|im_end|>' }}{% endgeneration %}"
    "{% else %}{{ message.content + '<|im_end|>' }}{% endif %}{{ '\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)


def main(
    chats: Path,
    out: Path,
    /,
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    learning_rate: float = 3e-4,
    max_length: int = 1024,
    seed: int = 0,
) -> None:
    """Make one pass over the chats whose user was served, with a loss on the assistant's tokens.

    :param chats: A file from `multiwoz-gym export chats`.
    :param out: A new folder for the model.
    :param model: A model whose tokenizer has ChatML's tokens.
    :param learning_rate: AdamW's peak rate, which then falls to 0.
    :param max_length: A longer chat is cut off after this many tokens.
    :param seed: Fixes the order of the chats.
    """
    check_new(out)
    set_seed(seed)
    tokenizer = AutoTokenizer.from_pretrained(model)
    tokenizer.chat_template = TEMPLATE
    lines = map(json.loads, chats.read_text("utf-8").splitlines())
    examples = [_example(tokenizer, line, max_length) for line in lines if line["served"]]
    print(f"{len(examples)} chats, {sum(len(each['labels']) for each in examples):,} tokens")
    network = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    network.get_input_embeddings().requires_grad_(False)
    arguments = TrainingArguments(
        str(out),
        per_device_train_batch_size=1,
        num_train_epochs=1,
        learning_rate=learning_rate,
        warmup_steps=3,
        logging_steps=10,
        save_strategy="no",
        report_to=[],
        seed=seed,
    )
    trainer = Trainer(network, arguments, train_dataset=examples, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()


def _example(tokenizer: Any, chat: dict[str, Any], max_length: int) -> dict[str, list[int]]:
    messages = as_plain_text(chat["messages"], chat["tools"])
    coded = tokenizer.apply_chat_template(
        messages, return_dict=True, return_assistant_tokens_mask=True
    )
    tokens, learned = coded["input_ids"][:max_length], coded["assistant_masks"]
    labels = [token if learned[at] else -100 for at, token in enumerate(tokens)]
    return {"input_ids": tokens, "labels": labels}


if __name__ == "__main__":
    tyro.cli(main)
