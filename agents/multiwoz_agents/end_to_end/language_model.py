"""The language model with its tokenizer: loading one, and having it write."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast

from multiwoz_agents.end_to_end.notation import REPLY, TOKENS, USER
from multiwoz_gym import InputError

MAX_NEW_TOKENS = 96
"""The most that a model writes in one go. A belief or a response seldom has half as many."""
_TOKENS_AT_ONCE = 32_768


class Continuation(NamedTuple):
    """What a model wrote."""

    text: str
    """Its tokens as text, with the one that it stopped at."""
    state: torch.Tensor
    """The last layer's output at the last of them."""


@dataclass(frozen=True)
class LanguageModel:
    """A causal model of `transformers`, whose tokenizer knows the notation."""

    network: Any
    tokenizer: Any

    @classmethod
    def load(cls, source: str | Path) -> "LanguageModel":
        """Return a model from the Hub or a folder, with the notation's tokens added if need be."""
        try:
            # Transformers 4 doesn't know the tokenizer's class that 5 stores, but reads this file.
            if (file := Path(source, "tokenizer.json")).is_file():
                tokenizer: Any = PreTrainedTokenizerFast(tokenizer_file=str(file))
            else:
                tokenizer = AutoTokenizer.from_pretrained(source)
            network: Any = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
        except (OSError, ValueError) as error:
            raise InputError(f"Can't load {source} as a causal language model: {error}") from None
        added = [token for token in TOKENS if token not in tokenizer.get_vocab()]
        spellings = [tokenizer.encode(f" {t[1:-1]}", add_special_tokens=False) for t in added]
        tokenizer.add_tokens(added)
        if len(tokenizer) > network.get_input_embeddings().num_embeddings:
            network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        with torch.no_grad():  # A new token starts as the words that it stands for.
            for layer in {network.get_input_embeddings(), network.get_output_embeddings()}:
                for token, words in zip(added, spellings, strict=True):
                    number = tokenizer.convert_tokens_to_ids(token)
                    layer.weight[number] = layer.weight[words].mean(dim=0)
        return cls(network.eval(), tokenizer)

    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    @property
    def context_length(self) -> int:
        return int(getattr(self.network.config, "max_position_embeddings", 4096))

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return list(self.tokenizer(list(texts), add_special_tokens=False, verbose=False).input_ids)

    @torch.no_grad()
    def write(
        self,
        prompts: Sequence[str],
        stops: Collection[str],
        samples: int = 1,
        temperature: float = 0.0,
    ) -> list[list[Continuation]]:
        """Return `samples` continuations of each prompt, each up to one of the `stops`.

        :param prompts: Dialogues so far. One that is too long loses its earliest turns.
        :param temperature: Tokens before `<reply>` are sampled at this temperature. At 0, and
            in the reply, the likeliest are taken.
        """
        tokens = list(map(self._fitted, self.encode(prompts)))
        waiting = sorted(range(len(tokens)), key=lambda at: -len(tokens[at]))
        written: dict[int, list[Continuation]] = {}
        while waiting:  # Prompts of like length go together, so that little is padding.
            size = max(_TOKENS_AT_ONCE // (len(tokens[waiting[0]]) * samples), 1)
            batch, waiting = waiting[:size], waiting[size:]
            rows = self._write([tokens[at] for at in batch], stops, samples, temperature)
            written |= {at: rows[n * samples : (n + 1) * samples] for n, at in enumerate(batch)}
        return [written[at] for at in range(len(tokens))]

    def _fitted(self, tokens: list[int]) -> list[int]:
        surplus = len(tokens) + MAX_NEW_TOKENS - self.context_length
        user = self.tokenizer.convert_tokens_to_ids(USER)
        if surplus <= 0:
            return tokens
        return tokens[tokens.index(user, surplus) if user in tokens[surplus:] else surplus :]

    def _write(
        self, prompts: list[list[int]], stops: Collection[str], samples: int, temperature: float
    ) -> list[Continuation]:
        """Unlike `generate`, this reads a prompt once for all its samples, and drops ended rows."""
        device, width = self.network.device, len(prompts[0])
        reply, *ends = self.tokenizer.convert_tokens_to_ids([REPLY, *stops])
        fed = torch.tensor([[reply] * (width - len(own)) + own for own in prompts], device=device)
        lengths = torch.tensor(list(map(len, prompts)), device=device)
        mask = (torch.arange(width, device=device) >= width - lengths[:, None]).long()
        rows: list[list[int]] = [[] for _ in range(len(prompts) * samples)]
        states: dict[int, torch.Tensor] = {}
        active, cache = list(range(len(rows))), None
        kept = [row // samples for row in active]
        while True:
            output = self.network(
                input_ids=fed,
                attention_mask=mask,
                position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -fed.shape[1] :],
                past_key_values=cache,
                use_cache=True,
                logits_to_keep=1,
                output_hidden_states=cache is not None,
            )
            if cache is not None:
                for place, row in enumerate(active):
                    if rows[row][-1] in ends or len(rows[row]) == MAX_NEW_TOKENS:
                        states[row] = output.hidden_states[-1][place, -1]
                kept = [place for place, row in enumerate(active) if row not in states]
                if not (active := [active[place] for place in kept]):
                    break
            cache, logits = output.past_key_values, output.logits[:, -1]
            if len(kept) != len(fed):
                index = torch.tensor(kept, device=device)
                cache.reorder_cache(index)
                logits, mask = logits[index], mask[index]
            chosen = logits.argmax(dim=1)
            if temperature:
                drawn = (logits / temperature).softmax(dim=1).multinomial(1)[:, 0]
                replying = torch.tensor([reply in rows[row] for row in active], device=device)
                chosen = chosen.where(replying, drawn)
            for row, token in zip(active, chosen.tolist(), strict=True):
                rows[row].append(token)
            fed, mask = chosen[:, None], torch.nn.functional.pad(mask, (0, 1), value=1)
        texts = self.tokenizer.batch_decode(rows, clean_up_tokenization_spaces=False)
        return [Continuation(text, states[row]) for row, text in enumerate(texts)]
