"""Load a trained NLU by its name or its folder."""

from pathlib import Path

from multiwoz_agents import extras
from multiwoz_agents.language import store
from multiwoz_gym.text.nlu import NLU


class Understanding(NLU):
    """An NLU that was stored in a folder."""

    @classmethod
    def load(cls, model: str | Path) -> "Understanding":
        """Return a trained NLU. Nothing is downloaded.

        :param model: Its name in the user's cache, or its folder.
        """
        folder = store.find(model)
        extras.require("nlu")
        from multiwoz_agents.language.large_network import LargeNetwork

        try:
            return cls(LargeNetwork.load(folder))
        # The tokenizer's loader raises a bare Exception.
        except Exception as error:
            raise store.damaged(folder, error) from error
