"""Choose the utterances that a model trains on."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from multiwoz_agents.demonstrations import check_train_split, choose_split
from multiwoz_agents.demonstrations.corpus import CorpusDialogue, hold_out_a_tenth, read_corpus
from multiwoz_agents.language.nlu_training.corpus_turns import corpus_examples
from multiwoz_agents.language.nlu_training.generation import SentenceGenerator
from multiwoz_agents.language.nlu_training.holdout import ChannelWordings, ScoredTurns
from multiwoz_agents.language.nlu_training.labelling import Example
from multiwoz_agents.language.nlu_training.patterns import Patterns
from multiwoz_agents.language.nlu_training.settings import NLUSettings
from multiwoz_agents.language.nlu_training.simulated_turns import simulate
from multiwoz_gym import DOMAINS, InputError, words
from multiwoz_gym.text.nlu import Tagger

# Each source's share of the training utterances, for the user and the system. A source that is
# not used leaves its share to the others. The small network has no English to start from, so it
# gets more of what people wrote.
SHARES = {
    "large": {
        "corpus": (0.24, 0.03),
        "mined": (0.18, 0.05),
        "simulated": (0.25, 0.25),
        "taught": (0.05, 0.02),
    },
    "small": {
        "corpus": (0.2, 0.08),
        "mined": (0.21, 0.09),
        "simulated": (0.15, 0.11),
        "taught": (0.1, 0.05),
        "answer": (0.015, 0.0),
    },
}
_EXAMPLES_PER_DIALOGUE = 40
# A listener sometimes has the topic wrong, and should then believe the words.
_WRONG_TOPIC_RATE = 0.05


@dataclass(frozen=True)
class CorpusSplits:
    """The corpus's dialogues, by what they are used for."""

    train: Sequence[CorpusDialogue] = ()
    tuning: Sequence[CorpusDialogue] = ()
    test: Sequence[CorpusDialogue] = ()


def split_corpus(settings: NLUSettings) -> CorpusSplits:
    """Return the corpus's dialogues, or none if only generated sentences are wanted."""
    if settings.sentences == "generated":
        return CorpusSplits()
    check_train_split(settings.train_split)
    corpus = read_corpus(settings.corpus)
    split = choose_split(corpus, settings.train_split or "train", settings.corpus, "train_split")
    return CorpusSplits(*hold_out_a_tenth(split, position=9), corpus.get("test", ()))


def make_examples(
    settings: NLUSettings, splits: CorpusSplits, teacher: Tagger | None = None
) -> tuple[list[Example], dict[str, int]]:
    """Return the training utterances, and counts of where they came from and what was left out.

    :param splits: The corpus. No wording of its tuning and test dialogues is used.
    :param teacher: Labels the mined templates whose own labels are incomplete.
    """
    rng, channel, counts = random.Random(settings.seed), ChannelWordings(), Counter[str]()
    turns = list(corpus_examples(splits.train))
    corpus = list(filter(channel.absent_from_example, turns))
    counts.update(corpus_turns=len(corpus), corpus_turns_left_out=len(turns) - len(corpus))

    generates = settings.sentences != "corpus"
    mined = list(words.mined_templates()) if generates else []
    scored = (*splits.tuning, *splits.test)
    unseen = ScoredTurns(turn["utterance"] for dialogue in scored for turn in dialogue["turns"])
    kept = [template for template in mined if not unseen.could_yield(template.text)]
    patterns = Patterns(kept, allowed=channel.absent_from)
    counts.update(mined_left_out=len(mined) - len(kept), mined_wordings=len(patterns.all))

    dialogues = max(settings.examples // _EXAMPLES_PER_DIALOGUE, 1) if generates else 0
    generator = SentenceGenerator(patterns, simulate(dialogues, settings.seed), corpus, rng)
    taught = _taught(generator.from_doubtful_patterns(), teacher) if teacher else []
    counts.update(taught_turns=len(taught))
    sources: dict[tuple[str, str], Callable[[], Example]] = {}
    for speaker in words.SPEAKERS:
        for source, labelled in (("corpus", corpus), ("taught", taught)):
            if own := [example for example in labelled if example.speaker == speaker]:
                sources[source, speaker] = map(
                    generator.with_new_values, _epochs(own, rng)
                ).__next__
        if generates:
            sources["mined", speaker] = partial(generator.from_pattern, speaker)
            sources["simulated", speaker] = partial(generator.from_turn, speaker)
    shares = SHARES[settings.network]
    if generates and "answer" in shares:
        sources["answer", "user"] = generator.bare_answer
    if not sources:
        raise InputError(f"The corpus {settings.corpus} has no usable turn. Give a larger one.")

    examples: list[Example] = []
    names = list(sources)
    weights = [shares[name][speaker == "system"] if generates else 1.0 for name, speaker in names]
    while len(examples) < settings.examples:
        (name,) = rng.choices(names, weights)
        example = sources[name]()
        if channel.absent_from_example(example):
            examples.append(_maybe_with_wrong_topic(example, rng))
            counts[f"{name[0]}_examples"] += 1
    return examples, dict(sorted(counts.items()))


def _taught(partly_labelled: list[Example], teacher: Tagger) -> list[Example]:
    """Return the examples with the teacher's acts, where it found every slot that was filled in."""
    read = teacher.tag([(example.context, example.text) for example in partly_labelled])
    return [
        example._replace(mentions=tuple(acts))
        for example, acts in zip(partly_labelled, read, strict=True)
        if acts and {act.slot for act in example.mentions} <= {"", *(act.slot for act in acts)}
    ]


def _epochs(examples: list[Example], rng: random.Random) -> Iterator[Example]:
    while True:
        yield from rng.sample(examples, len(examples))


def _maybe_with_wrong_topic(example: Example, rng: random.Random) -> Example:
    if rng.random() >= _WRONG_TOPIC_RATE:
        return example
    wrong = rng.choice(DOMAINS)
    context = (wrong if word in DOMAINS else word for word in example.context.split())
    return example._replace(context=" ".join(context))
