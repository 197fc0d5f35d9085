import json
import string

import pytest

from multiwoz_agents.language import store

WORDS = "user system hotel restaurant train taxi attraction none a in the to i need want please"


def _turn(speaker, text, acts):
    """`acts` are (intent, domain, slot, value); a value that the text holds gets its span."""
    kinds = {"categorical": [], "non-categorical": [], "binary": []}
    for intent, domain, slot, value in acts:
        act = {"intent": intent, "domain": domain, "slot": slot}
        if not value:
            kinds["binary"].append(act)
        elif slot in ("area", "day"):
            kinds["categorical"].append({**act, "value": value})
        else:
            span = {"start": text.index(value), "end": text.index(value) + len(value)}
            kinds["non-categorical"].append({**act, "value": value, **span})
    return {
        "speaker": speaker,
        "utterance": text,
        "dialogue_acts": kinds,
        "state": {},
        "booked": {},
    }


def _dialogue(split, number):
    area = ("north", "south", "east")[number % 3]
    food = ("thai", "greek", "indian", "korean")[number % 4]
    domain = ("hotel", "restaurant")[number // 4 % 2]
    turns = [
        ("user", f"Find a {domain} , {area} side", [("inform", domain, "area", area)]),
        ("system", "Found one", [("reqmore", "general", "", "")]),
        ("user", "Its phone , quick", [("request", domain, "phone", "")]),
        ("system", "Ring 01223 now", [("inform", domain, "phone", "01223")]),
        ("user", f"I 'd fancy {food} grub", [("inform", "restaurant", "food", food)]),
        ("system", "Found one", [("reqmore", "general", "", "")]),
        ("user", "Cheerio", [("bye", "general", "", "")]),
        ("system", "Cheerio", [("bye", "general", "", "")]),
    ]
    return {"data_split": split, "turns": [_turn(*turn) for turn in turns]}


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    sizes = {"train": 24, "test": 12}
    dialogues = [_dialogue(split, n) for split, size in sizes.items() for n in range(size)]
    path = tmp_path_factory.mktemp("corpus") / "dialogues.json"
    path.write_text(json.dumps(dialogues))
    return str(path)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A random BERT that spells most words out, so that no test downloads anything."""
    transformers = pytest.importorskip("transformers")
    import torch

    folder = tmp_path_factory.mktemp("encoder")
    characters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split(), *characters]
    tokens += ["north", "south", "east", "thai", "greek", "indian", "korean", "phone"]
    tokens += ["find", "side", "fancy", "grub", "cheerio", "quick", "found", "one", "reqmore"]
    tokens = list(dict.fromkeys([*tokens, *(f"##{character}" for character in characters)]))
    (folder / "vocab.txt").write_text("\n".join(tokens))
    transformers.BertTokenizerFast(str(folder / "vocab.txt")).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=48,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def toy_model(tmp_path_factory, toy_corpus, tiny_encoder):
    """The folder of a model that has learnt the toy corpus."""
    from multiwoz_agents.language import NLUSettings
    from multiwoz_agents.language.nlu_training.training import train_nlu

    settings = NLUSettings(
        sentences="corpus",
        corpus=toy_corpus,
        encoder=tiny_encoder,
        out=str(tmp_path_factory.mktemp("models") / "toy"),
        examples=9000,
        batch_size=16,
        learning_rate=2e-3,
        device="cpu",
    )
    return train_nlu(settings)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"
