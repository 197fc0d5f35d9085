"""The critic of CRR and GPT-Critic: a small head on the frozen model's state after a reply."""

import copy
from collections.abc import Sequence

import torch
from torch import nn

from multiwoz_agents.end_to_end.cloning import as_batch
from multiwoz_agents.end_to_end.language_model import LanguageModel
from multiwoz_agents.end_to_end.notation import END, WrittenDialogue

DISCOUNT = 0.99
_TARGET_RATE = 0.1
_WIDTH, _BATCH, _UPDATES = 128, 256, 1500


class TurnCritic:
    """Fits Q to `r + 0.99 Q'(the dialogue's next turn)`, where Q' is a head that follows Q."""

    def __init__(self, model: LanguageModel, dialogues: Sequence[WrittenDialogue]) -> None:
        states = torch.cat([_states(model, dialogue) for dialogue in dialogues])
        self._mean, self._spread = states.mean(dim=0), states.std(dim=0, correction=0) + 1e-6
        self._head = nn.Sequential(
            nn.Linear(states.shape[1], _WIDTH), nn.ReLU(), nn.Dropout(0.1), nn.Linear(_WIDTH, 1)
        )
        self._fit((states - self._mean) / self._spread, dialogues)
        lengths = [len(dialogue.turns) for dialogue in dialogues]
        self.values = [own.tolist() for own in self(states).split(lengths)]
        """Q of each turn of each dialogue."""

    @torch.no_grad()
    def __call__(self, states: torch.Tensor) -> torch.Tensor:
        """Return Q for each row, which is the model's last layer at a reply's `<end>`."""
        return self._head((states.cpu() - self._mean) / self._spread)[:, 0]

    def _fit(self, states: torch.Tensor, dialogues: Sequence[WrittenDialogue]) -> None:
        rewards = torch.tensor([turn.reward for each in dialogues for turn in each.turns])
        discounts = torch.full_like(rewards, DISCOUNT)
        discounts[torch.tensor([len(each.turns) for each in dialogues]).cumsum(0) - 1] = 0
        target = copy.deepcopy(self._head).eval().requires_grad_(False)
        optimizer = torch.optim.AdamW(self._head.parameters(), 1e-3, weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, _UPDATES)
        for rows in torch.randint(len(states), (_UPDATES, _BATCH)):
            wanted = (
                rewards[rows] + discounts[rows] * target(states[(rows + 1) % len(states)])[:, 0]
            )
            optimizer.zero_grad()
            nn.functional.mse_loss(self._head(states[rows])[:, 0], wanted).backward()
            optimizer.step()
            schedule.step()
            for follower, leader in zip(target.parameters(), self._head.parameters(), strict=True):
                follower.lerp_(leader.detach(), _TARGET_RATE)
        self._head.eval()


@torch.no_grad()
def _states(model: LanguageModel, dialogue: WrittenDialogue) -> torch.Tensor:
    """Turns past the end of the model's context get the last state that there is."""
    tokens = as_batch(model, [dialogue])["input_ids"].to(model.network.device)
    outputs = model.network.base_model(input_ids=tokens, use_cache=False).last_hidden_state[0]
    states = outputs[tokens[0] == model.tokenizer.convert_tokens_to_ids(END)]
    lacking = outputs[-1].expand(len(dialogue.turns) - len(states), -1)
    return torch.cat([states, lacking]).cpu()
