"""What each of the four methods is, shown on a tiny model and a corpus of two replies."""

import math

import pytest
import torch

from multiwoz_agents.end_to_end import cloning, methods, small_model
from multiwoz_agents.end_to_end.agent import EndToEndAgent
from multiwoz_agents.end_to_end.cloning import as_batch, fine_tune, weighted_loss
from multiwoz_agents.end_to_end.critic import TurnCritic
from multiwoz_agents.end_to_end.language_model import LanguageModel
from multiwoz_agents.end_to_end.notation import FAILURE, SUCCESS, WrittenDialogue, WrittenTurn
from multiwoz_agents.end_to_end.settings import EndToEndSettings

OPENING = WrittenTurn("<user> hi<belief><matches><acts>", "[greet]<reply> hello<end>", 0.5)
ASKED = "<user> help<belief><matches><acts>"
# These two are equally long, so that sorting by length leaves both in every batch.
GOOD = WrittenTurn(ASKED, "[reqmore]<reply> gladly<end>", 1.0)
BAD = WrittenTurn(ASKED, "[welcome]<reply> hardly<end>", 0.0)
SERVED, FAILED = WrittenDialogue([GOOD], True), WrittenDialogue([BAD], False)


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(cloning, "_CHECKPOINTS", 1)
    for name, size in {"n_layer": 2, "n_embd": 64, "resid_pdrop": 0, "embd_pdrop": 0}.items():
        monkeypatch.setitem(small_model._CONFIG, name, size)
    torch.manual_seed(0)
    return small_model.small_model([" hi hello help gladly hardly"] * 2)


def cloned(model, dialogues, folder, steps=120):
    """Each batch is the whole corpus, so that the model learns its true shares."""
    settings = EndToEndSettings(batch_size=len(dialogues) * 2, learning_rate=5e-3)
    fine_tune(model, dialogues, 2 * steps, settings, folder)
    return model


def odds_of_the_good_reply(model):
    with torch.no_grad():
        good, bad = (weighted_loss(model.network, as_batch(model, [d])) for d in (SERVED, FAILED))
    return math.exp(bad - good)


def test_the_critic_fits_discounted_rewards_to_come(model):
    corpus = [WrittenDialogue([OPENING, GOOD], True), WrittenDialogue([OPENING, BAD], False)]
    (first, good), (same_first, bad) = TurnCritic(model, corpus).values
    assert (good, bad) == pytest.approx((1, 0), abs=0.04)
    assert first == same_first == pytest.approx(0.5 + 0.99 * 0.5, abs=0.04)


def test_crr_weights_turns_by_exp_q_and_so_clones_the_good_reply_e_times_as_often(model, tmp_path):
    weighted = methods.crr(model, [SERVED, FAILED])
    good, bad = (dialogue.turns[0].weight for dialogue in weighted)
    assert (good / bad, good + bad) == pytest.approx((math.e, 2), rel=0.05)
    assert 2 < odds_of_the_good_reply(cloned(model, weighted, tmp_path / "crr")) < 3.7
    plain = methods.ubar(model, [SERVED, FAILED])
    assert 0.7 < odds_of_the_good_reply(cloned(model, plain, tmp_path / "ubar")) < 1.4


def test_the_decision_transformers_token_changes_its_play(model, tmp_path):
    cloned(model, methods.decision_transformer(model, [SERVED, FAILED]), tmp_path)
    chat = [{"role": "user", "content": "Help"}]
    replies = [EndToEndAgent(model, t).reply_to_all([chat], [])[0] for t in (SUCCESS, FAILURE)]
    assert replies == ["Gladly", "Hardly"]


def test_gpt_critic_replaces_a_late_turn_by_its_best_candidate(model, tmp_path, monkeypatch):
    corpus = [WrittenDialogue([OPENING, GOOD], True), WrittenDialogue([OPENING, BAD], False)]
    cloned(model, corpus, tmp_path)
    written, write = [], LanguageModel.write
    monkeypatch.setattr(LanguageModel, "write", lambda *a: written.extend(write(*a)) or written)
    # In the last of these, the score never rises, so its first turn is where it peaks.
    corpus = [*corpus * 12, FAILED]
    revised = methods.gpt_critic(model, corpus)
    assert revised[::2] == corpus[::2]
    assert [len(candidates) for candidates in written] == [5] * 12
    first_candidates = {candidates[0].text for candidates in written}
    assert first_candidates >= {GOOD.response, BAD.response}
    for dialogue, candidates in zip(revised[1::2], written, strict=True):
        best = GOOD if GOOD.response in [each.text for each in candidates] else BAD
        assert [turn.response for turn in dialogue.turns] == [OPENING.response, best.response]


def test_a_batch_is_written_as_each_of_its_prompts_is_alone(model):
    prompts = [ASKED, OPENING.context + OPENING.response + ASKED, "<user> hi<belief>"]
    # The one that is longer than the context loses its earliest turns.
    prompts.append((OPENING.context + OPENING.response) * 120 + ASKED)
    stop = model.write(prompts[:1], [])[0][0].text[:1]
    together = model.write(prompts, model.tokenizer.tokenize(stop), samples=2)
    for prompt, (first, second) in zip(prompts[:3], together, strict=False):
        tokens = torch.tensor(model.encode([prompt]))
        alone = model.network.generate(tokens, max_new_tokens=4, do_sample=False, pad_token_id=0)
        expected = model.tokenizer.decode(alone[0, tokens.shape[1] :])
        assert first.text == second.text
        assert first.text[:4] == expected[: len(first.text[:4])]
    assert together[3][0].text


def test_the_small_model_starts_out_attending_to_what_followed_a_token_before():
    torch.manual_seed(0)
    network = small_model.small_model(["hello"]).network
    network.set_attn_implementation("eager")
    repeated = torch.randperm(256)[:40].repeat(2)[None]
    first, second, *_ = (layer[0] for layer in network(repeated, output_attentions=True).attentions)
    assert first[0].diagonal(-1).mean() > 0.9
    # Attention that is spread evenly would give each token about a sixtieth.
    assert second[0].diagonal(-39).mean() > 0.25
