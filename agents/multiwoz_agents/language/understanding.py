"""Load a trained NLU by its name or its folder."""

from pathlib import Path

from multiwoz_agents import extras
from multiwoz_agents.language import store
from multiwoz_gym.text.nlu import NLU, Tagger
from multiwoz_gym.text.small_network import SmallNetwork


class Understanding(NLU):
    """An NLU that was stored in a folder, with either the small or the large network."""

    @classmethod
    def load(cls, model: str | Path = store.SHIPPED_MODEL) -> "Understanding":
        """Return a trained NLU. Nothing is downloaded."""
        return cls(load_tagger(store.find(model)))


def load_tagger(folder: Path) -> Tagger:
    """Return the network in a folder. A large one needs the `[nlu]` extra."""
    stored = store.NLUFolder(folder)
    if not stored.is_small:
        extras.require("nlu")
        from multiwoz_agents.language.large_network import LargeNetwork
    try:
        return SmallNetwork(folder) if stored.is_small else LargeNetwork.load(folder)
    # The loaders of the tokenizer and the weights raise a bare Exception.
    except Exception as error:
        raise stored.damaged(error) from error
