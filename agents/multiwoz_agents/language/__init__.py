"""From words to dialogue acts: the understanding model, the text channel and the chat."""

from multiwoz_agents.language.channel import TextChannel
from multiwoz_agents.language.settings import NLUSettings

__all__ = ["NLUSettings", "TextChannel"]
