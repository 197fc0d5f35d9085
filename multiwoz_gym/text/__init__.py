"""The text environment, and the NLU that reads English as dialogue acts on numpy alone."""
