"""From words to dialogue acts: the NLU, the text channel and the chat."""

from multiwoz_agents.language.channel import TextChannel
from multiwoz_agents.language.chat.conversation import Conversation
from multiwoz_agents.language.nlu_training.settings import NLUSettings

__all__ = ["Conversation", "NLUSettings", "TextChannel"]
