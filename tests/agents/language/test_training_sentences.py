import pytest

from multiwoz_agents.demonstrations.corpus import read_corpus
from multiwoz_agents.language import NLUSettings
from multiwoz_agents.language.nlu_training.corpus_turns import corpus_examples
from multiwoz_agents.language.nlu_training.examples import make_examples, split_corpus
from multiwoz_agents.language.nlu_training.holdout import ChannelWordings, ScoredTurns
from multiwoz_agents.language.nlu_training.labelling import (
    Example,
    is_copied,
    without_case_or_spaces,
)
from multiwoz_agents.language.nlu_training.simulated_turns import simulate
from multiwoz_gym import DOMAINS, InputError
from multiwoz_gym.seeds import Stream
from multiwoz_gym.text.utterances import Mention, tidy
from multiwoz_gym.words import say


class Teacher:
    """Hears a request for the postcode wherever the word stands, and nothing else."""

    ACT = Mention("request", "police", "postcode", "")

    asked = ()

    def tag(self, inputs):
        Teacher.asked = {text for _, text in inputs if "postcode" in text}
        return [[self.ACT] * ("postcode" in text) for _, text in inputs]


@pytest.fixture(scope="module")
def examples(toy_corpus):
    settings = NLUSettings(corpus=toy_corpus, examples=8000, network="small")
    return make_examples(settings, split_corpus(settings), Teacher())[0]


def test_a_teachers_labels_are_used_unless_they_miss_a_known_value(examples):
    taught = {e.text for e in examples if e.mentions == (Teacher.ACT,)} & Teacher.asked
    # Each is drawn once before any is repeated, so only the rejected ones can be missing.
    assert 100 < len(taught) < len(Teacher.asked) - 10


def test_copied_values_stand_where_their_labels_say(examples):
    copied = [(e.text, m) for e in examples for m in e.mentions if is_copied(m)]
    assert len(copied) > 1000
    assert all(text[slice(*mention.span)] == mention.value for text, mention in copied)
    assert not any("#" in example.text or "{" in example.text for example in examples)


def test_generated_sentences_cover_both_speakers_in_every_domain(examples):
    covered = {(e.speaker, mention.domain) for e in examples for mention in e.mentions}
    assert covered >= {(speaker, domain) for speaker in ("user", "system") for domain in DOMAINS}


def test_nothing_that_the_channel_says_is_trained_on(examples):
    rng = Stream(0)
    spoken = {
        without_case_or_spaces(tidy(say([act], context.split()[0], rng)))
        for context, acts in simulate(100, seed=1)
        for act in acts
    }
    assert len(spoken) > 500
    # A value said alone, such as "Monday .", is no wording.
    trained = {without_case_or_spaces(e.text) for e in examples if len(e.text.split()) > 2}
    assert not spoken & trained


def test_a_channel_wording_is_found_inside_a_turn_whatever_its_value():
    wordings = ChannelWordings()
    text = "Thanks! " + tidy(say([["inform", "train", "destination", "Ely"]], "user")).upper()
    start = text.rindex("ELY")
    mention = Mention("inform", "train", "destination", "ELY", (start, start + 3))
    assert not wordings.absent_from_example(Example("user", text, (mention,)))
    assert not wordings.absent_from(say([["inform", "hotel", "area", "dontcare"]], "user"))
    assert wordings.absent_from("Whisk me off to #destination# .")


def test_a_template_mined_from_a_turn_is_recognised():
    turns = ScoredTurns(["I 'm off to King 's Lynn on Monday .", "Bye !"])
    assert turns.could_yield("I ' m off to #destination# on #day# .")
    assert turns.could_yield("bye")
    assert not turns.could_yield("I ' m off to #destination# by #arrive by# .")
    assert not turns.could_yield("Bye now !")


def test_the_tuning_tenth_and_the_test_split_are_not_trained_on(toy_corpus):
    splits = split_corpus(NLUSettings(corpus=toy_corpus))
    assert [len(part) for part in (splits.train, splits.tuning, splits.test)] == [22, 2, 12]
    assert not set(map(id, splits.train)) & set(map(id, (*splits.tuning, *splits.test)))


@pytest.mark.parametrize(("split", "cause"), [(" Test", "scores"), ("dev", "it has train, test")])
def test_a_wrong_split_is_refused(toy_corpus, split, cause):
    with pytest.raises(InputError, match=cause):
        split_corpus(NLUSettings(corpus=toy_corpus, train_split=split))


def test_the_corpus_keeps_its_spans_through_tidying(shared):
    dialogues = read_corpus(shared / "corpus" / "ten_train_dialogues.json")["train"]
    turns = [turn for dialogue in dialogues for turn in dialogue["turns"]]
    for turn, example in zip(turns, corpus_examples(dialogues), strict=True):
        labelled = {
            without_case_or_spaces(act["value"]) for act in turn["dialogue_acts"]["non-categorical"]
        }
        copied = {
            without_case_or_spaces(example.text[slice(*m.span)])
            for m in example.mentions
            if is_copied(m)
        }
        assert copied <= labelled
    assert any(is_copied(m) for example in corpus_examples(dialogues) for m in example.mentions)
