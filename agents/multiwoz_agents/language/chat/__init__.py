"""A chat between a person, in English, and an agent, in dialogue acts."""
