"""How like people a simulated user is, and what the served judge makes of people's dialogues."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from multiwoz_agents.human_scores import overlap_scores
from multiwoz_agents.user_fitting.labels import HumanDialogue
from multiwoz_gym.cambridge.compiled.replay import replay
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS
from multiwoz_gym.domain.served import Booking
from multiwoz_gym.domain.served.judge import ExactJudge
from multiwoz_gym.domain.user_model import UserModel

Acts = Sequence[Sequence[str]]


def turn_shares(dialogues: Iterable[Sequence[Acts]]) -> dict[str, float]:
    """Return how often the user's turns of some dialogues have each trait that ConvLab's lack."""
    counts: Counter[str] = Counter()
    turns = bookings = 0
    for dialogue in dialogues:
        booked: set[str] = set()
        for at, acts in enumerate(dialogue):
            domains = {domain for _, domain, _, _ in acts}
            turns += 1
            counts["inform and ask"] += {"inform", "request"} <= {act[0] for act in acts}
            counts["two domains"] += len(domains - {"general"}) > 1
            counts["only general acts"] += domains == {"general"} and at < len(dialogue) - 1
            counts["dontcare"] += any(act[3] == "dontcare" for act in acts)
            for domain in domains & {"hotel", "restaurant"} - booked:
                needed = {slot for slot in BELIEF_SLOTS[domain] if slot.startswith("book ")}
                if given := needed & {act[2] for act in acts if act[:2] == ["inform", domain]}:
                    booked.add(domain)
                    bookings += 1
                    counts["booking lacks a detail"] += given < needed
    return {
        name: count / max(bookings if name.startswith("booking") else turns, 1)
        for name, count in counts.items()
    }


def prediction_scores(dialogues: Sequence[HumanDialogue], model: UserModel) -> dict[str, float]:
    """Return each user's F1 on people's acts given the real history, and the share of users kept.

    An act counts by its intent, domain and slot. Thanks and goodbye count as one act, since the
    corpus labels most farewells as thanks. Turns without labels are left out.
    """
    counts = {"corpus": np.zeros(3, int), "agenda": np.zeros(3, int)}
    kept = 0
    for number, dialogue in enumerate(dialogues):
        made = replay(dialogue.goal, dialogue.exchanges, model, seed=number)
        kept += made.annoyance <= model.patience
        for user, turns in (("corpus", made.by_corpus_user), ("agenda", made.by_agenda_user)):
            for predicted, exchange in zip(map(_kinds, turns), dialogue.exchanges, strict=True):
                if said := _kinds(exchange.user_acts):
                    counts[user] += len(predicted & said), len(predicted), len(said)
    f1s = {f"{user}_f1": overlap_scores(*own.tolist())["f1"] for user, own in counts.items()}
    return {**f1s, "users_kept": kept / len(dialogues)}


def _kinds(acts: Acts) -> set[tuple[str, ...]]:
    return {
        ("bye" if intent == "thank" else intent, domain, slot) for intent, domain, slot, _ in acts
    }


def judge_labels(dialogue: HumanDialogue) -> ExactJudge:
    """Return the served judge after it has followed a dialogue's labels.

    The labels don't show the taxi that came or a booking's true reference, so whatever the system
    said of those last is taken to be true.
    """
    system_turns = [*(each.system_acts for each in dialogue.exchanges), dialogue.last_system_acts]
    told = {(d, slot): v for acts in system_turns for i, d, slot, v in acts if i != "request"}
    taxi = {slot: told["taxi", slot] for slot in ("type", "phone") if ("taxi", slot) in told}
    judge = ExactJudge(dialogue.goal, taxi)
    for exchange in dialogue.exchanges:
        bookings = [
            Booking(domain, None, exchange.belief.get(domain, {}), told.get((domain, "ref"), ""))
            for intent, domain, _, _ in exchange.system_acts
            if intent == "book"
        ]
        judge.system_says(exchange.system_acts, bookings)
        judge.user_says(exchange.user_acts)
    judge.system_says(dialogue.last_system_acts)
    return judge
